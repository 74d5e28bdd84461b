"""Loads one project's open work, in a number of queries that does not depend on its size."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.db.models.expressions import RawSQL

from scheduling.budgets import AllSpending, Spending, whose_budget_is_spent
from scheduling.planner.state import Outsider, Snapshot, TaskState
from scheduling.tick import downtime, families
from scheduling.tick.rows import as_states, state_rows
from workflows.definition import WorkflowSpec
from workflows.models import Dependency, ProjectConfig, Rule, Task
from workflows.prepared import Ids, Prepared
from workflows.records import Config, Selection
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache

Link = tuple[int, int]  # a task, and an unfinished one that it depends on

GROUP_PROJECTS, GROUP_TASKS = 100, 1_000  # the most that are loaded, or locked, together


def load_snapshot(project_id: int, selections: SelectionCache, *, lock: bool = False) -> Snapshot:
    """Read the project's unfinished tasks, and prime `selections` with theirs.

    `lock` is for a tick that will write: no heartbeat can then renew a lease that it ends.
    """
    workflows = selections.workflows_of(project_id)
    rows = _in_columns(
        project=project_id, columns=open_column_ids(workflows), timed=_timed_ids(workflows)
    )
    tasks = downtime.recheck_leases(as_states(rows), lock=lock)
    return build_snapshot(project_id, tasks, selections, whole=True)


def build_snapshot(
    project_id: int, tasks: list[TaskState], selections: SelectionCache, *, whole: bool
) -> Snapshot:
    """Read what a plan needs besides these tasks. `whole`: they are all that are unfinished."""
    workflows = selections.workflows_of(project_id)
    if whole:
        selected = _open_selections(project_id, tasks, selections)
    else:
        selected = selections.selections([task.id for task in tasks])
    config = selections.config(project_id)
    dependencies = _dependencies(project_id, tasks, workflows, whole=whole)
    rules = []
    if config.has_rules:
        rules = Rule.objects.tried_in(project_id).specs()
    workflows = _with_destinations(project_id, tasks, selected, selections)
    return _snapshot(
        project_id, config, workflows, tasks, selected, dependencies, rules, selections, Spending()
    )


def project_groups(
    projects: QuerySet[ProjectConfig], columns: Collection[int]
) -> Iterator[list[int]]:
    """The ids of these projects, in their order, in groups for `load_snapshots`.

    `columns` are the open ones. A large project is a group by itself.
    """
    tasks = Task.objects.filter(project__in=projects.values("project"), column__in=columns)
    sizes = dict(tasks.order_by().values_list("project").annotate(Count("column")))
    group: list[int] = []
    for pk in list(projects.values_list("project", flat=True)):
        size = sum(sizes.get(each, 0) for each in (*group, pk))
        if group and (len(group) == GROUP_PROJECTS or size > GROUP_TASKS):
            yield group
            group = []
        group.append(pk)
    if group:
        yield group


def load_snapshots(project_ids: Collection[int]) -> Iterator[Snapshot]:
    """Several projects in the queries of one, each with all of the site's workflows."""
    selections = SelectionCache()
    workflows, configs = selections.workflows(), selections.repository.configs(project_ids)
    rows = list(
        _in_projects(
            projects=configs, columns=open_column_ids(workflows), timed=_timed_ids(workflows)
        )
    )
    owners = {row[0]: row[-1] for row in rows}
    states = downtime.recheck_leases(as_states(rows))
    tasks, links = defaultdict(list), defaultdict(list)
    for task in states:
        tasks[owners[task.id]].append(task)
    for link in _dependencies(0, states, workflows, whole=False):
        links[owners[link[0]]].append(link)
    selected = selections.selections(owners)
    lists = Rule.objects.filter(Q(project__in=project_ids) | Q(project=None)).by_project()
    spending = AllSpending()
    for pk in filter(configs.__contains__, project_ids):
        rules = [*lists.get(configs[pk].project_key, ()), *lists.get(None, ())]
        its_own = {task.id: selected[task.id] for task in tasks[pk]}
        yield _snapshot(
            pk, configs[pk], workflows, tasks[pk], its_own, links[pk], rules, selections, spending
        )


def _snapshot(
    project_id: int,
    config: Config,
    workflows: Mapping[int, WorkflowSpec],
    tasks: list[TaskState],
    selected: Mapping[int, Selection | None],
    dependencies: list[Link],
    rules: list[RuleSpec],
    selections: SelectionCache,
    spending: Spending,
) -> Snapshot:
    epics = [task.id for task in tasks if task.epic]
    children, with_a_done_child = families.children_of(epics, _terminal_ids(workflows))
    left_out = {other for _, other in (*dependencies, *children) if other not in selected}
    parents = {task.parent_id for task in tasks if task.parent_id}
    left_out.update(parents.difference(selected))
    return Snapshot(
        config=config,
        workflows=workflows,
        tasks=tasks,
        selections=selected,
        dependencies=dependencies,
        outsiders=_outsiders(project_id, left_out, selections),
        project_id=project_id,
        project_key=config.project_key,
        rules=rules,
        children=children,
        with_a_done_child=with_a_done_child,
        spent_budget=whose_budget_is_spent(config, spending=spending),
    )


