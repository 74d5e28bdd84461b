"""How this app announces changes. It does not know who listens."""

from collections.abc import Callable
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save
from django.dispatch import Signal

from workflows import models
from workflows.usage import projects_using

# Something changed that may change a plan. Arguments: `project_ids` and perhaps
# `deleted` (the id of a deleted task).
changed = Signal()


# The id of each row's project, or for a part of a workflow, of the workflow.
_OWNER_OF: dict[type[Model], Callable[[Any], int]] = {
    models.Task: lambda task: task.project_id,
    models.TaskWorkflowSelection: lambda selection: selection.project_id,
    models.ProjectConfig: lambda config: config.project_id,
    models.ColumnLimit: lambda limit: limit.config_id,
    models.Column: lambda column: column.workflow_id,
    models.Step: lambda step: step.workflow_id,
}


def announce_model_writes() -> None:
    """Announce `save()` and `delete()` too, for programs that use the models directly."""
    for model in _OWNER_OF:
        post_save.connect(_saved, sender=model)
        post_delete.connect(_deleted, sender=model)


def _saved(sender: type[Model], instance: Model, raw: bool, **_: Any) -> None:
    if not raw:
        _announce(sender, _OWNER_OF[sender](instance))


def _deleted(sender: type[Model], instance: Model, origin: Model | QuerySet[Any], **_: Any) -> None:
    """Announce a deletion once per owner, however many rows it takes with it."""
    if sender is not (origin.model if isinstance(origin, QuerySet) else type(origin)):
        return
    seen: set[int] = vars(origin).setdefault("_announced", set())
    owner_id = _OWNER_OF[sender](instance)
    if owner_id not in seen:
        seen.add(owner_id)
        _announce(sender, owner_id, instance.pk if sender is models.Task else None)


def _announce(sender: type[Model], owner_id: int, deleted: int | None = None) -> None:
    project_ids = [owner_id]
    if sender in (models.Column, models.Step):
        project_ids = projects_using([owner_id])
    changed.send(sender, project_ids=project_ids, deleted=deleted)
