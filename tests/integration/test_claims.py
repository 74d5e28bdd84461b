from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from scheduling.models import Event, Lease, Tick
from scheduling.tasks import flags, moves
from scheduling.tasks.saving import delete_tasks
from tests.factories import (
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    describe,
    drain,
    edit,
    hold,
    make_project,
    make_workflow,
    select,
    tick,
    waiting,
)
from workflows.definition import StepSpec
from workflows.models import Step


@pytest.fixture
def claim(api):
    """A live claim on A, which stands in "doing"."""
    add(api.project, "A")
    drain()
    return api.claim()


def test_claims_go_in_release_order_and_skip_what_cannot_be_worked_on(api):
    add(api.project, "normal", "cleared", column="doing")
    add(api.project, "urgent", column="doing", priority="urgent")
    for stop in ("paused", "planning", "awaiting_approval"):
        add(api.project, stop, column="doing", priority="urgent", **{stop: True})
    add(api.project, "queued", priority="urgent")
    flags.clear(api.project, ["cleared"], actor="test")
    assert [api.claim()["task"]["key"] for _ in range(2)] == ["urgent", "normal"]
    assert api.claim() is None
    assert waiting(api.project, "urgent") == {}


def test_a_claim_across_projects_takes_the_most_urgent(api):
    other, foreign = make_project("other"), make_project("foreign")
    api.token.projects.add(other)
    add(api.project, "normal", column="doing")
    add(other, "high", column="doing", priority="high")
    add(foreign, "urgent", column="doing", priority="urgent")
    assert [api("POST", "/api/v1/claims").json()["project"] for _ in range(2)] == ["other", "shop"]
    assert api("POST", "/api/v1/claims").status_code == 204


def test_a_claim_for_one_column_leaves_the_rest_to_others(api):
    add(api.project, "A", column="doing")
    drain()
    assert api.claim(columns=["review"]) is None
    assert api.claim()["task"]["key"] == "A"


def test_a_column_whose_steps_are_all_off_waits_for_a_person(api):
    step = StepSpec("audit", "review", "Audit.", optional=True, default_on=False)
    make_workflow("flow", [step], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "off", "on", workflow="flow", column="review")
    select(api.project, ["on"], "flow", step_ids=["audit"], actor="test")
    assert (api.claim()["task"]["key"], api.claim()) == ("on", None)
    assert waiting(api.project, "off") == {"approval": []}


def test_an_override_reaches_the_very_next_claim(api):
    add(api.project, "A", "B", column="doing")
    step = Step.objects.get(workflow__key="starter-simple")
    assert api.claim()["steps"][0]["prompt"] == step.prompt
    configure(api.project, prompts={step.pk: "Ours."}, actor="test")
    assert api.claim()["steps"][0]["prompt"] == "Ours."


def test_an_idle_claim_costs_one_query_until_something_happens(api, django_assert_num_queries):
    drain()
    api.claim()
    with django_assert_num_queries(50):
        assert [api.claim() for _ in range(50)] == [None] * 50
    add(api.project, "A", column="doing")
    assert api.claim()["task"]["key"] == "A"


def test_finishing_twice_is_harmless(api, claim):
    assert [api.end(claim, output="Done.").status_code for _ in range(2)] == [200, 200]
    drain()
    assert columns(api.project) == {"A": "done"}
    assert len(api("GET", "/tasks/A").json()["outputs"]) == 1


def test_a_refused_finish_keeps_the_lease(api, claim):
    assert api.end(claim, pr_url="nonsense").status_code == 422
    assert api.end(claim, "heartbeat").status_code == 200


def test_planning_building_and_review_each_end_in_their_own_way(api):
    add(api.project, "A", workflow="starter-agent")
    assert set(waiting(api.project, "A")) == {"planning", "agent"}
    api.end(api.claim(), output="The plan.", files=["a.py"], needs_approval=True)
    assert (tick(api.project), waiting(api.project, "A")) == ([], {"approval": []})
    flags.approve(api.project, ["A"], actor="test")
    drain()
    building = api.claim()
    assert (building["task"]["outputs"][0]["text"], building["task"]["files"]) == (
        "The plan.",
        ["a.py"],
    )
    api.end(building)
    drain()
    api.end(api.claim())
    drain()
    assert (columns(api.project), waiting(api.project, "A")) == ({"A": "review"}, {"approval": []})


def test_planning_in_an_intake_that_is_no_hold_clears_the_task(api):
    make_workflow("triaged", ["inbox"], inbox=INTAKE, doing=WIP, done=COMPLETE)
    add(api.project, "A", workflow="triaged")
    api.end(api.claim())
    drain()
    assert columns(api.project) == {"A": "doing"}


def test_failures_roll_back_back_off_and_at_the_third_pause(api, claim):
    for attempt in (1, 2):
        api.end(claim, "fail", error=f"boom {attempt}")
        drain()
        assert "A agent-lost" in Tick.objects.first().wakes
        assert (columns(api.project), waiting(api.project, "A")) == ({"A": "todo"}, {"backoff": []})
        api.project.tasks.update(retry_at=timezone.now())
        tick(api.project)
        claim = api.claim()
        assert claim["task"]["last_error"] == f"boom {attempt}"
    api.end(claim, "fail", error="boom 3")
    assert tick(api.project, later=9_999) == [("A", "todo", "rolled-back")]
    assert describe(api.project, "A")["waiting"][0]["text"] == "Paused after 3 failures: boom 3"


