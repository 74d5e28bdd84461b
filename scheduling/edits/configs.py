"""Creating a project, changing its config, and deleting it."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field

from django.db import transaction

from scheduling.edits.differences import Difference
from scheduling.edits.settings import (
    Done,
    limit_changes,
    prompt_changes,
    write_limits,
    write_prompts,
)
from scheduling.edits.workflows import starters
from scheduling.models import Event, Lease
from scheduling.tasks.selections import mark_undone
from workflows import limits
from workflows.exceptions import Conflict, Invalid, Stale
from workflows.locks import locked_project
from workflows.lookup import find_workflow
from workflows.models import (
    Change,
    Dependency,
    Project,
    ProjectConfig,
    Task,
    TaskWorkflowSelection,
    Workflow,
)
from workflows.selection import SelectionCache
from workflows.titles import titles
from workflows.validation import check_key

MAX_SEND_BACKS = 1_000
_LABELS = {
    "max_concurrent": "max concurrent",
    "max_send_backs": "max send-backs",
    "repository": "repository",
}
_REPOSITORY = re.compile(r"(?:https://[^/\s]+/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class ConfigEdit:
    """A field that is None, and a column or step that is not listed, is left as it is."""

    name: str | None = None
    default_workflow: str | None = None  # a key or a name
    max_concurrent: int | None = None
    paused: bool | None = None
    column_limits: Mapping[int, int | None] = field(default_factory=dict)  # None resets
    prompts: Mapping[int, str] = field(default_factory=dict)  # by step id; blank resets
    max_send_backs: int | None = None
    repository: str | None = None  # empty: any
    forget_kept: bool = False  # drops the overrides whose step or column has gone


@transaction.atomic
def save_project(key: str, edit: ConfigEdit, *, actor: str) -> Project:
    """Create the project if there is none with this key, then apply the edit."""
    project, _ = Project.objects.get_or_create(key=check_key("the project's key", key))
    configure(project, edit, actor=actor)
    return Project.objects.select_related("config").get(pk=project.pk)


def configure(
    project: Project, edit: ConfigEdit, *, actor: str, version: int | None = None
) -> Change | None:
    """Apply the edit, provided that the config is still at `version`, if one is given."""
    with locked_project(project.pk) as project:
        config = ProjectConfig.objects.filter(project=project).first()
        created = config is None
        config = config or ProjectConfig(project=project, default_workflow=_first_default())
        check_version(project, config, version)
        old_default = config.default_workflow_id
        done = list(_changes(project, config, edit))
        if not done and not created:
            return None
        if edit.name is not None:
            project.save(update_fields=["name"])
        config.version += 1
        config.save()  # which wakes the project
        write_limits(config.pk, edit.column_limits)
        write_prompts(config.pk, edit.prompts)
        if edit.forget_kept:
            config.kept_overrides.all().delete()
        phrases = [each.phrase for each in done]
        undo = None
        if created:
            phrases.insert(0, "created")
        elif old_default != config.default_workflow_id:
            undo = [old_default, config.default_workflow_id]
        return Change.objects.create(
            subject=Change.Subject.CONFIG,
            project=project,
            actor=actor,
            summary="; ".join(phrases),
            values=[each.difference for each in done],
            undo=undo,
        )


def config_differences(config: ProjectConfig, edit: ConfigEdit) -> list[Difference]:
    """What `configure` would change, or raise Refused. It writes nothing and takes no lock."""
    return [done.difference for done in _changes(copy(config.project), copy(config), edit)]


def check_version(project: Project, config: ProjectConfig, version: int | None) -> None:
    if version is not None and version != config.version:
        raise Stale(f'somebody else changed the config of "{project}" after you opened it')


def undo_default_workflow(change: Change, *, actor: str) -> None:
    """Restore the default workflow that a change of config replaced. The rest of it stands."""
    if change.subject != Change.Subject.CONFIG or not change.undo or not change.project:
        raise Invalid("this change did not replace a default workflow")
    old, new = change.undo
    with locked_project(change.project.pk) as project:
        mark_undone(change)
        if project.config.default_workflow_id != new:
            raise Conflict("the default workflow has been changed again since; it is left alone")
        if not (workflow := Workflow.objects.filter(pk=old).first()):
            raise Conflict("the earlier default workflow has been deleted")
        configure(project, ConfigEdit(default_workflow=workflow.key), actor=actor)


def _first_default() -> Workflow:
    workflows = Workflow.objects.order_by("id")
    if workflow := workflows.filter(key=starters.DEFAULT.key).first() or workflows.first():
        return workflow
    raise Conflict("there is no workflow yet; import one, or run `tickboard migrate`")


def _changes(project: Project, config: ProjectConfig, edit: ConfigEdit) -> Iterator[Done]:
    """Check the edit, and set its fields on the two objects without saving them."""
    if edit.name not in (None, project.name):
        name = limits.check_text("the project's name", edit.name, limits.NAME)
        yield Done(f'named it "{name}"', Difference("name", project.name, name))
        project.name = name
    if edit.default_workflow is not None:
        yield from _set_default(config, edit.default_workflow)
    if edit.max_concurrent is not None:
        slots = limits.check_count("max concurrent", edit.max_concurrent)
        yield from _set(config, "max_concurrent", slots)
    if edit.max_send_backs is not None:
        yield from _set(config, "max_send_backs", _check_send_backs(edit.max_send_backs))
    if edit.repository is not None:
        yield from _set(config, "repository", _check_repository(edit.repository))
    if edit.paused is not None and edit.paused != config.paused:
        before, config.paused = config.state, edit.paused
        yield Done(
            "paused" if edit.paused else "resumed", Difference("state", before, config.state)
        )
    yield from limit_changes(config.pk, edit.column_limits)
    yield from prompt_changes(config.pk, edit.prompts)
    if edit.forget_kept:
        for kept in config.kept_overrides.all():
            yield Done(f"forgot {kept}", Difference(str(kept), str(kept.limit or kept.text), ""))


def _set_default(config: ProjectConfig, name: str) -> Iterator[Done]:
    workflows = list(SelectionCache().workflows().values())
    old, new = config.default_workflow_id, find_workflow(workflows, name).id
    if new != old:
        config.default_workflow_id = new
        names = titles(workflows)
        difference = Difference("default workflow", names[old], names[new])
        yield Done(f"default workflow to {names[new]}", difference)


def _set(config: ProjectConfig, name: str, new: int | str) -> Iterator[Done]:
    old = getattr(config, name)
    if new != old:
        setattr(config, name, new)
        what = _LABELS[name]
        phrase = f"{what} from {old or 'any'} to {new or 'any'}"
        yield Done(phrase, Difference(what, str(old), str(new)))


def _check_send_backs(number: object) -> int:
    if type(number) is not int or not 1 <= number <= MAX_SEND_BACKS:
        raise Invalid(
            f"max send-backs must be a whole number from 1 to {MAX_SEND_BACKS:,}, not {number!r}"
        )
    return number


def _check_repository(text: str) -> str:
    """As owner/name, which is also taken from the repository's address."""
    text = limits.check_text("the repository", text, limits.NAME).strip()
    if not text:
        return ""
    match = _REPOSITORY.fullmatch(text)
    if not match:
        raise Invalid(f'the repository must be written as owner/name, not "{text}"')
    return match[1]


def delete_project(project: Project) -> None:
    """Delete the project and all that it has, without reading its tasks into memory."""
    with locked_project(project.pk) as project:
        Lease.objects.filter(project=project).delete()
        Event.objects.filter(task__project=project).delete()
        Dependency.objects.filter(task__project=project).delete()
        Dependency.objects.filter(depends_on__project=project).delete()
        # `delete()` would load every row of these two, to announce it to a project that is going.
        for model in (TaskWorkflowSelection, Task):
            rows = model.objects.filter(project=project)
            rows._raw_delete(rows.db)
        project.delete()
