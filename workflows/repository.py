"""Every database read that resolution needs. Each method is one query, and counts itself."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from threading import Lock
from typing import Any

from django.db.models import BooleanField, FilteredRelation, Q, QuerySet, Subquery, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import NotFound
from workflows.models import ProjectConfig, SiteConfig, Step, TaskWorkflowSelection, Workflow
from workflows.prepared import Prepared, as_sql
from workflows.records import Config, Selection

# The workflows that a project's tasks stand in, its default, and those of its rules. The recursion
# steps through the index `task_in_line` from one occupied column to the next, one entry for each.
_IN_USE = """
    WITH RECURSIVE occupied(id) AS (
        SELECT CAST(0 AS BIGINT)
        UNION ALL
        SELECT (
            SELECT column_id FROM workflows_task
            WHERE project_id = {project} AND column_id > occupied.id
            ORDER BY column_id, priority, created_at LIMIT 1
        ) FROM occupied WHERE occupied.id IS NOT NULL
    )
    SELECT (SELECT workflow_id FROM workflows_column WHERE id = occupied.id) FROM occupied
    UNION ALL SELECT default_workflow_id FROM workflows_projectconfig WHERE project_id = {project}
    UNION ALL
    SELECT workflow_id FROM workflows_rule WHERE project_id = {project} OR project_id IS NULL
"""
_HAS_RULES = """
    EXISTS (
        SELECT 1 FROM workflows_rule
        WHERE project_id = workflows_projectconfig.project_id OR project_id IS NULL
    )
"""
_SELECTION = ("task", "workflow", Cast("step_ids", TextField()), "rule", "site_rule")


def among(ids: Collection[int]) -> RawSQL:
    """Any number of ids, for an `__in` filter."""
    return RawSQL(as_sql(ids), ())


class WorkflowRepository:
    """Reads are counted before they run, so one that fails is counted too."""

    def __init__(self) -> None:
        self.selection_reads = 0  # tasks whose selection was fetched, found or not
        self.selection_queries = 0
        self.config_reads = 0
        self._counting = Lock()

    def selections(self, task_ids: Collection[int]) -> dict[int, Selection | None]:
        """The selections of any tasks, at the cost of one index probe each."""
        self._count_selection_read(task_ids)
        return _by_task(task_ids, _selections(tasks=task_ids))

    def open_selections(
        self, project_id: int, task_ids: Collection[int], *, skip: Collection[int] = ()
    ) -> dict[int, Selection | None]:
        """The selections of a project's unfinished tasks, in one index scan however many."""
        self._count_selection_read(task_ids)
        return _by_task(task_ids, _open_selections(project=project_id, skip=skip))

    def config(self, project_id: int) -> Config:
        if found := self.configs([project_id]):
            return found[project_id]
        raise NotFound(f"project {project_id} has no config; save it once in the admin")

    def configs(self, project_ids: Collection[int]) -> dict[int, Config]:
        """Of those that have one."""
        self._count_config_read()
        found, limits = {}, defaultdict[int, dict[int, int]](dict)
        for pk, default, slots, paused, *others, column, limit in _configs(projects=project_ids):
            found[pk] = Config(default, slots, paused, limits[pk], *others)
            if column is not None:
                limits[pk][column] = limit
        return found

    def prompts(self, project_id: int, workflow_id: int) -> dict[str, str]:
        """The prompt of each of a workflow's steps, with the project's overrides applied."""
        self._count_config_read()
        return {
            key: override if override and override.strip() else prompt
            for key, prompt, override in _prompts(project=project_id, workflow=workflow_id)
        }

    def workflows(self) -> dict[int, WorkflowSpec]:
        """Every workflow, without the prompts, which are large and which no tick needs."""
        return _workflows(_with_columns_and_steps(Workflow.objects.all()))

    def workflows_of(self, project_id: int) -> dict[int, WorkflowSpec]:
        in_use = RawSQL(_IN_USE.format(project=as_sql(project_id)), ())
        return _workflows(_some_workflows(ids=in_use))

    def workflows_by_id(self, ids: Collection[int]) -> dict[int, WorkflowSpec]:
        return _workflows(_some_workflows(ids=ids))

    def _count_selection_read(self, task_ids: Collection[int]) -> None:
        with self._counting:
            self.selection_reads += len(task_ids)
            self.selection_queries += 1

    def _count_config_read(self) -> None:
        with self._counting:
            self.config_reads += 1


