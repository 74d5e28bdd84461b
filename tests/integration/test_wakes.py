from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from django_q.models import OrmQ, Schedule
from django_q.models import Task as Job
from django_q.scheduler import scheduler

from scheduling import jobs
from scheduling.models import Lease, SchedulerState, Sweep, Tick, Wake
from scheduling.monitoring import housekeeping
from scheduling.tasks import flags
from scheduling.tasks.moves import move
from scheduling.tasks.saving import delete_tasks
from scheduling.tick.wakes import JOB_LOST_AFTER
from tests.factories import (
    COMPLETE,
    WIP,
    add,
    columns,
    drain,
    edit,
    hold,
    keys,
    make_project,
    make_workflow,
    sql,
    tick,
)
from tests.integration.test_selection_cache import break_the_read, selection_reads
from workflows.models import Task, TaskWorkflowSelection, Workflow

pytestmark = pytest.mark.django_db


def test_a_burst_of_edits_makes_one_tick_and_few_wakes(project):
    add(project, "A")
    drain()
    for n in range(200):
        edit(project, "A", priority=["high", "low"][n % 2])
    assert Wake.objects.count() == 1
    assert len(drain()) <= 3  # one more for each ten seconds that the burst took


def test_a_rolled_back_edit_leaves_no_wake_and_no_job(project):
    drain()
    with transaction.atomic():
        add(project, "A")
        transaction.set_rollback(True)
    assert not Wake.objects.exists()
    assert not OrmQ.objects.exists()


def test_an_unpause_outside_the_wake_columns_costs_no_snapshot(project):
    add(project, "A", column="doing", paused=True)
    add(project, *keys(5), paused=True)
    drain()
    flags.resume(project, ["A"], actor="test")
    drain()
    last = Tick.objects.first()
    assert (last.planned, last.selection_reads, last.wakes) == (False, 1, "A unpaused")


def test_an_unpause_of_a_cleared_task_plans(project):
    add(project, "A", column="doing", paused=True)
    flags.clear(project, ["A"], actor="test")
    drain()
    flags.resume(project, ["A"], actor="test")
    drain()
    assert columns(project) == {"A": "done"}


@pytest.mark.parametrize(
    ("free_the_slot", "described"),
    [
        (lambda project: move(project, ["A"], "done", actor="test"), "A moved (finished)"),
        (lambda project: delete_tasks(project, ["A"], actor="test"), "deleted"),
        (lambda project: Task.objects.filter(key="A").delete(), "deleted"),
    ],
)
def test_moving_or_deleting_a_task_wakes_its_project(free_the_slot, described):
    project = make_project(max_concurrent=1)
    add(project, "A", "B")
    drain()
    free_the_slot(project)
    assert drain() == ["tick_project"]
    assert columns(project)["B"] == "doing"
    assert described in Tick.objects.first().wakes


def test_a_bulk_delete_wakes_each_project_once(django_assert_max_num_queries):
    for key in ("one", "two"):
        add(make_project(key), *keys(90), workflow="starter-simple")
    drain()
    with django_assert_max_num_queries(40):
        Task.objects.all().delete()
    assert drain() == ["tick_project"] * 2


def test_saving_a_model_directly_wakes(project):
    task = add(project, "A", paused=True)
    drain()
    TaskWorkflowSelection(task=task, workflow=Workflow.objects.get(key="starter-kanban")).save()
    drain()
    assert columns(project) == {"A": "ready"}


def test_a_deleted_project_is_not_ticked(project):
    add(project, "A", workflow="starter-kanban")
    project.delete()
    assert drain() == ["tick_project"]
    assert not Tick.objects.exists()


def test_a_timer_queues_one_delayed_job():
    make_workflow("timed", wait=hold("timer", durationMs=60_000), doing=WIP, done=COMPLETE)
    project = make_project(workflow="timed")
    task = add(project, "A")
    drain()
    jobs.sweep()
    drain()
    assert OrmQ.objects.get().lock == task.entered_at + timedelta(minutes=1)


def test_a_failed_tick_is_retried(project):
    add(project, "A")
    with selection_reads(break_the_read):
        drain()
    OrmQ.objects.update(lock=timezone.now())
    drain()
    assert columns(project) == {"A": "doing"}


def test_a_sweep_observes_raw_sql_in_every_project_a_part_at_a_time():
    projects = [make_project(f"p{n}") for n in range(25)]
    for project in projects:
        add(project, "A", paused=True)
    drain()
    sql("UPDATE workflows_task SET paused = %s", False)
    jobs.sweep()
    jobs.sweep()  # the first is still under way
    assert OrmQ.objects.count() == jobs.PART + 2
    assert Sweep.get().overdue
    assert drain().count("tick_project") == 25
    assert all(columns(project) == {"A": "doing"} for project in projects)
    assert not Sweep.get().overdue


def test_a_cluster_that_was_down_for_three_hours_runs_one_sweep(transactional_db):
    Schedule.objects.update(next_run=timezone.now() - timedelta(hours=3, seconds=10))
    for _ in range(3):
        scheduler()
    assert drain().count("sweep") == 1


def test_the_tables_that_grow_with_time_are_pruned(project, monkeypatch):
    monkeypatch.setattr(housekeeping, "TICKS_KEPT", 3)
    for _ in range(5):
        jobs.tick_project(project.pk, "sweep")
    newest, now = Tick.objects.first(), timezone.now()
    Job.objects.bulk_create(
        Job(
            id=n,
            func="scheduling.jobs.sweep",
            started=now,
            stopped=now - timedelta(n),
            success=False,
        )
        for n in range(120)
    )
    for age in (0, 2):
        Lease.objects.create(
            project=project, seconds=1, outcome="finished", expires_at=now - timedelta(age)
        )
    housekeeping.prune()
    assert (Tick.objects.count(), Tick.objects.first()) == (3, newest)
    assert (Job.objects.count(), Lease.objects.count()) == (100, 1)


def test_an_alarm_that_rings_early_does_not_double_a_later_one():
    make_workflow("timed", wait=hold("timer", durationMs=60_000), doing=WIP, done=COMPLETE)
    add(project := make_project(workflow="timed"), "A")
    drain()
    for _ in range(3):
        jobs.tick_project(project.pk, "timer")
    assert OrmQ.objects.count() == 1


def test_a_wake_whose_job_was_lost_is_queued_again(project):
    add(project, "A")
    OrmQ.objects.all().delete()
    edit(project, "A", priority="high")
    assert drain() == [], "the first job is still believed to be on its way"
    SchedulerState.objects.update(queued_at=timezone.now() - JOB_LOST_AFTER)
    edit(project, "A", priority="low")
    drain()
    assert columns(project) == {"A": "doing"}


def test_a_tick_lets_an_idle_agent_find_work_again(api):
    add(api.project, "A", column="doing", paused=True)
    drain()
    assert api.claim() is None
    assert SchedulerState.of(api.project.pk).drained
    sql("UPDATE workflows_task SET paused = %s", False)
    tick(api.project)
    assert not SchedulerState.of(api.project.pk).drained
    assert api.claim()["task"]["key"] == "A"


def test_a_tick_that_moves_a_leased_task_revokes_the_lease(api):
    add(api.project, "A", column="doing")
    claim = api.claim()
    sql("UPDATE workflows_task SET cleared = %s", True)
    assert tick(api.project) == [("A", "done", "released")]
    assert Lease.objects.get().outcome == "revoked"
    assert api.end(claim).status_code == 409
