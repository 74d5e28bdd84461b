"""What agents send with a heartbeat or an ending: logs, questions, tasks, cost and code."""

from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling import texts
from scheduling.agents import work
from scheduling.agents.tokens import issue_token
from scheduling.models import Event, Lease, SchedulerState
from scheduling.monitoring import housekeeping
from scheduling.tasks import flags
from tests.factories import (
    add,
    approve,
    columns,
    configure,
    describe,
    drain,
    make_project,
    tick,
    waiting,
)
from workflows import limits
from workflows.models import Rule, Workflow


@pytest.fixture
def claim(api):
    add(api.project, "A", column="doing")
    return api.claim()


def log(api):
    answer = api("GET", "/tasks/A/log").json()
    return answer["log"], answer["running"]


def test_the_log_grows_with_heartbeats_keeps_its_end_and_starts_afresh(api, claim):
    version = describe(api.project, "A")["version"]
    api.end(claim, "heartbeat", log="\x1b[31mone\x1b[0m\0\n")
    api.end(claim, "heartbeat", log="two\n")
    assert (log(api), describe(api.project, "A")["version"]) == (("one\ntwo\n", True), version)
    api.end(claim, "heartbeat", log="x" * texts.MAX_LOG + "the end")
    api.end(claim, "fail", log=".", retry_after=0)
    text, running = log(api)
    assert (len(text), text[-8:], running) == (texts.MAX_LOG, "the end.", False)
    drain()
    claim = api.claim()
    assert log(api) == ("", True)
    api.end(claim, output="No log was sent.")
    assert log(api) == ("No log was sent.", False)


def test_an_unfinished_tasks_last_log_outlives_pruning(api, claim):
    api.end(claim, "fail", error="first", retry_after=0)
    drain()
    api.end(api.claim(), "fail", error="second")
    Lease.objects.update(expires_at=timezone.now() - timedelta(days=2))
    housekeeping.prune()
    assert [lease.log for lease in Lease.objects.all()] == ["second"]


@pytest.mark.parametrize(
    ("action", "field", "kind"),
    [
        ("finish", "output", "output"),
        ("finish", "question", "question"),
        ("fail", "error", "failed"),
        ("send-back", "note", "note"),
    ],
)
def test_any_report_is_cleaned_cut_and_accepted_with_its_cost(api, claim, action, field, kind):
    text = "a\0b \ud83d 😀 \\ud83d" + "x" * limits.TEXT + "the end"
    assert api.end(claim, action, cost=0.25, **{field: text}).status_code == 200
    event = Event.objects.get(cost__isnull=False)
    assert (event.kind, event.cost, len(event.text)) == (kind, 0.25, limits.TEXT)
    assert event.text.startswith("ab \ufffd 😀 \\ud83d")
    assert event.text.endswith("the end")
    assert "cut to fit" in event.text


@pytest.mark.parametrize(
    ("workflow", "column"),
    [("starter-agent", None), ("starter-simple", "doing"), ("starter-agent", "review")],
)
def test_a_question_waits_for_its_answer_and_the_column_is_claimed_again(api, workflow, column):
    add(api.project, "A", workflow=workflow, column=column)
    first = api.claim()
    api.end(first, question="Which database?")
    drain()
    assert ("question" in waiting(api.project, "A"), api.claim()) == (True, None)
    assert api("POST", "/tasks/A/answer", {"note": "SQLite."}).status_code == 200
    again = api.claim()
    assert again["steps"] == first["steps"]
    said = [(note["kind"], note["text"]) for note in again["task"]["notes"]]
    assert said == [("question", "Which database?"), ("answer", "SQLite.")]


def test_proposed_tasks_await_approval_and_are_made_once_or_not_at_all(api, claim):
    for bad in ({"depends_on": ["nope"]}, {"column": "done"}, {"awaiting_approval": False}):
        refused = api.end(claim, tasks=[{"title": "Fine"}, {"title": "Bad"} | bad])
        assert refused.status_code in (404, 422)
    assert columns(api.project) == {"A": "doing"}
    tasks = [{"title": "Next\0", "depends_on": ["A"], "workflow": "starter-agent"}]
    assert [api.end(claim, tasks=tasks).status_code for _ in range(2)] == [200, 200]
    drain()
    assert (columns(api.project), api.claim()) == ({"A": "done", "1": "todo"}, None)
    flags.approve(api.project, ["1"], actor="test")
    assert api.claim()["task"]["title"] == "Next"


