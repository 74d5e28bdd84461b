"""The pull-request action, in `starter-pr`."""

import pytest

from scheduling.agents import pull_requests
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import add, describe, drain
from tests.fake_github import fake_github
from tests.integration.running import files_on, git

ISSUE = "7"
PULLS = "/repos/acme/shop/pulls"


@pytest.fixture
def github(repo, origin, monkeypatch, settings):
    git(repo, "remote", "set-url", "origin", "git@github.invalid:acme/shop.git")
    git(repo, "config", f"url.{origin}.insteadOf", "git@github.invalid:acme/shop.git")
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
    github.pulls[f"{PULLS}/1"] = "merged"
    pull_requests.check_all()
    drain()
    assert describe(api.project, "A")["column"] == "done"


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
    api.project.tasks.update(tracker="github", tracker_id=ISSUE)
    step("touch new.txt")
    step("true")
    api("POST", "/tasks/A/approve")
    step(squash=squash)
    assert "\n\nCloses #7" in git(repo, "log", "-1", "--format=%B")


def test_so_does_a_pull_request(api, github, task, propose):
    api.project.tasks.update(tracker="github", tracker_id=ISSUE)
    propose("touch new.txt")
    [pull] = github.opened.values()
    assert pull["body"].endswith("\n\nCloses #7")
