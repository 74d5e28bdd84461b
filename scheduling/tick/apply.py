"""Writes a plan to the database, in bulk. The caller holds the project's lock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import F

from scheduling import history
from scheduling.history import Entry, Stamp
from scheduling.models import Event, Lease
from scheduling.planner import transitions
from scheduling.planner.plan import Plan
from scheduling.planner.state import TaskState
from scheduling.planner.warnings import TaskWarning
from workflows.lookup import batches
from workflows.models import Task, TaskWorkflowSelection

ACTOR = "tick"
LEASE_RAN_OUT = "the agent's lease ran out"
NOW_AWAITING = {"awaiting_approval": ("no", "yes")}


def apply_plan(plan: Plan, warnings: Sequence[TaskWarning]) -> None:
    """Tasks that change in the same way share one UPDATE."""
    snapshot, rank = plan.board.snapshot, plan.board.rank
    expired = set(plan.expired)
    alike = defaultdict(list)
    revoked = []
    for task_id, after in plan.changed.items():
        before = snapshot.tasks[rank[task_id]]
        fields = zip(TaskState._fields, before, after, strict=True)
        changes = {name: new for name, old, new in fields if new != old}
        changes.pop("leased_until", None)  # which is the lease's field, not the task's
        if before.finished:  # reopened behind Tickboard's back
            changes |= transitions.people.uncancel()
        if task_id in expired:
            changes |= transitions.agents.note_error(LEASE_RAN_OUT)
        elif before.leased_until and not after.leased_until:
            revoked.append(task_id)
        alike[tuple(changes.items())].append(task_id)
    for shared, task_ids in alike.items():
        update_tasks(task_ids, **dict(shared))
    end_leases(plan.expired, Lease.Outcome.EXPIRED)
    end_leases(revoked)
    entries = list(_history(plan, warnings))
    stamps = {entry.task_id: _stamp(plan, entry.task_id) for entry in entries}
    history.record(entries, actor=ACTOR, at=plan.board.now, stamps=stamps)


def _stamp(plan: Plan, task_id: int) -> Stamp:
    board = plan.board
    if task_id in plan.changed:
        task = plan.changed[task_id]
        version = task.version + 1
    else:
        task = board.tasks[task_id]
        version = task.version
    workflow = board.places[task.column_id].workflow
    selection = board.snapshot.selections[task_id]
    return Stamp.of(version, workflow, selection, at_work=task.leased_until is not None)


def _history(plan: Plan, warnings: Sequence[TaskWarning]) -> Iterator[Entry]:
    for task_id in plan.expired:
        yield Entry(task_id, Event.Kind.FAILED, LEASE_RAN_OUT)
    for task, origin, target, why in plan.moves:
        yield Entry(task.id, Event.Kind.MOVED, why.value, origin, target)
    board = plan.board
    for task in plan.changed.values():
        if task.approval_asked and not board.snapshot.tasks[board.rank[task.id]].approval_asked:
            owed = board.obligations(task, board.places[task.column_id]).owed
            yield Entry(task.id, Event.Kind.EDITED, f"needs approval: {owed}", values=NOW_AWAITING)
    for warning in warnings:
        yield Entry(warning.task_id, Event.Kind.WARNING, warning.text, topic=warning.kind)


def update_tasks(task_ids: Sequence[int], **fields: Any) -> None:
    """Set the fields, and raise each task's version."""
    for some in batches(task_ids):
        Task.objects.filter(id__in=some).update(**fields, version=F("version") + 1)
    if "finished" in fields:
        mark_selections_finished(task_ids, fields["finished"])


def mark_selections_finished(task_ids: Sequence[int], finished: bool) -> None:
    for some in batches(task_ids):
        TaskWorkflowSelection.objects.filter(task__in=some).update(finished=finished)


def end_leases(task_ids: Sequence[int], outcome: Lease.Outcome = Lease.Outcome.REVOKED) -> None:
    for some in batches(task_ids):
        Lease.objects.filter(task__in=some, outcome=Lease.Outcome.LIVE).update(outcome=outcome)
