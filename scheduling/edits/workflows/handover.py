"""What a deleted workflow's successor takes over: its tasks, selections and projects."""

from collections.abc import Collection

from django.db.models import F

from scheduling.edits.differences import Difference
from scheduling.edits.workflows import relocating
from workflows.definition import WorkflowSpec
from workflows.models import Change, ProjectConfig, Task, TaskWorkflowSelection
from workflows.titles import titles


def hand_over(
    workflows: Collection[WorkflowSpec], successor: WorkflowSpec, *, actor: str
) -> list[relocating.Relocation]:
    routes = [route for old in workflows for route in relocating.after_deletion(old, successor)]
    for old in workflows:
        _reselect(old, successor)
        _replace_default(old, successor, actor)
    return relocating.relocate(routes)


def carried_steps(old: WorkflowSpec, step_ids: object, new: WorkflowSpec) -> list[str] | None:
    """A choice of optional steps stands for those that both workflows have. None: the defaults."""
    if not isinstance(step_ids, list):
        return None
    shared = {step.key for step in old.steps if step.optional}
    optional = [step for step in new.steps if step.optional]
    if shared.isdisjoint(step.key for step in optional):
        return None
    return [step.key for step in optional if step.is_on(step_ids if step.key in shared else None)]


def _replace_default(old: WorkflowSpec, successor: WorkflowSpec, actor: str) -> None:
    """Each new version of a config has its change, from which a stale form tells what it missed."""
    configs = ProjectConfig.objects.filter(default_workflow=old.id)
    names = titles([old, successor])
    Change.objects.bulk_create(
        Change(
            subject=Change.Subject.CONFIG,
            project_id=project_id,
            actor=actor,
            summary=f"default workflow to {names[successor.id]}, as {names[old.id]} was deleted",
            values=[Difference("default workflow", names[old.id], names[successor.id])],
        )
        for project_id in configs.values_list("project", flat=True)
    )
    configs.update(default_workflow=successor.id, version=F("version") + 1)


def _reselect(old: WorkflowSpec, successor: WorkflowSpec) -> None:
    selections = TaskWorkflowSelection.objects.filter(workflow=old.id)
    unfinished = selections.filter(shelved=False).values("task")
    Task.objects.filter(pk__in=unfinished).update(version=F("version") + 1)
    handed = {"workflow": successor.id, "rule": F("rule"), "site_rule": F("site_rule")}
    chosen = selections.filter(step_ids__isnull=False).values_list("step_ids", flat=True)
    for step_ids in list(chosen.distinct()):
        carried = carried_steps(old, step_ids, successor)
        selections.filter(step_ids=step_ids).update(**handed, step_ids=carried)
    selections.update(**handed, step_ids=None)
