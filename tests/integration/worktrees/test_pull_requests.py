"""The pull-request action, in `starter-pr`."""

import pytest
from django.utils import timezone

from scheduling.agents import pull_requests
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    approve,
    configure,
    describe,
    drain,
    make_workflow,
)
from tests.fake_github import fake_github
from tests.integration.running import files_on, git
from workflows.definition import StepSpec

ISSUE = "7"
ISSUE_URL = "https://github.com/acme/plans/issues/7"
PULLS = "/repos/acme/shop/pulls"


@pytest.fixture
def github(repo, origin, monkeypatch, settings):
    git(repo, "remote", "set-url", "origin", "git@github.com:acme/shop.git")
    git(repo, "config", f"url.{origin}.insteadOf", "git@github.com:acme/shop.git")
    with fake_github() as server:
        settings.GITHUB_API_URL = server.url
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GITHUB_TOKEN", "made-up")
        yield server


@pytest.fixture
def task(api):
    return add(api.project, "A", workflow="starter-pr", column="building", description="Fixes #1")


@pytest.fixture
def propose(step):
    def propose(script):
        step(script, remote="origin")
        step("echo Ready.", remote="origin")
        return step(remote="origin")

    return propose


def test_it_is_opened_once_updated_by_a_send_back_and_followed(api, origin, github, task, propose):
    opened = propose('echo "token: $GITHUB_TOKEN" > new.txt')
    assert opened["pr_url"] == "https://github.com/acme/shop/pull/1"
    assert [wait["reason"] for wait in opened["waiting"]] == ["pull-request"]
    assert git(origin, "show", "tickboard/shop/A:new.txt") == "token:"
    assert github.requests[-1][1]["Authorization"] == "Bearer made-up"
    api("POST", "/tasks/A/send-back", {"note": "More."})
    assert propose("touch more.txt")["pr_url"] == opened["pr_url"]
    [pull] = github.opened.values()
    assert (pull["head"], pull["base"], pull["title"]) == ("tickboard/shop/A", "main", "A: Task A")
    assert pull["body"].startswith("### Task\n\n```\nFixes #1\n```")
    assert ("more.txt" in files_on(origin, pull["head"]), files_on(origin)) == (
        True,
        ["shared.txt"],
    )
    head = {"sha": git(origin, "rev-parse", pull["head"])}
    github.forced[f"{PULLS}/1"] = 200, {}, {"merged": True, "head": head}
    pull_requests.check_all()
    drain()
    assert describe(api.project, "A")["column"] == "done"


def test_a_fix_made_after_the_old_one_was_merged_gets_a_new_one(api, origin, github, task, propose):
    propose("touch new.txt")
    head = {"sha": git(origin, "rev-parse", "tickboard/shop/A")}
    api("POST", "/tasks/A/send-back", {"note": "More."})
    github.pulls[f"{PULLS}/1"] = "merged"
    github.forced[f"{PULLS}/1"] = 200, {}, {"merged": True, "head": head}
    pull_requests.check_all()
    again = propose("touch fix.txt")
    pull_requests.check_all()
    drain()
    assert (again["pr_url"][-6:], describe(api.project, "A")["finished"]) == ("pull/2", False)


def test_a_task_with_no_change_gets_none_and_waits_for_a_person(github, task, propose):
    waiting = propose("true")
    assert (waiting["awaiting_approval"], github.requests) == (True, [])
    assert "changed no file" in waiting["outputs"][-1]["text"]


def test_a_refusal_is_told_in_githubs_words_at_no_fault(github, task, propose):
    github.forced[PULLS] = 403, {}, {"message": "Resource not accessible by made-up"}
    waiting = propose("touch new.txt")
    assert waiting["last_error"].endswith("Resource not accessible by GITHUB_TOKEN")
    assert (waiting["failures"], list(tasks_needing_a_person())) == (0, [task])


