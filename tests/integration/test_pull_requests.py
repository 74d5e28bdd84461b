import time
from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.agents.pull_requests import check_all
from scheduling.models import Sweep
from scheduling.tasks import flags, moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    describe,
    drain,
    edit,
    make_workflow,
    tick,
    waiting,
)
from tests.fake_github import fake_github

PULL = "/repos/acme/shop/pulls/7"


@pytest.fixture
def task(project):
    url = "https://github.com/acme/shop/pull/7"
    return add(
        project, "A", workflow="starter-agent", column="review", pr_url=url, awaiting_approval=True
    )


@pytest.fixture
def github(settings, task):
    with fake_github() as server:
        settings.GITHUB_API_URL, settings.GITHUB_TOKEN = server.url, "hush"
        server.pulls[PULL] = "open"
        drain()
        yield server


def said(project):
    return next(
        w["text"] for w in describe(project, "A")["waiting"] if w["reason"] == "pull-request"
    )


def test_a_merge_finishes_the_task_and_counts_as_approval(project, github):
    github.pulls[PULL] = "merged"
    check_all()
    assert columns(project) == {"A": "review"}
    assert drain() == ["tick_project"]
    assert str(project.tasks.get().events.last()) == "moved from review to done: merged"


def test_only_a_persons_move_finishes_a_task_whose_pull_request_is_open(project, github):
    check_all()
    flags.approve(project, ["A"], actor="test")
    flags.clear(project, ["A"], actor="test")
    assert (tick(project), waiting(project, "A")) == ([], {"pull-request": []})
    assert "open; checked 20" in said(project)
    moves.move(project, ["A"], "done", actor="test")
    assert columns(project) == {"A": "done"}


def test_the_second_request_is_conditional(project, github):
    check_all()
    check_all()
    first, second = (headers for path, headers in github.requests if path == PULL)
    assert (first["Authorization"], second["If-None-Match"]) == ("Bearer hush", '"open"')
    assert project.tasks.get().pr_state == "open"


def test_a_new_address_forgets_the_old_state(project, github):
    check_all()
    edit(project, "A", pr_url="https://github.com/acme/shop/pull/8")
    check_all()
    assert "404" in said(project)
    assert "open" not in said(project)


def test_without_settings_the_reason_says_so(project, task):
    check_all()
    assert "GitHub is not configured" in said(project)


@pytest.mark.parametrize(
    ("status", "headers", "message", "minutes"),
    [
        (
            403,
            lambda: {
                "x-ratelimit-remaining": "0",
                "x-ratelimit-reset": f"{time.time() + 1800:.0f}",
            },
            "",
            30,
        ),
        (429, lambda: {"retry-after": "600"}, "", 10),
        (403, dict, "You have exceeded a secondary rate limit", 1),
    ],
)
def test_a_rate_limit_stops_all_requests_for_its_time(
    project, github, status, headers, message, minutes
):
    add(
        project,
        "B",
        workflow="starter-agent",
        column="review",
        pr_url="https://github.com/a/b/pull/1",
    )
    github.forced[PULL] = (status, headers(), {"message": message})
    check_all()
    check_all()
    assert len(github.requests) == 1
    assert "rate limit" in said(project)
    assert round((Sweep.get().github_resume_at - timezone.now()) / timedelta(minutes=1)) == minutes


def test_a_renamed_repository_is_followed(project, github):
    github.forced[PULL] = (301, {"Location": f"{github.url}/repositories/1/pulls/7"}, {})
    github.pulls["/repositories/1/pulls/7"] = "merged"
    check_all()
    assert tick(project) == [("A", "done", "merged")]