def test_a_claim_carries_the_branch_and_what_its_dependencies_reported(api):
    task = add(api.project, "A", workflow="starter-agent", column="building")
    add(api.project, "B", depends_on=["A"])
    commits = [{"sha": "abc", "subject": "Add it"}]
    diff = "+" * (texts.MAX_DIFF + 1)
    api.end(api.claim(), output="Built.", branch="a", commits=commits, files=["x.py"], diff=diff)
    review = api.claim()
    assert (review["task"]["branch"], review["task"]["commits"]) == ("a", commits)
    api.end(review, output="Ready.")
    branch = work.branch_of(task)
    assert (branch.files, len(branch.diff)) == (["x.py"], texts.MAX_DIFF)
    approve(api.project, "A")
    drain()
    [dependency] = api.claim()["dependencies"]
    assert [each["text"] for each in dependency["outputs"]] == ["Built.", "Ready."]


def test_finish_ticks_and_claims_the_next_and_a_repeat_gets_the_same(api, claim):
    add(api.project, "B", "C", depends_on=["A"])
    drain()
    assert api.claim() is None
    first, repeat = (api.end(claim, claim_next={"lease_seconds": 9}).json() for _ in range(2))
    assert first["next"]["task"]["key"] == "B"
    assert first["next"]["lease"] == repeat["next"]["lease"]
    assert Lease.held().get().seconds == 9
    assert api.end(first["next"], claim_next={"columns": ["review"]}).json()["next"] is None


def test_reported_files_put_the_task_under_a_rule(api, claim):
    workflow = Workflow.objects.get(key="starter-agent")
    Rule.objects.create(name="schema", files="**/migrations/**", workflow=workflow, position=0)
    api.end(claim, files=["shop/migrations/0002.py"])
    assert (describe(api.project, "A")["rule"], columns(api.project)) == ("schema", {"A": "review"})


def test_a_reviewer_that_always_sends_back_pauses_the_task_at_the_third(api):
    add(api.project, "A", workflow="starter-agent", column="review")
    for _ in range(2):
        api.end(api.claim(), "send-back", note="No.")
        drain()
        api.end(api.claim())
    api.end(api.claim(), "send-back", note="No.")
    drain()
    assert (api.claim(), set(waiting(api.project, "A"))) == (None, {"paused"})


def test_a_lease_works_only_with_the_token_that_took_it(api, claim):
    own, api.secret = api.secret, issue_token("other", [api.project])[1]
    for action in ("heartbeat", "finish", "fail", "send-back"):
        assert api.end(claim, action).status_code == 404
    api.secret = own
    assert api.end(claim).status_code == 200


def test_a_finish_resets_the_count_of_failures(api, claim):
    api.project.tasks.update(failures=2, last_error="boom")
    api.end(claim)
    task = describe(api.project, "A")
    assert (task["failures"], task["last_error"]) == (0, "")


def test_no_planning_in_a_paused_project_or_before_dependencies_finish(api):
    add(api.project, "W", column="doing")
    add(api.project, "P", workflow="starter-agent", depends_on=["W"], priority="urgent")
    work_on_w = api.claim()
    assert (work_on_w["task"]["key"], api.claim()) == ("W", None)
    api.end(work_on_w)
    configure(api.project, paused=True, actor="test")
    drain()
    assert api.claim() is None
    configure(api.project, paused=False, actor="test")
    assert api.claim()["task"]["key"] == "P"


def test_planning_and_work_are_claimed_in_one_release_order(api):
    for key in ("W1", "P2", "W3", "P4"):
        add(api.project, key, workflow="starter-agent", column={"W": "building"}.get(key[0]))
    assert [api.claim()["task"]["key"] for _ in range(4)] == ["W1", "P2", "W3", "P4"]


def test_idle_projects_are_passed_over_in_a_few_queries(api, django_assert_max_num_queries):
    others = [make_project(f"p{number}") for number in range(30)]
    api.token.projects.add(*others)
    drain()
    with django_assert_max_num_queries(11):
        assert api("POST", "/api/v1/claims").status_code == 204
    assert not SchedulerState.objects.filter(drained=False).exists()
    add(others[7], "late", workflow="starter-agent")
    tick(others[7])
    tick(others[8])
    assert api("POST", "/api/v1/claims").json()["task"]["key"] == "late"
