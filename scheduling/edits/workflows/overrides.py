"""Projects' overrides outlive their step or column: they are set aside, and brought back."""

from django.db.models import Q, QuerySet

from scheduling.edits.base import Override
from workflows.definition import WorkflowSpec
from workflows.models import ColumnLimit, KeptOverride, PromptOverride, Workflow


def leaving(old: WorkflowSpec, new: WorkflowSpec | None) -> list[Override]:
    """The overrides that `new`, or with None a deletion, leaves nothing to apply to."""
    limits, prompts = _without_a_part(old.id, new)
    found = [
        Override(project, f"the limit of “{name}” ({limit})")
        for project, name, limit in limits.values_list(
            "config__project__key", "column__name", "limit"
        )
    ]
    for project, name, key in prompts.values_list(
        "config__project__key", "step__name", "step__key"
    ):
        found.append(Override(project, f"the prompt of “{name or key}”"))
    return sorted(found)


def returning(old: WorkflowSpec | None, new: WorkflowSpec) -> list[Override]:
    """The overrides that were set aside, and that `new` has a place for again."""
    kept = _kept_for(old, new)
    steps = {step.key: step.name or step.key for step in new.steps}
    found = []
    for project, key, limit in _with_a_part(kept, new).values_list(
        "config__project__key", "key", "limit"
    ):
        if limit is None:
            found.append(Override(project, f"the prompt of “{steps[key]}”"))
        else:
            found.append(Override(project, f"the limit of “{new.column(key).name}” ({limit})"))
    return sorted(found)


def returning_limits(old: WorkflowSpec | None, new: WorkflowSpec) -> dict[int, dict[int, int]]:
    """The limits among them, by the ids of their project and their column in `new`."""
    found: dict[int, dict[int, int]] = {}
    for row in _with_a_part(_kept_for(old, new), new).defer("text"):
        if row.limit is not None:
            found.setdefault(row.config_id, {})[new.column(row.key).id] = row.limit
    return found


def set_aside(workflow: Workflow, new: WorkflowSpec | None) -> None:
    """Call it before the steps and columns that `new` lacks are deleted."""
    limits, prompts = _without_a_part(workflow.pk, new)
    kept = [
        KeptOverride(workflow=workflow, config_id=config, key=key, limit=limit)
        for config, key, limit in limits.values_list("config", "column__key", "limit")
    ]
    for config, key, text in prompts.values_list("config", "step__key", "text"):
        kept.append(KeptOverride(workflow=workflow, config_id=config, key=key, text=text))
    KeptOverride.objects.bulk_create(kept)
    limits.delete()


def bring_back(workflow: Workflow, new: WorkflowSpec) -> None:
    """Call it once the steps and columns of `new` are stored."""
    kept = _with_a_part(workflow.keptoverrides.all(), new)
    if not kept:
        return
    columns = dict(workflow.columns.values_list("key", "id"))
    steps = dict(workflow.steps.values_list("key", "id"))
    limits, prompts = [], []
    for row in kept:
        if row.limit is None:
            prompts.append(
                PromptOverride(config_id=row.config_id, step_id=steps[row.key], text=row.text)
            )
        else:
            limits.append(
                ColumnLimit(config_id=row.config_id, column_id=columns[row.key], limit=row.limit)
            )
    ColumnLimit.objects.bulk_create(limits, ignore_conflicts=True)
    PromptOverride.objects.bulk_create(prompts, ignore_conflicts=True)
    kept.delete()


def _kept_for(old: WorkflowSpec | None, new: WorkflowSpec) -> QuerySet[KeptOverride]:
    if old:
        return KeptOverride.objects.filter(workflow=old.id)
    return KeptOverride.objects.filter(workflow=None, deleted_key=new.key)


def _without_a_part(
    workflow_id: int, new: WorkflowSpec | None
) -> tuple[QuerySet[ColumnLimit], QuerySet[PromptOverride]]:
    limits = ColumnLimit.objects.filter(column__workflow=workflow_id)
    prompts = PromptOverride.objects.filter(step__workflow=workflow_id).exclude(text="")
    if new:
        limits = limits.exclude(column__key__in=_limited_columns(new))
        prompts = prompts.exclude(step__key__in=[step.key for step in new.steps])
    return limits, prompts


def _with_a_part(kept: QuerySet[KeptOverride], new: WorkflowSpec) -> QuerySet[KeptOverride]:
    of_a_step = Q(limit=None, key__in=[step.key for step in new.steps])
    of_a_column = Q(limit__isnull=False, key__in=_limited_columns(new))
    return kept.filter(of_a_step | of_a_column)


def _limited_columns(workflow: WorkflowSpec) -> list[str]:
    """Only a working or review column can have a limit."""
    return [column.key for column in workflow.columns if column.active]
