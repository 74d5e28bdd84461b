"""A wake reads a window of its project, and a full pass makes up for what that leaves open."""

from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_q.models import OrmQ
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling import jobs
from scheduling.agents.tokens import issue_token
from scheduling.models import SchedulerState, Tick, Wake
from scheduling.planner.state import QueueTail
from scheduling.readers.explain import Explanation
from scheduling.tasks import flags
from scheduling.tasks.saving import delete_tasks
from scheduling.tick import dry_run, full_pass, run_full_pass, run_tick, window
from tests import strategies
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    columns,
    drain,
    keys,
    make_project,
    make_workflow,
    save_workflow,
    select,
    sql,
    tick,
    waiting,
)
from tests.integration.test_edit_sequences import EDITS, make
from workflows.selection import SelectionCache

pytestmark = pytest.mark.django_db

SMALL = window.HEAD + 10  # a window has the head, the task behind it, and the few in work


def wake_tick(project):
    return run_tick(project.pk, cause=Tick.Cause.WAKE)


def started(project):
    return {key for key, column in columns(project).items() if column == "doing"}


@pytest.fixture
def blocked(project):
    """One slot is free, 200 tasks wait for the file of the task in the other, and one is paused."""
    add(project, "holder", column="doing", files=["src"])
    add(project, *keys(200), files=["src/app.py"])
    add(project, "last", paused=True)
    drain()
    return project


def test_a_window_that_fills_the_slots_needs_no_full_pass(project):
    add(project, *keys(200))
    drain()
    flags.clear(project, ["T0"], actor="test")
    assert drain() == ["tick_project"]
    assert started(project) == {"T1", "T2"}
    assert Tick.objects.first().selection_reads < SMALL


def test_a_full_pass_starts_a_task_from_behind_the_window(project):
    add(project, "A", "B")
    add(project, *keys(200), paused=True)
    add(project, "last")
    drain()
    flags.clear(project, ["A"], actor="test")
    drain()
    assert started(project) == {"B", "last"}
    assert [tick.cause for tick in Tick.objects.all()[:2]] == ["full-pass", "wake"]


def test_a_task_let_go_behind_a_stuck_queue_tail_starts_from_the_window(blocked):
    flags.resume(blocked, ["last"], actor="test")
    explanation = Explanation(blocked.pk)
    [answer] = explanation.describe([blocked.tasks.get(key="last")])
    assert [wait["reason"] for wait in answer["waiting"]] == ["next-tick"]
    assert explanation.selections.repository.selection_reads < SMALL
    assert wake_tick(blocked).selection_reads < SMALL
    assert started(blocked) == {"holder", "last"}


def test_a_task_let_go_before_the_queue_tail_is_known_to_be_stuck_waits_for_no_full_pass(blocked):
    SchedulerState.objects.update(queue_tail=QueueTail.UNKNOWN)
    flags.resume(blocked, ["last"], actor="test")
    assert drain() == ["tick_project"]
    assert started(blocked) == {"holder", "last"}


def test_a_task_behind_the_window_whose_backoff_is_over_is_not_passed(project):
    add(project, "holder", column="doing", files=["src"])
    add(project, *keys(200), files=["src/app.py"])
    add(project, "retried")
    add(project, "last", paused=True)
    due = timezone.now() + timedelta(minutes=1)
    project.tasks.filter(key="retried").update(retry_at=due)
    drain()
    flags.resume(project, ["last"], actor="test")
    run_tick(project.pk, cause=Tick.Cause.WAKE, now=due)
    assert started(project) == {"holder", "retried"}


def test_a_full_pass_looks_again_if_a_tick_came_while_it_planned(blocked, monkeypatch):
    flags.pause(blocked, ["T1"], actor="test")
    wake_tick(blocked)
    changes_something = full_pass._changes_something

    def frees_one_behind_the_window(*args):
        monkeypatch.undo()
        blocked.tasks.filter(key="T150").update(files="")
        flags.pause(blocked, ["T2"], actor="test")
        wake_tick(blocked)
        return changes_something(*args)

    monkeypatch.setattr(full_pass, "_changes_something", frees_one_behind_the_window)
    drain()
    assert started(blocked) == {"holder", "T150"}


