"""Loads one project's open work, in a number of queries that does not depend on its size."""

from collections.abc import Mapping
from typing import Any

from django.db.models import FilteredRelation, Q, QuerySet

from scheduling.models import Lease
from scheduling.planner.state import Snapshot, TaskState
from workflows.definition import WorkflowSpec
from workflows.models import Dependency, Task
from workflows.selection import SelectionCache


def load_snapshot(project_id: int, selections: SelectionCache) -> Snapshot:
    """Read the project's unfinished tasks, and prime `selections` with theirs."""
    workflows = selections.workflows()
    columns = open_column_ids(workflows)
    tasks = states(Task.objects.filter(project_id=project_id, column__in=columns))
    selected = selections.open_selections(project_id, [t.id for t in tasks if not t.shelved])
    selected |= selections.selections([t.id for t in tasks if t.shelved])
    links = Dependency.objects.filter(task__project_id=project_id, task__column__in=columns)
    dependencies = list(links.values_list("task", "depends_on")) if tasks else []
    return Snapshot(selections.config(project_id), workflows, tasks, selected, dependencies)


def open_column_ids(workflows: Mapping[int, WorkflowSpec]) -> list[int]:
    return [c.id for workflow in workflows.values() for c in workflow.columns if not c.terminal]


def states(
    tasks: QuerySet[Task], part: slice = slice(None), *, unleased: bool = False
) -> list[TaskState]:
    """These tasks, or a part of them, as the planner sees them and in release order."""
    live = FilteredRelation("leases", condition=Q(leases__outcome=Lease.Outcome.LIVE))
    rows: Any = tasks.annotate(live=live).order_by(*Task.RELEASE_ORDER)
    rows = rows.filter(live__id=None) if unleased else rows
    rows = rows.values_list(*TaskState._fields[:-1], "live__expires_at")
    return list(map(TaskState._make, rows[part]))