def test_no_request_goes_anywhere_but_the_configured_address(project, github):
    with fake_github() as elsewhere:
        github.forced[PULL] = (302, {"Location": elsewhere.url + PULL}, {})
        check_all()
        assert "another host" in said(project)
        edit(project, "A", pr_url=f"http://localhost:{elsewhere.server_port}/acme/shop/pull/7")
        check_all()
    assert "not the address of a pull request" in said(project)
    assert (len(github.requests), elsewhere.requests) == (1, [])


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(401, {}, "refused GITHUB_TOKEN"), (502, {}, "answered 502"), (200, [], "not a pull request")],
)
def test_an_error_is_shown_and_moves_nothing(project, github, status, body, message):
    github.forced[PULL] = (status, {}, body)
    check_all()
    assert message in said(project)
    assert tick(project) == []


def test_a_pull_request_is_still_awaited_after_review(project, github):
    make_workflow("deploy", todo=QUEUE, doing=WIP, review=REVIEW, deploy=WIP, done=COMPLETE)
    add(project, "B", workflow="deploy", column="deploy", pr_url="https://github.com/a/b/pull/1")
    flags.clear(project, ["B"], actor="test")
    assert (tick(project), waiting(project, "B")) == ([], {"pull-request": []})
    github.pulls["/repos/a/b/pulls/1"] = "merged"
    check_all()
    assert tick(project) == [("B", "done", "released")]


def test_an_old_merge_does_not_approve_reopened_work(project, github):
    github.pulls[PULL] = "merged"
    check_all()
    drain()
    moves.move(project, ["A"], "building", actor="test")
    flags.clear(project, ["A"], actor="test")
    assert tick(project) == [("A", "review", "released")]


def reviewed(github, *reviews):
    github.lists[f"{PULL}/reviews"] = [
        {"id": number, "state": state, "body": "Not yet.", "user": {"login": login}}
        for number, (login, state) in enumerate(reviews, 1)
    ]
    for login, permission in (("lead", "write"), ("passer-by", "read")):
        path = f"/repos/acme/shop/collaborators/{login}/permission"
        github.forced[path] = 200, {}, {"permission": permission}


def notes(project):
    return [event.text for event in project.tasks.get().events.filter(kind="note")]


def test_a_request_for_changes_sends_the_task_back_once_with_its_lines(project, github):
    chatter = [("lead", "COMMENTED")] * 100
    reviewed(github, *chatter, ("lead", "CHANGES_REQUESTED"), *chatter)
    comment = {"path": "a.py", "line": None, "original_line": 4, "diff_hunk": "@@\n+x = 1"}
    github.lists[f"{PULL}/comments"] = [
        comment | {"pull_request_review_id": review, "body": f"Of {review}"}
        for review in range(102)
    ]
    check_all()
    note = "lead requested changes on GitHub.\n\nNot yet.\n\n`a.py:4`\n>     x = 1\n\nOf 101"
    assert (notes(project), columns(project)) == ([note], {"A": "todo"})
    moves.move(project, ["A"], "review", actor="test")
    project.tasks.update(pr_etag="")
    check_all()
    assert (notes(project), columns(project)) == ([note], {"A": "review"})


@pytest.mark.parametrize(
    "reviews",
    [
        [("passer-by", "CHANGES_REQUESTED")],
        [("some-app[bot]", "CHANGES_REQUESTED")],
        [("lead", "CHANGES_REQUESTED"), ("lead", "APPROVED")],
        [("lead", "DISMISSED"), ("lead", "PENDING")],
    ],
)
def test_other_reviews_send_nothing_back(project, github, reviews):
    reviewed(github, *reviews)
    check_all()
    assert (notes(project), project.tasks.get().pr_error) == ([], "")


def test_reviews_that_could_not_be_read_are_asked_for_again(project, github):
    reviewed(github, ("lead", "CHANGES_REQUESTED"))
    github.forced["/repos/acme/shop/collaborators/lead/permission"] = 502, {}, {}
    check_all()
    assert "its reviews: GitHub answered 502" in said(project)
    reviewed(github, ("lead", "CHANGES_REQUESTED"))
    check_all()
    assert len(notes(project)) == 1
