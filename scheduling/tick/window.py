"""The window: the part of a project that a wake looks at, however long its queues are.

It holds every task outside the queues, the head of each queue, and the tasks that are cleared,
leased or named by a wake. It holds the epics with no child left to wait for, and the ancestors of
all of these. One stand-in takes the place of the rest of each queue, and the plan
stops where a stand-in would move. So a window's moves are the first moves of the full plan.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models.expressions import RawSQL

from scheduling.models import SchedulerState, Wake
from scheduling.planner import queues
from scheduling.planner.plan import Plan, make_plan
from scheduling.planner.state import QueueTail, Snapshot, TaskState
from scheduling.tick import downtime
from scheduling.tick.snapshot import build_snapshot, load_snapshot, open_column_ids, read_states
from scheduling.tick.wakes import PendingWake
from workflows.definition import WorkflowSpec
from workflows.prepared import as_sql
from workflows.selection import SelectionCache

HEAD = 64
MAX_NAMED = 1_000  # past these two, a window would save little
MAX_QUEUES = 100

# A wake makes the next tick plan in full, unless it names a task and its kind is vouched for here.
# Each of these lets its own task go, and frees nothing for any other.
_FREES_NOTHING = {
    Wake.Kind.UNPAUSED, Wake.Kind.PLANNED, Wake.Kind.APPROVED, Wake.Kind.ADDED, Wake.Kind.CLEARED,
}  # fmt: skip
# These may free other tasks too, but give none of them another workflow.
_RESELECTS_NO_OTHER = {
    *_FREES_NOTHING, Wake.Kind.MOVED, Wake.Kind.DELETED, Wake.Kind.AGENT_LOST, Wake.Kind.EDITED,
}  # fmt: skip

# Plain SQL, since on SQLite the ORM cannot put a LIMIT inside a UNION. Each part has its index;
# `+ 0` keeps the database from preferring one that begins with the project.
_TASKS = "SELECT id FROM workflows_task WHERE"
_HEAD = (
    "SELECT id FROM (" + _TASKS + " project_id = {project:d} AND column_id = {column:d} "
    "ORDER BY priority, created_at, id LIMIT {size:d}) AS head"
)
_OUTSIDE_QUEUES = _TASKS + " project_id = {project:d} AND column_id IN ({columns})"
_NAMED = _TASKS + " id IN ({ids}) AND project_id + 0 = {project:d}"
_ALWAYS = (
    _TASKS + " project_id = {project:d} AND cleared",
    "SELECT task_id FROM scheduling_lease WHERE outcome = 'live' AND task_id IS NOT NULL "
    "AND project_id + 0 = {project:d}",
    "SELECT task_id FROM scheduling_wake WHERE project_id = {project:d}",
    _TASKS + " project_id = {project:d} AND epic AND NOT finished AND NOT EXISTS (SELECT 1 FROM "
    "workflows_task child WHERE child.parent_id = workflows_task.id AND NOT child.finished)",
    # A full review holds back a stand-in, but not a task that has started.
    _TASKS + " NOT finished AND started AND project_id = (SELECT project_id FROM "
    "workflows_projectconfig WHERE project_id = {project:d} AND max_in_review IS NOT NULL)",
)
_WITH_ANCESTORS = (
    "WITH RECURSIVE family (id) AS (SELECT id FROM workflows_task WHERE id IN ({ids}) UNION "
    "SELECT parent_id FROM workflows_task JOIN family USING (id) WHERE parent_id IS NOT NULL) "
    "SELECT id FROM family"
)
_STATE_AND_WAKES = (
    "SELECT state.id, queue_tail, alarm_at, kind, task_id, "
    "EXISTS (SELECT 1 FROM workflows_task WHERE parent_id = task_id) AS has_children "
    "FROM scheduling_schedulerstate AS state "
    "LEFT JOIN scheduling_wake USING (project_id) WHERE project_id = %s"
)


def load_window(
    project_id: int, selections: SelectionCache, named: Collection[int] = (), *, lock: bool = False
) -> Snapshot:
    """The project's window, with the `named` tasks. With short queues, it is the whole project."""
    workflows = selections.workflows_of(project_id)
    queue_ids = queues.column_ids(workflows)
    if len(named) > MAX_NAMED or len(queue_ids) > MAX_QUEUES:
        return load_snapshot(project_id, selections, lock=lock)
    members = _members(project_id, workflows, queue_ids, named)
    open_ids = set(open_column_ids(workflows))
    tasks = _with_ancestors(read_states(members, workflows), workflows)
    tasks = [task for task in tasks if task.column_id in open_ids]
    tasks = downtime.recheck_leases(tasks, lock=lock)
    cuts = queues.cuts(tasks, queue_ids, HEAD)
    snapshot = build_snapshot(project_id, tasks, selections, whole=not cuts)
    return queues.with_stand_ins(snapshot, cuts)


