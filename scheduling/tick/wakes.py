"""Wakes: how an edit asks for a tick, and how that tick reads and clears them."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from scheduling.cluster.broker import enqueue
from scheduling.models import SchedulerState, Tick, Wake
from scheduling.planner.plan import Plan
from workflows.locks import locked_projects
from workflows.lookup import batches
from workflows.models import Project, Task
from workflows.prepared import Prepared
from workflows.selection import SelectionCache, resolve_parked_columns, resolve_workflow

MAX_NAMED_TASKS = 50  # a larger edit leaves one wake, which names no task
JOB_LOST_AFTER = timedelta(seconds=10)
ALARM_HORIZON = timedelta(minutes=3)  # a sweep sets any later alarm in good time

_DROPPABLE = {Wake.Kind.UNPAUSED, Wake.Kind.PLANNED, Wake.Kind.APPROVED}
_MAX_DESCRIBED = 10


def wake(project: Project, kind: Wake.Kind, task_ids: Sequence[int] = ()) -> None:
    """Store a wake, and queue a tick unless one is on its way. The caller holds the lock."""
    named: Sequence[int | None] = task_ids if 0 < len(task_ids) <= MAX_NAMED_TASKS else [None]
    wakes = [Wake(project=project, kind=kind, task_id=task_id) for task_id in named]
    Wake.objects.bulk_create(wakes, ignore_conflicts=True)
    if _mark_queued([project.pk]):
        enqueue("tick_project", project.pk, Tick.Cause.WAKE.value)


def on_change(project_ids: Collection[int] | None, deleted: int | None = None, **_: Any) -> None:
    """Wake the projects that `workflows` says have changed."""
    kind = Wake.Kind.DELETED if deleted else Wake.Kind.EDITED
    with locked_projects(project_ids) as projects:
        if len(projects) == 1:
            wake(projects[0], kind, [deleted] if deleted else [])
            return
        wakes = [Wake(project=project, kind=kind) for project in projects]
        Wake.objects.bulk_create(wakes, ignore_conflicts=True)
        if _mark_queued(ids := [project.pk for project in projects]):
            enqueue("tick_projects", ids, Tick.Cause.WAKE.value)


def on_project_saved(instance: Project, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        SchedulerState.of(instance.pk)


def set_alarm(scheduler_state: SchedulerState, due: datetime | None, now: datetime) -> bool:
    """Queue a tick for `due` unless an earlier one is set. If so, the caller saves the state."""
    if scheduler_state.alarm_at and scheduler_state.alarm_at <= now:
        scheduler_state.alarm_at = None
    earlier = scheduler_state.alarm_at and due and scheduler_state.alarm_at <= due
    if due is None or earlier or due > now + ALARM_HORIZON:
        return False
    scheduler_state.alarm_at = due
    enqueue("tick_project", scheduler_state.project_id, Tick.Cause.TIMER.value, at=due)
    return True


def set_full_pass(scheduler_state: SchedulerState, plan: Plan, now: datetime) -> None:
    """Queue a full pass if the plan left something open, and none is on its way."""
    scheduler_state.queue_tail = plan.queue_tail
    if plan.complete:
        scheduler_state.full_pass_at = None
    elif scheduler_state.full_pass_at is None:
        scheduler_state.full_pass_at = now
        enqueue("tick_project", scheduler_state.project_id, Tick.Cause.FULL_PASS.value)


def _mark_queued(project_ids: list[int]) -> int:
    now = timezone.now()
    unqueued = Q(queued_at=None) | Q(queued_at__lt=now - JOB_LOST_AFTER)
    return SchedulerState.objects.filter(unqueued, project__in=project_ids).update(queued_at=now)


class WakeTask(NamedTuple):
    """The task that a wake names. A deleted one has only its ids."""

    id: int
    project_id: int
    key: str | None
    column_id: int | None
    column: str | None
    workflow_id: int | None
    cleared: bool | None
    pr_state: str | None
    has_children: bool


class PendingWake(NamedTuple):
    id: int | None  # None if it is answered at once, and so never stored
    kind: str
    created_at: datetime
    task: WakeTask | None


def read_wakes(project_id: int) -> list[PendingWake]:
    wakes = []
    for wake_id, kind, created_at, task_id, *about in _pending(project=project_id):
        task = None
        if task_id:
            task = WakeTask(task_id, *about)
        wakes.append(PendingWake(wake_id, kind, created_at, task))
    return wakes


@Prepared
def _pending(project: Any) -> QuerySet[Any, Any]:
    return Wake.objects.filter(project=project).values_list(
        "id", "kind", "created_at", "task_id", "project_id",
        "task__key", "task__column", "task__column__key", "task__column__workflow",
        "task__cleared", "task__pr_state", _has_children("task"),
    )  # fmt: skip


def _has_children(task: str) -> Exists:
    return Exists(Task.objects.filter(parent=OuterRef(task)))


def unstored_wakes(kind: Wake.Kind, task_ids: Sequence[int]) -> list[PendingWake]:
    now = timezone.now()
    if not 0 < len(task_ids) <= MAX_NAMED_TASKS:
        return [PendingWake(None, kind, now, None)]
    rows = Task.objects.filter(id__in=task_ids).values_list(
        "id", "project", "key", "column", "column__key", "column__workflow", "cleared", "pr_state",
        _has_children("pk"),
    )  # fmt: skip
    return [PendingWake(None, kind, now, WakeTask(*row)) for row in rows]


def worth_a_plan(wakes: Sequence[PendingWake], selections: SelectionCache) -> bool:
    """False only if every wake lifted a stop from a task that still has no reason to move."""
    tasks = [wake.task for wake in wakes if wake.task and wake.kind in _DROPPABLE]
    if len(tasks) < len(wakes):
        return True
    if any(_waits_for_a_wake(task, selections) for task in tasks):
        return True  # whichever workflow it should follow, so the plan's scan is the only one
    selections.prime(tasks)
    return any(_may_move(task, selections) for task in tasks)


def clear_wakes(wakes: Sequence[PendingWake], selections: SelectionCache) -> str:
    """Delete the wakes that the tick read, and no others. Returns them in words, for its record."""
    described = wakes[:_MAX_DESCRIBED]
    lines = [_describe(wake, selections) for wake in described]
    if len(wakes) > len(described):
        lines.append(f"{len(wakes) - len(described)} more")
    for some in batches([wake.id for wake in wakes if wake.id]):
        Wake.objects.filter(id__in=some).delete()
    return ", ".join(lines)


def _waits_for_a_wake(task: WakeTask, selections: SelectionCache) -> bool:
    if task.column_id is None:
        return False
    workflow, column = selections.locate(task.project_id, task.column_id)
    return column.key in workflow.parked.wake


def _may_move(task: WakeTask, selections: SelectionCache) -> bool:
    return (
        task.column in resolve_parked_columns(task, selections).wake
        or task.workflow_id != resolve_workflow(task, selections).workflow.id
        or bool(task.cleared or task.has_children)
        or task.pr_state == "merged"
    )


def _describe(wake: PendingWake, selections: SelectionCache) -> str:
    task = wake.task
    if task is None:
        return wake.kind
    if task.column_id is None:
        return f"a task {wake.kind}"
    _, column = selections.locate(task.project_id, task.column_id)
    if column.terminal:
        return f"{task.key} {wake.kind} (finished)"
    if column.parking:
        return f"{task.key} {wake.kind} (parked)"
    return f"{task.key} {wake.kind}"