def test_a_runner_with_no_token_says_so(github, task, propose, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "needs GITHUB_TOKEN" in propose("touch new.txt")["last_error"]


@pytest.mark.parametrize("squash", [True, False])
def test_a_merge_closes_the_issue_that_its_task_came_from(api, repo, step, squash):
    add(api.project, "A", workflow="starter-merge", column="building")
    api.project.tasks.update(tracker="github", tracker_id=ISSUE, tracker_url=ISSUE_URL)
    step("touch new.txt")
    step("true")
    approve(api.project, "A")
    step(squash=squash)
    assert "\n\nCloses acme/plans#7" in git(repo, "log", "-1", "--format=%B")


def test_so_does_a_pull_request(api, github, task, propose):
    api.project.tasks.update(tracker="github", tracker_id=ISSUE, tracker_url=ISSUE_URL)
    propose("touch new.txt")
    [pull] = github.opened.values()
    assert pull["body"].endswith("\n\nCloses acme/plans#7")


@pytest.mark.parametrize(("repository", "closes"), [("acme/shop", "Closes acme/shop#7"), ("", "")])
def test_an_issue_of_no_known_address_is_the_projects_or_stays_open(
    api, github, task, propose, repository, closes
):
    configure(api.project, repository=repository)
    api.project.tasks.update(tracker="github", tracker_id=ISSUE)
    propose("touch new.txt")
    [pull] = github.opened.values()
    assert pull["body"].rpartition("```")[2].strip() == closes


def test_a_repository_that_moved_to_another_owner_is_followed(github, task, propose):
    query = "?state=open&head=acme%3Atickboard%2Fshop%2FA&base=main"
    moved = {
        f"{PULLS}{query}": f"/repositories/9/pulls{query}",
        "/repos/acme/shop": "/repositories/9",
    }
    for old, new in moved.items():
        github.forced[old] = 301, {"Location": github.url + new}, {}
    github.forced["/repositories/9"] = 200, {}, {"full_name": "corp/store"}
    assert propose("touch new.txt")["pr_url"] == "https://github.com/corp/store/pull/1"
    assert "head=corp%3A" in github.requests[-2][0]


@pytest.mark.parametrize("url", ["git@gitlab.example:a/b.git", "https://u@git.corp.example/a/b"])
def test_the_token_is_not_used_for_a_remote_on_another_host(
    repo, origin, github, task, propose, url
):
    git(repo, "remote", "set-url", "origin", url)
    git(repo, "config", f"url.{origin}.insteadOf", url)
    assert ".example, which" in propose("touch new.txt")["last_error"]
    assert github.requests == []


def test_a_rate_limit_is_waited_out(github, task, propose):
    github.forced[PULLS] = 403, {"Retry-After": "900"}, {"message": "Slow down"}
    propose("touch new.txt")
    task.refresh_from_db()
    assert 850 < (task.retry_at - timezone.now()).total_seconds() <= 900
    assert not task.environment_error


def test_a_422_keeps_its_field_and_code(github, task, propose):
    errors = [{"resource": "PullRequest", "field": "base", "code": "invalid"}]
    github.forced[PULLS] = 422, {}, {"message": "Validation Failed", "errors": errors}
    assert propose("touch new.txt")["last_error"].endswith("Validation Failed: base invalid")


def test_the_check_runs_before_the_pull_request(github, task, step):
    step("touch new.txt", remote="origin")
    step("true", remote="origin")
    sent_back = step(remote="origin", check="test ! -e new.txt")
    assert (sent_back["column"], github.requests) == ("building", [])


def test_a_command_is_not_paid_again_and_again_for_one_that_is_held_up(api, github, step):
    steps = ["doing", StepSpec("propose", "doing", "Open it.", action="pull-request")]
    make_workflow("quick", steps, todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "A", workflow="quick")
    github.forced[PULLS] = 503, {}, {"message": "Away"}
    held = step("touch new.txt; echo Built.", remote="origin")
    assert (bool(held["question"]), held["failures"]) == (True, 0)
    assert all(words in held["outputs"][0]["text"] for words in ("Built.", "Away"))
