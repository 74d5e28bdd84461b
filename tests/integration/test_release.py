"""Order, holds, stops and limits."""

from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.models import SchedulerState
from scheduling.tasks import flags
from scheduling.tasks.moves import move
from scheduling.tick import run_tick
from tests.factories import (
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    hold,
    keys,
    make_project,
    make_workflow,
    select,
    tick,
    waiting,
    wip,
)
from workflows.exceptions import Conflict
from workflows.traits import trait

pytestmark = pytest.mark.django_db


def held_by(release, **config):
    make_workflow("held", wait=hold(release, **config), doing=WIP, done=COMPLETE)
    return make_project(workflow="held")


def test_tasks_start_by_priority_then_age():
    project = make_project(max_concurrent=4)
    add(project, "low", priority="low")
    add(project, "newer")
    add(project, "older", created_at=timezone.now() - timedelta(days=1))
    add(project, "urgent", priority="urgent")
    assert [task for task, _, _ in tick(project)] == ["urgent", "older", "newer", "low"]


def test_room_freed_during_a_tick_goes_to_the_first_in_order():
    project = make_project(max_concurrent=1)
    add(project, "first", priority="urgent")
    add(project, "leaving", column="doing")
    add(project, "last", priority="low")
    flags.clear(project, ["leaving"], actor="test")
    assert [task for task, _, _ in tick(project)] == ["leaving", "first"]


def test_a_move_is_recorded_in_the_history(project):
    task = add(project, "A")
    assert waiting(project, "A") == {"next-tick": []}
    tick(project)
    assert str(task.events.last()) == "moved from todo to doing: released"


def test_every_reason_is_given_not_the_first():
    project = make_project(max_concurrent=1, paused=True)
    add(project, "W", column="doing", files=["a"])
    stops = {"paused": True, "planning": True, "awaiting_approval": True}
    add(project, "A", depends_on=["W"], files=["a"], **stops)
    assert waiting(project, "A") == {
        **{stop: [] for stop in ("project-paused", "paused", "planning", "approval")},
        **{gate: ["W"] for gate in ("dependency", "project-full", "files")},
    }


@pytest.mark.parametrize("stop", ["paused", "planning", "awaiting_approval"])
def test_a_stopped_task_is_skipped(project, stop):
    add(project, "A", **{stop: True})
    add(project, "B")
    assert tick(project) == [("B", "doing", "released")]


@pytest.mark.parametrize("setting", ["durationMs", "timerMs"])
def test_a_timer_holds_until_it_is_due(setting):
    project = held_by("timer", **{setting: 60_000})
    add(project, "A")
    assert (tick(project), waiting(project, "A")) == ([], {"timer": []})
    assert tick(project, later=61) == [("A", "doing", "released")]


@pytest.mark.parametrize("deadline", ["2020-01-01T00:00:00Z", 1_577_836_800_000])
def test_a_deadline_that_has_passed_releases(deadline):
    project = held_by("timer", deadlineAt=deadline)
    add(project, "A")
    assert tick(project) == [("A", "doing", "released")]


def test_an_event_clears_only_an_event_hold():
    project = held_by("external-event")
    add(project, "A")
    assert (tick(project), waiting(project, "A")) == ([], {"event": []})
    flags.receive_event(project, "A", "ci", actor="test")
    assert tick(project) == [("A", "doing", "released")]
    with pytest.raises(Conflict, match="waits for no external event"):
        flags.receive_event(project, "A", "ci", actor="test")


def test_a_dependency_hold_releases_when_all_are_finished():
    project = held_by("dependency")
    add(project, "A", column="doing")
    add(project, "B", depends_on=["A"])
    assert (tick(project), waiting(project, "B")) == ([], {"dependency": ["A"]})
    flags.clear(project, ["A"], actor="test")
    assert tick(project) == [("A", "done", "released"), ("B", "doing", "released")]


def test_a_dependency_hold_on_a_working_column_is_manual():
    make_workflow("odd", todo=QUEUE, doing=[WIP, hold("dependency")], done=COMPLETE)
    project = make_project(workflow="odd")
    add(project, "A")
    assert tick(project) == [("A", "doing", "released")]


def test_moving_uses_the_clearance_up():
    project = held_by("manual")
    add(project, "A")
    flags.clear(project, ["A"], actor="test")
    assert tick(project) + tick(project) == [("A", "doing", "released")]


def test_a_capacity_hold_skips_to_the_next_hold_or_wip():
    make_workflow("skip", todo=QUEUE, aside=[], doing=WIP, done=COMPLETE)
    project = make_project(workflow="skip")
    add(project, "A")
    assert tick(project) == [("A", "doing", "released")]


