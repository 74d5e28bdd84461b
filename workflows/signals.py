"""How this app announces changes. It does not know who listens."""

from collections.abc import Callable
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save
from django.dispatch import Signal

from workflows import models

# Something changed that may change a plan. Arguments: `project_ids` (None: every project) and
# perhaps `deleted` (the id of a deleted task).
changed = Signal()

# A workflow's edit moved or finished tasks. A receiver may raise Refused.
# Arguments: `relocations` (a list of workflows.relocating.Relocation) and `actor`.
relocated = Signal()

_PROJECT_OF: dict[type[Model], Callable[[Any], int | None]] = {
    models.Task: lambda task: task.project_id,
    models.TaskWorkflowSelection: lambda selection: selection.project_id,
    models.ProjectConfig: lambda config: config.project_id,
    models.ColumnLimit: lambda limit: limit.config_id,
    models.Column: lambda column: None,
    models.Step: lambda step: None,
}


def announce_model_writes() -> None:
    """Announce `save()` and `delete()` too, for programs that use the models directly."""
    for model in _PROJECT_OF:
        post_save.connect(_saved, sender=model)
        post_delete.connect(_deleted, sender=model)


def _saved(sender: type[Model], instance: Model, raw: bool, **_: Any) -> None:
    if not raw:
        _announce(sender, _PROJECT_OF[sender](instance))


def _deleted(sender: type[Model], instance: Model, origin: Model | QuerySet[Any], **_: Any) -> None:
    """Announce a deletion once per project, however many rows it takes with it."""
    if sender is not (origin.model if isinstance(origin, QuerySet) else type(origin)):
        return
    seen: set[int | None] = vars(origin).setdefault("_announced", set())
    project_id = _PROJECT_OF[sender](instance)
    if project_id not in seen:
        seen.add(project_id)
        _announce(sender, project_id, instance.pk if sender is models.Task else None)


def _announce(sender: type[Model], project_id: int | None, deleted: int | None = None) -> None:
    changed.send(sender, project_ids=None if project_id is None else [project_id], deleted=deleted)
