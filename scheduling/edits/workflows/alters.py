"""What saving or deleting a workflow writes, done to a snapshot in memory, for the preview."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from django.utils import timezone

from scheduling.edits.previewing import Alter
from scheduling.edits.workflows import overrides, relocating, relocations
from scheduling.edits.workflows.handover import carried_steps
from scheduling.edits.workflows.relocating import Route
from scheduling.planner.state import Snapshot, TaskState
from scheduling.tasks.admission import check_on
from workflows.definition import WorkflowSpec
from workflows.models import Task


def saving(old: WorkflowSpec | None, new: WorkflowSpec, destinations: Mapping[str, str]) -> Alter:
    """`new` and its columns have ids: those of `old`, or negative ones."""
    routes = relocating.after_edit(old, new, destinations) if old else []
    returning = overrides.returning_limits(old, new)
    newly_timed = {c.id for c in new.columns if c.timed} & _untimed(old)
    now = timezone.now()

    def alter(snapshot: Snapshot) -> Snapshot:
        limits = {**returning.get(snapshot.project_id, {}), **snapshot.config.column_limits}
        saved = replace(
            snapshot,
            tasks=_with_times(snapshot, newly_timed),
            workflows={**snapshot.workflows, new.id: new},
            config=replace(snapshot.config, column_limits=limits),
        )
        return _relocated(saved, routes, now)

    return alter


def deleting(deleted: Sequence[WorkflowSpec], successor: WorkflowSpec) -> Alter:
    gone = {workflow.id: workflow for workflow in deleted}
    routes = [route for old in deleted for route in relocating.after_deletion(old, successor)]
    now = timezone.now()

    def alter(snapshot: Snapshot) -> Snapshot:
        config = snapshot.config
        if config.default_workflow_id in gone:
            config = replace(config, default_workflow_id=successor.id)
        selections = dict(snapshot.selections)
        for task_id, selection in snapshot.selections.items():
            if selection and selection.workflow_id in gone:
                steps = carried_steps(gone[selection.workflow_id], selection.step_ids, successor)
                selections[task_id] = selection._replace(workflow_id=successor.id, step_ids=steps)
        workflows = {pk: workflow for pk, workflow in snapshot.workflows.items() if pk not in gone}
        workflows[successor.id] = successor
        handed = replace(snapshot, config=config, selections=selections, workflows=workflows)
        return _relocated(handed, routes, now)

    return alter


def _untimed(workflow: WorkflowSpec | None) -> set[int]:
    if workflow is None:
        return set()
    return {column.id for column in workflow.columns if not column.timed}


def _with_times(snapshot: Snapshot, column_ids: set[int]) -> Sequence[TaskState]:
    """A snapshot knows when a task came only if its column was timed before the edit."""
    if not column_ids:
        return snapshot.tasks
    standing = Task.objects.filter(project=snapshot.project_id, column__in=column_ids)
    came = dict(standing.values_list("id", "entered_at"))
    return [task._replace(entered_at=came.get(task.id, task.entered_at)) for task in snapshot.tasks]


def _relocated(snapshot: Snapshot, routes: Sequence[Route], now: datetime) -> Snapshot:
    """With the tasks where the routes put them, or raise Conflict if that passes a limit."""
    route_from = {route.origin.id: route for route in routes}
    columns = {c.id: c for workflow in snapshot.workflows.values() for c in workflow.columns}
    arrivals = relocations.Arrivals()
    tasks = []
    for task in snapshot.tasks:
        if task.bound_for_id is not None and task.bound_for_id not in columns:
            task = task._replace(bound_for_id=None)
        route = route_from.get(task.column_id)
        if route:
            selection = snapshot.selections[task.id]
            task = task._replace(**relocations.changes(route, task, selection, now))
        if route and route.moves:
            task = task._replace(leased_until=None)
            arrivals.add(task.id, route)
        tasks.append(task)
    if arrivals.had_slot:
        unfinished = [task for task in tasks if not columns[task.column_id].terminal]
        check_on(replace(snapshot, tasks=unfinished), arrivals.had_slot, arrivals.had_files)
    return replace(snapshot, tasks=tasks)
