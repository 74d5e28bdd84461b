# Save as .github/workflows/tickboard.yml. See "Staying in step" in backlog.md.
name: Send issues to Tickboard

on:
  issues:
  schedule:
    - cron: "17 * * * *" # for what raises no event here, such as a new link
  workflow_dispatch:

permissions:
  issues: read

# One run at a time, so that an older export never follows a newer one.
concurrency: tickboard

jobs:
  import:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - name: Export the issues
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh issue list --state all --limit 10000 \
            --json number,url,title,body,state,stateReason,labels,createdAt,issueType,parent,subIssues,blockedBy \
            > issues.json
      - name: Import them
        env:
          TICKBOARD_URL: ${{ vars.TICKBOARD_URL }}
          TICKBOARD_TOKEN: ${{ secrets.TICKBOARD_TOKEN }}
          PROJECT: ${{ vars.TICKBOARD_PROJECT }}
        run: |
          curl --silent --show-error --fail-with-body --retry 3 \
            --header "Authorization: Bearer $TICKBOARD_TOKEN" \
            --header "Content-Type: application/octet-stream" \
            --data-binary @issues.json \
            "$TICKBOARD_URL/api/v1/projects/$PROJECT/imports?name=issues.json&label=ready"