def _with_ancestors(
    tasks: list[TaskState], workflows: Mapping[int, WorkflowSpec]
) -> list[TaskState]:
    parents = {task.parent_id for task in tasks if task.parent_id}
    if not parents or parents <= (ids := {task.id for task in tasks}):
        return tasks
    # All are read again, to have them in release order.
    return read_states(RawSQL(_WITH_ANCESTORS.format(ids=as_sql(ids)), ()), workflows)


def plan_for_wakes(
    scheduler_state: SchedulerState,
    wakes: Sequence[PendingWake],
    selections: SelectionCache,
    now: datetime,
) -> Plan:
    """From as little of the project as will answer these wakes. The caller holds the lock."""
    assert scheduler_state.project_id is not None
    edits = [(wake.kind, bool(wake.task and not wake.task.has_children)) for wake in wakes]
    queue_tail = _queue_tail_since(scheduler_state.queue_tail, scheduler_state.alarm_at, edits, now)
    if queue_tail is not QueueTail.REHOMING:
        unstored = [wake.task.id for wake in wakes if wake.task and wake.id is None]
        window = load_window(scheduler_state.project_id, selections, unstored, lock=True)
        window = replace(window, queue_tail=queue_tail)
        plan = make_plan(window, now)
        # Unstored wakes are answered inside a request, which should stay short.
        if unstored or not _only_holds_back(window, plan, now):
            return plan
    return make_plan(load_snapshot(scheduler_state.project_id, selections, lock=True), now)


def _only_holds_back(window: Snapshot, plan: Plan, now: datetime) -> bool:
    """Whether a task is ready, but the window cannot let it pass those that it leaves out.

    The full plan then surely moves something, so a full pass would only plan it twice.
    """
    if plan.complete or plan.moves or window.queue_tail is not QueueTail.UNKNOWN:
        return False
    return bool(make_plan(replace(window, queue_tail=QueueTail.STUCK), now).moves)


def read_queue_tail(project_id: int, now: datetime) -> QueueTail:
    """What the next tick will assume of the queue tail, for a reader. One query."""
    rows: list[Any] = list(SchedulerState.objects.raw(_STATE_AND_WAKES, [project_id]))
    if not rows:
        return QueueTail.UNKNOWN
    edits = [(row.kind, bool(row.task_id and not row.has_children)) for row in rows if row.kind]
    return _queue_tail_since(rows[0].queue_tail, rows[0].alarm_at, edits, now)


def _queue_tail_since(
    known: str, alarm_at: datetime | None, edits: Sequence[tuple[str, bool]], now: datetime
) -> QueueTail:
    """What still holds of what the last tick knew.

    Each edit is its kind, and whether it names a task that is no parent.
    """
    kinds = {kind if names_a_task else None for kind, names_a_task in edits}
    alarm_rang = alarm_at is not None and alarm_at <= now
    if (
        known in (QueueTail.STUCK, QueueTail.RESERVING)
        and kinds <= _FREES_NOTHING
        and not alarm_rang
    ):
        return QueueTail(known)
    if known != QueueTail.REHOMING and kinds <= _RESELECTS_NO_OTHER:
        return QueueTail.UNKNOWN
    return QueueTail.REHOMING


def _members(
    project_id: int,
    workflows: Mapping[int, WorkflowSpec],
    queue_ids: Collection[int],
    named: Collection[int],
) -> RawSQL:
    parts = [part.format(project=project_id) for part in _ALWAYS]
    # One more than the head, to learn whether there is a rest.
    parts += [_HEAD.format(project=project_id, column=pk, size=HEAD + 1) for pk in queue_ids]
    others = [pk for pk in open_column_ids(workflows) if pk not in queue_ids]
    if others:
        parts.append(_OUTSIDE_QUEUES.format(project=project_id, columns=as_sql(others)))
    if named:
        parts.append(_NAMED.format(project=project_id, ids=as_sql(named)))
    members = " UNION ALL ".join(parts)
    if connection.vendor == "postgresql":  # or it would scan a table of up to some 20,000 tasks
        members = f"SELECT unnest(ARRAY({members}))"
    return RawSQL(members, ())
