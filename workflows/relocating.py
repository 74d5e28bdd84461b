"""What becomes of tasks when the workflow that they stand in is edited or deleted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.db.models import Count

from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid
from workflows.models import Task


@dataclass(frozen=True)
class Relocation:
    origin: ColumnSpec
    target: ColumnSpec
    took_slot: bool
    tasks: list[tuple[int, int]]  # of those that were unfinished: its id, and its project's


def displaced_columns(old: WorkflowSpec, new: WorkflowSpec) -> dict[ColumnSpec, int]:
    """The occupied columns that `new` removes or stops being terminal, with their task counts."""
    kept = {column.key: column for column in new.columns}
    lost = [c for c in old.columns if c.key not in kept or c.terminal > kept[c.key].terminal]
    occupied = Task.objects.filter(column__in=[c.id for c in lost]).values_list("column")
    counts = dict(occupied.annotate(Count("id")))
    return {column: counts[column.id] for column in lost if column.id in counts}


def after_edit(
    old: WorkflowSpec, new: WorkflowSpec, destinations: Mapping[str, str]
) -> Iterator[Relocation]:
    """`new` has its columns' ids. `destinations` maps each displaced column's key to another."""
    kept = {column.key: column for column in new.columns}
    for column in old.columns:
        if (same := kept.get(column.key)) and same.terminal > column.terminal:
            yield _move(old, column, new, same)
        elif same:
            _end_planning(old, column, new, same)
    # Finished tasks go first: the column that they leave may be about to take unfinished ones.
    displaced = displaced_columns(old, new)
    for column in sorted(displaced, key=lambda column: not column.terminal):
        if column.key not in destinations:
            count = displaced[column]
            raise Conflict(f'column "{column.key}" holds {count} task(s); say where they go')
        yield _move_alike(old, column, new, new.column(destinations[column.key]))


def after_deletion(old: WorkflowSpec, successor: WorkflowSpec) -> Iterator[Relocation]:
    if successor.fault:
        raise Invalid(successor.fault)
    for column in old.columns:
        if Task.objects.filter(column=column.id).exists():
            yield _move_alike(old, column, successor, successor.home_for(column))


def _move_alike(
    old: WorkflowSpec, origin: ColumnSpec, new: WorkflowSpec, target: ColumnSpec
) -> Relocation:
    if origin.terminal != target.terminal:
        state = "finished" if origin.terminal else "unfinished"
        raise Invalid(
            f'the tasks in "{origin.key}" are {state} and must stay so, '
            f'but "{target.key}" is {"" if target.terminal else "not "}terminal'
        )
    return _move(old, origin, new, target)


def _move(
    old: WorkflowSpec, origin: ColumnSpec, new: WorkflowSpec, target: ColumnSpec
) -> Relocation:
    _end_planning(old, origin, new, target)
    tasks = Task.objects.filter(column=origin.id)
    unfinished = [] if origin.terminal else list(tasks.values_list("id", "project"))
    tasks.update(column=target.id)
    return Relocation(origin, target, old.takes_slot(origin), unfinished)


def _end_planning(
    old: WorkflowSpec, origin: ColumnSpec, new: WorkflowSpec, target: ColumnSpec
) -> None:
    """No agent could end the planning of a task whose column has nothing left to plan."""
    if old.plans_in(origin, None) and not new.plans_in(target, None):
        Task.objects.filter(column=origin.id, planning=True).update(planning=False)