def test_retry_later_is_no_failure(api, claim):
    for _ in range(4):
        api.end(claim, "fail", retry_after=0)
        drain()
        claim = api.claim()
    api.end(claim, "fail", retry_later=True)
    drain()
    assert (describe(api.project, "A")["failures"], waiting(api.project, "A")) == (
        0,
        {"backoff": []},
    )


def test_with_no_hold_behind_it_a_failed_task_stays_to_be_claimed_again(api):
    make_workflow("direct", inbox=INTAKE, doing=WIP, done=COMPLETE)
    add(api.project, "A", workflow="direct", column="doing")
    api.end(api.claim(), "fail", retry_after=0)
    assert tick(api.project) == []
    assert api.claim()["task"]["key"] == "A"


def test_a_lease_that_runs_out_has_an_alarm_and_rolls_back(api):
    add(api.project, "A", column="doing")
    drain()
    claim = api.claim(lease_seconds=30)
    assert OrmQ.objects.get().lock == Lease.objects.get().expires_at
    assert tick(api.project, later=31) == [("A", "todo", "rolled-back")]
    assert describe(api.project, "A")["last_error"] == "the agent's lease ran out"
    assert api.end(claim).status_code == 409


def test_a_heartbeat_renews_the_first_duration(api, claim):
    Lease.objects.update(expires_at=timezone.now() + timedelta(seconds=60))
    assert api.end(claim, "heartbeat").status_code == 200
    assert tick(api.project, later=200) == []


@pytest.mark.parametrize(
    "lose",
    [
        lambda project: flags.pause(project, ["A"], actor="test"),
        lambda project: edit(project, "A", paused=True),
        lambda project: moves.move(project, ["A"], "todo", actor="test"),
        lambda project: delete_tasks(project, ["A"], actor="test"),
        lambda project: Lease.objects.update(expires_at=timezone.now()),
    ],
    ids=["paused", "paused by an edit", "moved", "deleted", "ran out"],
)
def test_a_lost_lease_can_change_nothing(api, claim, lose):
    lose(api.project)
    before = list(api.project.tasks.values())
    for action in ("heartbeat", "finish", "fail", "send-back"):
        assert api.end(claim, action).status_code == 409
    assert list(api.project.tasks.values()) == before


def test_a_leased_task_is_rehomed_when_its_lease_ends(api, claim):
    select(api.project, ["A"], "starter-kanban", actor="test")
    assert tick(api.project) == []
    api.end(claim)
    moved = Event.objects.filter(kind=Event.Kind.MOVED).order_by("id").values_list("target", "text")
    assert list(moved)[-2:] == [("doing", "rehomed"), ("check", "released")]


def test_a_task_sent_back_queues_for_its_last_working_column(api):
    make_workflow(
        "long", ["review"], gate=hold("manual"), build=WIP, test=WIP, review=REVIEW, done=COMPLETE
    )
    add(api.project, "A", workflow="long", column="review")
    add(api.project, "X", "Y", column="doing", paused=True)
    api.end(api.claim(), "send-back", note="No test.")
    assert (tick(api.project), waiting(api.project, "A")) == ([], {"project-full": ["X", "Y"]})
    delete_tasks(api.project, ["X"], actor="test")
    assert tick(api.project) == [("A", "test", "released")]
    task = api.claim()["task"]
    assert (task["notes"][0]["text"], task["failures"]) == ("No test.", 0)


def test_a_plan_sent_back_is_planned_again(api):
    add(api.project, "A", workflow="starter-agent")
    api.end(api.claim(), needs_approval=True)
    api("POST", "/tasks/A/send-back", {"note": "Smaller, please."})
    assert [step["key"] for step in api.claim()["steps"]] == ["plan"]


def test_with_no_column_to_wait_in_a_task_goes_back_at_once_or_not_at_all(api):
    make_workflow("direct", doing=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "A", workflow="direct", column="review")
    add(api.project, "X", "Y", column="doing")
    assert api("POST", "/tasks/A/send-back", {"note": "Again."}).status_code == 409
    delete_tasks(api.project, ["X"], actor="test")
    assert api("POST", "/tasks/A/send-back", {"note": "Again."}).json()["column"] == "doing"


def test_switching_the_last_planning_step_off_ends_planning(api):
    step = StepSpec("plan", "todo", "Plan.", optional=True)
    make_workflow("flow", [step], todo=QUEUE, doing=WIP, done=COMPLETE)
    add(api.project, "A", workflow="flow")
    select(api.project, ["A"], "flow", step_ids=[], actor="test")
    assert api("POST", "/tasks/A/send-back", {"note": "Again."}).status_code == 409
    assert tick(api.project) == [("A", "doing", "released")]
