"""Where tasks go when the workflow that they stand in is edited or deleted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Count

from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid
from workflows.models import Task


@dataclass(frozen=True)
class Route:
    """What an edit makes of one column's tasks. They may stay, in a column of another kind."""

    old: WorkflowSpec
    origin: ColumnSpec
    new: WorkflowSpec
    target: ColumnSpec

    @property
    def moves(self) -> bool:
        """Tasks move, or finish where they stand."""
        return self.origin.id != self.target.id or self.target.terminal != self.origin.terminal


@dataclass(frozen=True)
class Relocation:
    route: Route
    task_ids: list[int]  # of those that were unfinished


def displaced_columns(old: WorkflowSpec, new: WorkflowSpec) -> dict[ColumnSpec, int]:
    """The occupied columns that `new` removes or stops being terminal, with their task counts."""
    kept = {column.key: column for column in new.columns}
    lost = [column for column in old.columns if _is_lost(column, kept.get(column.key))]
    occupied = Task.objects.filter(column__in=[c.id for c in lost]).values_list("column")
    counts = dict(occupied.annotate(Count("id")))
    return {column: counts[column.id] for column in lost if column.id in counts}


def after_edit(
    old: WorkflowSpec, new: WorkflowSpec, destinations: Mapping[str, str]
) -> list[Route]:
    """`new` has its columns' ids. `destinations` maps each displaced column's key to another."""
    kept = {column.key: column for column in new.columns}
    routes = [
        Route(old, column, new, kept[column.key])
        for column in old.columns
        if not _is_lost(column, kept.get(column.key)) and column.kind is not kept[column.key].kind
    ]
    for column, count in displaced_columns(old, new).items():
        if column.key not in destinations:
            raise Conflict(f'column "{column.key}" holds {count} task(s); say where they go')
        routes.append(_between_alike(old, column, new, new.column(destinations[column.key])))
    return routes


def after_deletion(old: WorkflowSpec, successor: WorkflowSpec) -> list[Route]:
    if successor.fault:
        raise Invalid(successor.fault)
    return [
        _between_alike(old, column, successor, successor.home_for(column))
        for column in old.columns
        if Task.objects.filter(column=column.id).exists()
    ]


def relocate(routes: Sequence[Route]) -> list[Relocation]:
    """Put the tasks in their columns. Whoever hears `signals.relocated` sees to the rest."""
    relocations = [
        Relocation(
            route, list(Task.objects.filter(column=route.origin.id).values_list("id", flat=True))
        )
        for route in routes
        if not route.origin.terminal
    ]
    # Finished tasks go first: the column that they leave may be about to take unfinished ones.
    for route in sorted(routes, key=lambda route: not route.origin.terminal):
        if route.origin.id != route.target.id:
            Task.objects.filter(column=route.origin.id).update(column=route.target.id)
    return relocations


def _is_lost(column: ColumnSpec, same: ColumnSpec | None) -> bool:
    return same is None or (column.terminal and not same.terminal)


def _between_alike(
    old: WorkflowSpec, origin: ColumnSpec, new: WorkflowSpec, target: ColumnSpec
) -> Route:
    if origin.terminal and not target.terminal:
        raise Invalid(
            f'the tasks in "{origin.name}" are finished and must stay so, '
            f'but "{target.name}" is not terminal'
        )
    if target.terminal and not origin.terminal:
        raise Invalid(
            f'the tasks in "{origin.name}" are unfinished and must stay so, '
            f'but "{target.name}" is terminal'
        )
    return Route(old, origin, new, target)
