"""Where tasks go when the workflow that they stand in is edited or deleted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Count
from django.utils import timezone

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event
from scheduling.planner import transitions
from scheduling.planner.moves import home_in
from scheduling.planner.state import Snapshot, TaskState
from scheduling.tasks.admission import check_on
from scheduling.texts import counted, task_named
from scheduling.tick.apply import end_leases, update_tasks
from scheduling.tick.window import load_window
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid, naming
from workflows.models import Task
from workflows.records import HAS_CODE, Selection, steps_chosen
from workflows.selection import SelectionCache

_READ = ("id", "key", "column_id", "entered_at", "left_inbox")
_FLAGS = ("planning", "planned", "started", "cleared")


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

    def of(self, task: TaskState) -> "Route":
        """Into another workflow, a task that nobody has cleared enters by the inbox."""
        if self.new.id == self.old.id or self.origin.active:
            return self
        if self.origin == self.old.start:
            task = task._replace(**transitions.columns.remember_inbox(task, self.origin))
        return replace(self, target=home_in(self.new, task, self.origin))


@dataclass
class Arrivals:
    """The tasks of one project that an edit moves, and what each held before."""

    had_slot: dict[int, bool] = field(default_factory=dict)
    had_files: set[int] = field(default_factory=set)

    def add(self, task_id: int, route: Route) -> None:
        self.had_slot[task_id] = route.old.takes_slot(route.origin)
        if route.origin.active:
            self.had_files.add(task_id)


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
    finishing = [route.origin.id for route in routes if route.target.terminal]
    if task := Task.objects.filter(column__in=finishing, code_state__in=HAS_CODE).first():
        raise Conflict(
            f'"{task.column.name}" cannot become terminal: that would finish '
            f"{task_named(task.key)}, whose "
            "code is not merged; let it finish or cancel it first"
        )
    for column, count in displaced_columns(old, new).items():
        if column.key not in destinations:
            raise Conflict(
                f'column "{column.key}" holds {counted(count, "task")}; say where they go'
            )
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


def relocated(snapshot: Snapshot, routes: Sequence[Route]) -> Snapshot:
    """What `relocate` and `admit` do, in memory."""
    route_from = {route.origin.id: route for route in routes}
    columns = {c.id: c for workflow in snapshot.workflows.values() for c in workflow.columns}
    arrivals, now, tasks = Arrivals(), timezone.now(), []
    for task in snapshot.tasks:
        if task.bound_for_id is not None and task.bound_for_id not in columns:
            task = task._replace(**transitions.columns.leave_queue())
        if task.column_id in route_from:
            route = route_from[task.column_id].of(task)
            task = task._replace(**_changes(route, task, snapshot.selections[task.id], now))
            if route.moves:
                task = task._replace(leased_until=None)
                arrivals.add(task.id, route)
        tasks.append(task)
    if arrivals.had_slot:
        unfinished = [task for task in tasks if not columns[task.column_id].terminal]
        _check(replace(snapshot, tasks=unfinished), arrivals)
    return replace(snapshot, tasks=tasks)


def relocate(routes: Sequence[Route], *, actor: str) -> dict[int, Arrivals]:
    """Put the tasks in their columns. Returns the arrivals by project, for `admit`."""
    route_from = {route.origin.id: route for route in routes if not route.origin.terminal}
    rows: list[Any] = list(
        Task.objects.filter(column__in=route_from).values("project", *_READ, *_FLAGS)
    )
    # Finished tasks go first: the column that they leave may be about to take unfinished ones.
    for route in routes:
        if route.origin.terminal:
            Task.objects.filter(column=route.origin.id).update(column=route.target.id)
    selections = SelectionCache().selections([row["id"] for row in rows])
    arrivals: dict[int, Arrivals] = defaultdict(Arrivals)
    alike, moves, now = defaultdict(list), [], timezone.now()
    for row in rows:
        project_id, task = row.pop("project"), TaskState(**row)
        route = route_from[task.column_id].of(task)
        alike[tuple(_changes(route, task, selections[task.id], now).items())].append(task.id)
        if route.moves:
            arrivals[project_id].add(task.id, route)
            moves.append(
                Entry(task.id, Event.Kind.MOVED, "workflow edited", route.origin, route.target)
            )
    for fields, task_ids in alike.items():
        if fields:
            update_tasks(task_ids, **dict(fields))
    end_leases([move.task_id for move in moves])
    history.record(moves, actor=actor, at=now)
    return arrivals


def admit(arrivals: Mapping[int, Arrivals]) -> None:
    """Raise Conflict if the tasks that have arrived pass a limit."""
    for project_id, arrived in arrivals.items():
        _check(load_window(project_id, SelectionCache()), arrived)


def _check(snapshot: Snapshot, arrivals: Arrivals) -> None:
    with naming(f'project "{snapshot.project_key}"'):
        check_on(snapshot, arrivals.had_slot, arrivals.had_files)


def _changes(
    route: Route, task: TaskState, selection: Selection | None, now: datetime
) -> dict[str, Any]:
    """The fields that change on a task. One that moves also loses its agent."""
    if not route.moves:
        if route.target.active and not task.started:
            return transitions.columns.start()
        return {}
    plans = route.new.plans_in(route.target, steps_chosen(selection, route.new.id))
    return transitions.columns.relocate(task, route.origin, route.target, now, plans=plans)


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
