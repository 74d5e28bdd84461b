"""Who uses a workflow: projects, rules and tasks."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Count, Exists, F, OuterRef, Q

from workflows.models import (
    Column,
    ColumnLimit,
    KeptOverride,
    Project,
    ProjectConfig,
    PromptOverride,
    Rule,
    Task,
    TaskWorkflowSelection,
)


@dataclass(frozen=True)
class Usage:
    projects: int  # that have it as their default, in a rule of their own, or for an open task
    rules: int
    open_tasks: int  # that stand in it, or have selected it and are yet to arrive


def usage(workflow_ids: Collection[int], among: Collection[int] | None = None) -> dict[int, Usage]:
    """By workflow, in a fixed number of queries. `among` are the only projects that count."""

    def counts(project_id: int | None) -> bool:
        return among is None or project_id is None or project_id in among

    projects: dict[int, set[int | None]] = defaultdict(set)
    tasks: Counter[int] = Counter()
    for workflow_id, project_id, count in _open_tasks(workflow_ids):
        if counts(project_id):
            projects[workflow_id].add(project_id)
            tasks[workflow_id] += count
    rules = list(Rule.objects.filter(workflow__in=workflow_ids).values_list("workflow", "project"))
    configs = ProjectConfig.objects.filter(default_workflow__in=workflow_ids)
    for workflow_id, project in [*rules, *configs.values_list("default_workflow", "project")]:
        if counts(project):
            projects[workflow_id].add(project)
    naming = Counter(workflow_id for workflow_id, project in rules if counts(project))
    return {pk: Usage(len(projects[pk] - {None}), naming[pk], tasks[pk]) for pk in workflow_ids}


def _open_tasks(workflow_ids: Collection[int]) -> list[tuple[int, int, int]]:
    """Each a workflow's id, a project's, and a number of tasks."""
    columns = Column.objects.filter(workflow__in=workflow_ids)
    owners = {column.pk: column.workflow_id for column in columns if not column.spec().terminal}
    standing = Task.objects.filter(column__in=owners).values_list("column", "project")
    arriving = TaskWorkflowSelection.objects.filter(workflow__in=workflow_ids, finished=False)
    arriving = arriving.exclude(task__column__workflow=F("workflow"))
    return [
        *((owners[column], project, n) for column, project, n in standing.annotate(n=Count("*"))),
        *arriving.values_list("workflow", "project").annotate(n=Count("*")),
    ]


def projects_using(workflow_ids: Collection[int]) -> list[int]:
    """The projects that have these workflows as a default, in a selection, or under a task."""
    return list(Project.objects.filter(_using(workflow_ids)).values_list("id", flat=True))


def projects_affected(workflow_ids: Collection[int]) -> set[int]:
    """Those that use the workflows, override them, or may be given a task in one by a rule."""
    if not workflow_ids:
        return set()
    rules = Rule.objects.filter(workflow__in=workflow_ids)
    limits = ColumnLimit.objects.filter(column__workflow__in=workflow_ids)
    prompts = PromptOverride.objects.filter(step__workflow__in=workflow_ids)
    kept = KeptOverride.objects.filter(workflow__in=workflow_ids)
    its_rules = rules.filter(Q(project=OuterRef("pk")) | Q(project=None))
    affected = Q(_using(workflow_ids)) | Q(Exists(its_rules))
    for overrides in (limits, prompts, kept):
        affected |= Q(pk__in=overrides.values("config"))
    return set(Project.objects.filter(affected).values_list("id", flat=True))


def rules_naming(workflow_ids: Collection[int]) -> list[str]:
    """In words, as `"bugs" of Shop`."""
    rules = Rule.objects.filter(workflow__in=workflow_ids).select_related("project")
    return [f'"{rule.name}" of {rule.project or "the site"}' for rule in rules]


def _using(workflow_ids: Collection[int]) -> Q:
    columns = list(Column.objects.filter(workflow__in=workflow_ids).values_list("id", flat=True))
    standing = Task.objects.filter(project=OuterRef("pk"), column__in=columns)
    selecting = TaskWorkflowSelection.objects.filter(workflow__in=workflow_ids).values("project")
    return Q(config__default_workflow__in=workflow_ids) | Exists(standing) | Q(pk__in=selecting)