def read_states(task_ids: Ids, workflows: Mapping[int, WorkflowSpec]) -> list[TaskState]:
    """These tasks as the planner sees them, in release order."""
    return as_states(_by_id(ids=task_ids, timed=_timed_ids(workflows)))


def open_column_ids(workflows: Mapping[int, WorkflowSpec]) -> list[int]:
    return [c.id for workflow in workflows.values() for c in workflow.columns if not c.terminal]


def _open_selections(
    project_id: int, tasks: Sequence[TaskState], selections: SelectionCache
) -> dict[int, Selection | None]:
    """One scan finds them all, but for those of reopened tasks, which may still be finished."""
    others = [task.id for task in tasks if not task.once_finished]
    found = selections.open_selections(project_id, others)
    if len(others) < len(tasks):
        found |= selections.selections([task.id for task in tasks if task.once_finished])
    return found


def _dependencies(
    project_id: int,
    tasks: Sequence[TaskState],
    workflows: Mapping[int, WorkflowSpec],
    *,
    whole: bool,
) -> list[Link]:
    if not tasks:
        return []
    terminal = _terminal_ids(workflows)
    if whole:
        columns = open_column_ids(workflows)
        return sorted(_links_in_columns(project=project_id, columns=columns, terminal=terminal))
    return sorted(_links_of(ids=[task.id for task in tasks], terminal=terminal))


def _outsiders(
    project_id: int, task_ids: Collection[int], selections: SelectionCache
) -> dict[int, Outsider]:
    if not task_ids:
        return {}
    outsiders = {}
    for row in _whereabouts(ids=task_ids):
        pk, key, column_id, cancelled, parent_id, its_project_id, its_project = row
        _, column = selections.locate(its_project_id, column_id)
        if column.terminal and not cancelled:
            continue
        if its_project_id == project_id:
            outsiders[pk] = Outsider(key, column, parent_id)
        else:
            outsiders[pk] = Outsider(f"{its_project}/{key}", column, None, its_project_id)
    return outsiders


def _with_destinations(
    project_id: int,
    tasks: Sequence[TaskState],
    selected: Mapping[int, Selection | None],
    selections: SelectionCache,
) -> dict[int, WorkflowSpec]:
    """The project's workflows, and any that a task is to go to but none stands in yet."""
    wanted = {selection.workflow_id for selection in selected.values() if selection}
    for column_id in {task.bound_for_id for task in tasks if task.bound_for_id}:
        wanted.add(selections.locate(project_id, column_id)[0].id)
    return {**selections.workflows_of(project_id), **selections.workflows_by_id(wanted)}


def _terminal_ids(workflows: Mapping[int, WorkflowSpec]) -> list[int]:
    return [c.id for workflow in workflows.values() for c in workflow.columns if c.terminal]


def _timed_ids(workflows: Mapping[int, WorkflowSpec]) -> list[int]:
    return [c.id for workflow in workflows.values() for c in workflow.columns if c.timed]


@Prepared
def _in_columns(project: Any, columns: RawSQL, timed: RawSQL) -> QuerySet[Any, Any]:
    return state_rows(Task.objects.filter(project=project, column__in=columns), timed)


@Prepared
def _in_projects(projects: RawSQL, columns: RawSQL, timed: RawSQL) -> QuerySet[Any, Any]:
    return state_rows(
        Task.objects.filter(project__in=projects, column__in=columns), timed, "project"
    )


@Prepared
def _by_id(ids: RawSQL, timed: RawSQL) -> QuerySet[Any, Any]:
    return state_rows(Task.objects.filter(id__in=ids), timed)


@Prepared
def _links_in_columns(project: Any, columns: RawSQL, terminal: RawSQL) -> QuerySet[Any, Any]:
    links = Dependency.objects.filter(task__project=project, task__column__in=columns)
    return _unmet(links, terminal)


@Prepared
def _links_of(ids: RawSQL, terminal: RawSQL) -> QuerySet[Any, Any]:
    links = Dependency.objects.filter(task__in=ids)
    return _unmet(links, terminal)


def _unmet(links: QuerySet[Dependency], terminal: RawSQL) -> QuerySet[Any, Any]:
    """A cancelled task is no finished dependency."""
    unmet = links.exclude(depends_on__column__in=terminal, depends_on__cancelled_at=None)
    return unmet.values_list("task", "depends_on")


@Prepared
def _whereabouts(ids: RawSQL) -> QuerySet[Any, Any]:
    tasks = Task.objects.filter(id__in=ids)
    return tasks.values_list(
        "id", "key", "column", "cancelled_at", "parent", "project", "project__key"
    )
