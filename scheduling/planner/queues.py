"""Queues, and the stand-ins that let a plan be made from their heads alone.

A stand-in is a task with no stop, no dependency and no files, placed just behind a queue's head.
If any task further back could move, the stand-in could, and sooner.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from scheduling.planner.state import Snapshot, TaskState
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec, locate
from workflows.records import Selection
from workflows.traits import Release


def is_queue(column: ColumnSpec) -> bool:
    """Whether the column's uncleared tasks hold nothing, and leave in order or not at all."""
    if column.active or column.terminal:
        return False
    return column.release not in (Release.TIMER, Release.DEPENDENCY)


def column_ids(workflows: Mapping[int, WorkflowSpec]) -> set[int]:
    return {c.id for workflow in workflows.values() for c in workflow.columns if is_queue(c)}


def cuts(tasks: Sequence[TaskState], queue_ids: Collection[int], head: int) -> set[int]:
    """For each queue that is longer than `head`, the first task behind its head."""
    seen: Counter[int] = Counter()
    found = set()
    for task in tasks:
        seen[task.column_id] += 1
        if seen[task.column_id] == head + 1 and task.column_id in queue_ids:
            found.add(task.id)
    return found


def with_stand_ins(snapshot: Snapshot, cuts: Collection[int]) -> Snapshot:
    """Put a stand-in behind each of these tasks, for the rest of its queue."""
    tasks, selections = [], dict(snapshot.selections)
    stand_ins = set()
    for task in snapshot.tasks:
        tasks.append(task)
        if task.id in cuts:
            stand_in = TaskState(
                -task.column_id, "", task.column_id, None, planned=True, priority=task.priority
            )
            workflow, _ = locate(snapshot.workflows, task.column_id)
            selections[stand_in.id] = Selection(workflow.id, None)
            tasks.append(stand_in)
            stand_ins.add(stand_in.id)
    return replace(snapshot, tasks=tasks, selections=selections, stand_ins=stand_ins)