def test_a_deletion_frees_a_task_behind_the_window(project):
    add(project, "first", paused=True, priority="urgent")
    add(project, *keys(100), paused=True)
    add(project, "last", depends_on=["first"])
    drain()
    tick(project)
    assert SchedulerState.of(project.pk).queue_tail == QueueTail.STUCK
    delete_tasks(project, ["first"], actor="test")
    drain()
    assert started(project) == {"last"}


def test_a_wake_of_a_kind_that_nobody_has_vouched_for_plans_in_full(blocked):
    sql("UPDATE workflows_task SET files = '' WHERE key = 'T150'")
    Wake.objects.create(project=blocked, kind="novel", task=blocked.tasks.get(key="T0"))
    assert [move.task.key for move in wake_tick(blocked).moves] == ["T150"]


def test_a_task_far_back_is_explained_from_the_window(blocked):
    explanation = Explanation(blocked.pk)
    [answer] = explanation.describe([blocked.tasks.get(key="T199")])
    assert (answer["waiting"][0]["on"], answer["root_blocker"]["task"]) == (["holder"], "holder")
    assert explanation.selections.repository.selection_reads < SMALL


def test_a_switch_far_back_is_answered_from_the_window(project):
    add(project, *keys(200))
    drain()
    select(project, ["T199"], "starter-kanban", actor="test")
    assert wake_tick(project).selection_reads < SMALL
    assert columns(project)["T199"] == "ready"


def test_a_blocker_outside_the_window_still_blocks(project):
    add(project, *keys(200), paused=True)
    drain()
    add(project, "A", priority="urgent", depends_on=["T199"])
    assert wake_tick(project).moves == []
    assert waiting(project, "A") == {"dependency": ["T199"]}


def test_full_passes_coalesce_and_one_that_changes_nothing_takes_no_lock(blocked):
    for key in ("T1", "T2", "T3"):
        flags.pause(blocked, [key], actor="test")
        wake_tick(blocked)
    queued = [job.task["args"][1] for job in OrmQ.objects.all()]
    assert queued.count("full-pass") == 1
    with CaptureQueriesContext(connection) as seen:
        run_full_pass(blocked.pk)
    assert not [q for q in seen if q["sql"].startswith('SELECT "workflows_project".')]
    assert SchedulerState.of(blocked.pk).full_pass_at is None


def test_a_sweep_sees_raw_sql_behind_the_window(blocked):
    sql("UPDATE workflows_task SET files = '' WHERE key = 'T150'")
    jobs.sweep()
    drain()
    assert started(blocked) == {"holder", "T150"}


def test_a_tick_reads_only_the_workflows_that_its_project_uses(project, monkeypatch):
    make_workflow("unused", todo=QUEUE, doing=WIP, done=COMPLETE)
    add(project, "A")
    add(project, "B", workflow="starter-kanban")
    monkeypatch.delattr(SelectionCache, "workflows")
    assert wake_tick(project).moves
    in_use = SelectionCache().workflows_of(project.pk).values()
    assert {workflow.key for workflow in in_use} == {"starter-simple", "starter-kanban"}


@settings(max_examples=30)
@given(
    strategies.workflows("one"),
    strategies.workflows("two"),
    st.integers(1, 3),
    st.lists(EDITS, min_size=8, max_size=12),
)
def test_window_then_full_pass_makes_the_moves_of_the_full_plan(one, two, slots, edits):
    """With a head of one task, so that a board of six has a queue tail."""
    with transaction.atomic(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(window, "HEAD", 1)
        for spec in (one, two):
            save_workflow(spec, actor="test")
        project = make_project(workflow="one", max_concurrent=slots)
        add(project, *"ABCDEF")
        secret = issue_token("agent", [project])[1]
        for change in edits:
            make(project, secret, *change)
            assert_windows_explain_as_the_full_plan(project)
            if Wake.objects.exists():
                full = dry_run(project.pk).as_json()["moves"]
                first = wake_tick(project).as_json()["moves"]
                assert first + dry_run(project.pk).as_json()["moves"] == full
            drain()
            assert dry_run(project.pk).moves == []
        transaction.set_rollback(True)


def assert_windows_explain_as_the_full_plan(project):
    full = Explanation(project.pk)
    assert full.explainer.plan.board.snapshot.whole
    for task_id in project.tasks.order_by("-id").values_list("id", flat=True)[:2]:
        assert Explanation(project.pk).waiting(task_id) == full.waiting(task_id)