@Prepared
def _selections(tasks: RawSQL) -> QuerySet[Any, Any]:
    return TaskWorkflowSelection.objects.filter(task__in=tasks).values_list(*_SELECTION)


@Prepared
def _open_selections(project: Any, skip: RawSQL) -> QuerySet[Any, Any]:
    rows = TaskWorkflowSelection.objects.filter(project=project, finished=False)
    return rows.exclude(task__in=skip).values_list(*_SELECTION)


@Prepared
def _configs(projects: RawSQL) -> QuerySet[Any, Any]:
    return ProjectConfig.objects.filter(project__in=projects).values_list(
        "project", "default_workflow", "max_concurrent", "paused", "project__key",
        RawSQL(_HAS_RULES, (), BooleanField()),
        "budget", Subquery(SiteConfig.objects.values("budget")), "max_task_cost",
        "max_in_review", "urgent_slots", "repository", "unknown_costs",
        "team__name", "team__team_config__budget",
        "column_limits__column", "column_limits__limit",
    )  # fmt: skip


@Prepared
def _prompts(project: Any, workflow: Any) -> QuerySet[Any, Any]:
    ours = FilteredRelation("overrides", condition=Q(overrides__config=project))
    steps = Step.objects.filter(workflow_id=workflow).annotate(ours=ours)
    return steps.values_list("key", "prompt", "ours__text")


@Prepared
def _some_workflows(ids: RawSQL) -> QuerySet[Any, Any]:
    return _with_columns_and_steps(Workflow.objects.filter(id__in=ids))


def _with_columns_and_steps(workflows: QuerySet[Workflow]) -> QuerySet[Any, Any]:
    return workflows.order_by(
        "id", "columns__position", "columns__id", "columns__steps__position"
    ).values_list(
        "id", "key", "name", "version",
        "columns__key", "columns__name", "columns__traits", "columns__id",
        "columns__steps__key", "columns__steps__name",
        "columns__steps__optional", "columns__steps__default_on", "columns__steps__action",
        "columns__steps__needs",
    )  # fmt: skip


def _by_task(task_ids: Collection[int], rows: Iterable[Any]) -> dict[int, Selection | None]:
    found: dict[int, Selection | None] = dict.fromkeys(task_ids)
    selection = cache(_selection)  # most tasks have one of a few
    for task_id, workflow_id, step_ids, rule, site_rule in rows:
        if task_id in found:
            read = _selection if step_ids else selection  # a list is never shared
            found[task_id] = read(workflow_id, step_ids, rule, site_rule)
    return found


def _selection(workflow_id: int, step_ids: str | None, rule: str, site_rule: bool) -> Selection:
    return Selection(workflow_id, json.loads(step_ids) if step_ids else None, rule, site_rule)


def _workflows(rows: Iterable[Any]) -> dict[int, WorkflowSpec]:
    grouped: dict[int, list[Any]] = {}
    for row in rows:
        grouped.setdefault(row[0], []).append(row)
    return {pk: _workflow(its_rows) for pk, its_rows in grouped.items()}


def _workflow(rows: list[Any]) -> WorkflowSpec:
    """Fold one workflow's rows of the join of workflows, columns and steps."""
    columns: dict[int, ColumnSpec] = {}
    steps = []
    for row in rows:
        key, name, traits, column_id, step, *rest_of_step = row[4:]
        if column_id is not None and column_id not in columns:
            columns[column_id] = ColumnSpec(key, name, traits, column_id)
        if step is not None:
            steps.append(StepSpec(step, key, "", *rest_of_step))
    pk, key, name, revision = rows[0][:4]
    return WorkflowSpec(key, name, tuple(columns.values()), tuple(steps), id=pk, revision=revision)
