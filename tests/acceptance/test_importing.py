"""Bringing a tracker's export through the admin, in Chromium against the real site."""

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401

EXPORT = """\
Issue key,Summary,Status,Priority,Created,Team,Inward issue link (Blocks)
S-1,Their title,To Do,P1,01/02/2026 10:00,web,OPS-9
S-2,Check the totals,Waiting for QA,Medium,03/02/2026 10:00,shop,S-1
"""


def test_unknown_words_are_mapped_in_the_preview(site, page, log_in, tmp_path):  # noqa: F811
    api, file = site.api("shop"), tmp_path / "jira.csv"
    file.write_text("Issue key,Summary,Status\nS-1,Last week's title,In Progress")
    site.run("project", "shop", "--pause")
    site.run("import_tasks", "shop", file)
    file.write_text(EXPORT)
    log_in("Operator")
    follow(page, "shop")
    follow(page, "Import")
    page.locator("[type=file]").set_input_files(file)
    press(page, "Preview")
    outcome = page.locator("#outcome")
    expect(outcome).to_contain_text("2 errors, and nothing has changed")
    expect(page.locator("#content [style*=margin-top]")).to_have_count(0)  # Preview is no newcomer

    page.get_by_label("Status “Waiting for QA”").select_option("started")
    page.get_by_label("Priority “P1”").select_option("urgent")
    page.get_by_label("Dates such as").select_option("dmy")
    page.get_by_text("Read other columns").click()
    page.get_by_label("Column “Team”").select_option("labels")
    press(page, "Preview again")
    expect(outcome).to_contain_text("export of Jira. New tasks that arrive finished: 0; paused: 1.")
    expect(outcome).to_contain_text("S-1 depends on OPS-9")

    api.patch("/tasks/S-1", json={"title": "A colleague's"}).raise_for_status()
    press(page, "Import")
    expect(outcome).to_contain_text("Nothing was imported")
    expect(outcome).to_contain_text("A colleague's")
    page.get_by_role("button", name="Import", exact=True).dblclick()
    expect(page.locator(".messagelist")).to_have_text(
        "Imported: 1 created, 1 updated, 0 unchanged."
    )
    first, second = (api.get(f"/tasks/{key}").json() for key in ("S-1", "S-2"))
    assert (first["title"], first["priority"]) == ("Their title", "urgent")
    assert (second["paused"], second["labels"]) == (True, ["shop"])