def test_a_task_with_nowhere_to_go_says_so():
    make_workflow("endless", todo=QUEUE, doing=WIP)
    project = make_project(workflow="endless")
    add(project, "A", column="doing")
    flags.clear(project, ["A"], actor="test")
    assert (tick(project), waiting(project, "A")) == ([], {"broken-workflow": []})


def test_a_limit_is_counted_per_project_and_can_be_overridden():
    doing = make_workflow("one", todo=QUEUE, doing=wip(1), done=COMPLETE).columns.get(key="doing")
    plain, wider = (make_project(key, "one", max_concurrent=9) for key in ("plain", "wider"))
    configure(wider, column_limits={doing.pk: 3}, actor="test")
    for project in (plain, wider):
        add(project, *keys(5))
    assert (len(tick(plain)), len(tick(wider))) == (1, 3)


def test_a_task_that_waits_only_for_files_reserves_them():
    project = make_project(max_concurrent=9)
    add(project, "holder", column="doing", files=["a"])
    add(project, "wide", files=["a", "b"])
    add(project, "small", files=["b"])
    assert (tick(project), waiting(project, "small")) == ([], {"files": ["wide"]})


def test_a_new_task_cannot_start_in_a_full_working_column():
    make_workflow("direct", doing=wip(1), done=COMPLETE)
    project = make_project(workflow="direct")
    with pytest.raises(Conflict, match="B cannot enter"):
        add(project, "A", "B")
    assert columns(project) == {}


def test_reopening_by_hand_respects_the_slots():
    project = make_project(max_concurrent=1)
    add(project, "W", column="doing")
    add(project, "A", column="done")
    with pytest.raises(Conflict, match="limit of 1 in work"):
        move(project, ["A"], "doing", actor="test")


@pytest.mark.parametrize(
    ("column", "expected"),
    [("second", "second"), ("check", "audit"), ("limbo", "parked"), ("inbox", "entry")],
)
def test_rehoming_goes_by_key_then_kind_then_hold(project, column, expected):
    make_workflow("old", inbox=INTAKE, limbo=[], second=WIP, check=REVIEW, done=COMPLETE)
    make_workflow(
        "new",
        entry=INTAKE,
        parked=hold("manual"),
        first=WIP,
        second=WIP,
        audit=REVIEW,
        limbo=COMPLETE,
    )
    add(project, "A", workflow="old", column=column)
    select(project, ["A"], "new", actor="test")
    assert tick(project) == [("A", expected, "rehomed")]


def test_rehoming_keeps_a_clearance_and_leaves_finished_tasks_alone(project):
    add(project, "A", column="doing")
    add(project, "F", column="done")
    flags.clear(project, ["A"], actor="test")
    select(project, ["A", "F"], "starter-kanban", actor="test")
    assert tick(project) == [("A", "doing", "rehomed"), ("A", "check", "released")]


def test_a_paused_project_rehomes_but_does_not_release():
    project = make_project(paused=True)
    add(project, "A")
    select(project, ["A"], "starter-kanban", actor="test")
    assert tick(project) == [("A", "ready", "rehomed")]


def test_rehoming_to_a_workflow_that_plans_nothing_ends_planning(project):
    assert add(project, "A", workflow="starter-agent").planning
    select(project, ["A"], None, actor="test")
    assert tick(project) == [("A", "todo", "rehomed"), ("A", "doing", "released")]


def warnings(project, **later):
    report = run_tick(project.pk, now=timezone.now() + timedelta(**later))
    return [(w.kind, w.task, w.escalated) for w in report.warnings]


def test_a_fan_out_is_escalated_once_after_two_hours(project):
    add(project, "A", paused=True)
    add(project, *keys(5), depends_on=["A"])
    seen = [warnings(project, hours=hours) for hours in (0, 1, 2.1, 3)]
    assert seen == [[("fan-out", "A", False)], [], [("fan-out", "A", True)], []]
    assert [(b.task, b.blocks, b.needs) for b in SchedulerState.of(project.pk).blockers] == [
        ("A", 5, ["paused"])
    ]


def test_a_stall_is_warned_of_once():
    make_workflow("slow", todo=[INTAKE, trait("stall-detection", timeoutMs=60_000)], done=COMPLETE)
    project = make_project(workflow="slow")
    add(project, "A")
    seen = [warnings(project, seconds=seconds) for seconds in (0, 61, 120)]
    assert seen == [[], [("stalled", "A", False)], []]
