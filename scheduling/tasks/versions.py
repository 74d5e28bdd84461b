"""An action applies to the task that its author saw, or not at all."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

from django.utils import timezone

from scheduling.models import Event
from scheduling.texts import task_named
from workflows.exceptions import Stale
from workflows.locks import locked_project
from workflows.lookup import find_tasks
from workflows.models import Column, Project, Task

Versions = Mapping[str, int] | None  # by task key, the version that the author saw

MAX_TOLD_EVENTS = 8
MAX_TOLD_TASKS = 3


def check_versions(tasks: Iterable[Task], versions: Versions) -> None:
    """Raise Stale if a task has changed since its author saw it. The caller holds the lock."""
    if not versions:
        return
    stale = [task for task in tasks if versions.get(task.key, task.version) != task.version]
    if not stale:
        return
    told = [what_happened(task, versions[task.key]) for task in stale[:MAX_TOLD_TASKS]]
    if len(stale) > MAX_TOLD_TASKS:
        told.append(f"So have {len(stale) - MAX_TOLD_TASKS:,} more.")
    raise Stale(" ".join([*told, "Nothing was changed."]))


def act_once(
    project: Project, key: str, version: int | None, request: str, action: Callable[[], object]
) -> None:
    """Run the action if the task is still at `version`; with no version, simply run it.

    `request` says who asks for what. If that very request made the task's latest change, its
    answer was lost on the way: the repeat succeeds, and does nothing.
    """
    if version is None:
        action()
        return
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        if task.last_request == _digest(request, version, task.version):
            return
        check_versions([task], {task.key: version})
        action()
        task.refresh_from_db(fields=["version"])
        if task.version != version:
            digest = _digest(request, version, task.version)
            Task.objects.filter(pk=task.pk).update(last_request=digest)


def _digest(request: str, seen: int, resulting: int) -> str:
    return hashlib.sha256(f"{seen} {resulting} {request}".encode(errors="replace")).hexdigest()


def what_happened(task: Task, seen: int) -> str:
    since = task.events.filter(version__gt=seen).exclude(kind=Event.Kind.WARNING)
    latest = list(since.defer("values").order_by("-id")[: MAX_TOLD_EVENTS + 1])
    if not latest:
        return f"{task_named(task.key)} has changed since you saw it."
    columns = Column.objects.filter(workflow__key__in={event.workflow for event in latest})
    names = dict(columns.values_list("key", "name"))
    lines = [_in_words(event, names) for event in reversed(latest[:MAX_TOLD_EVENTS])]
    if len(latest) > MAX_TOLD_EVENTS:
        lines.insert(0, "...")
    return f"{task_named(task.key)} has changed since you saw it: {'; '.join(lines)}."


def _in_words(event: Event, column_names: Mapping[str, str]) -> str:
    here = column_names.get(event.column, event.column)
    there = column_names.get(event.target, event.target)
    deeds: dict[str, str] = {
        Event.Kind.MOVED: f"moved from {here} to {there}",
        Event.Kind.SELECTED: f"switched to {event.text}",
        Event.Kind.CLAIMED: f"claimed in {here}",
        Event.Kind.OUTPUT: f"finished in {here}",
        Event.Kind.NOTE: f"sent back from {here}",
        Event.Kind.FAILED: f"failed in {here}",
        Event.Kind.QUESTION: "a question asked",
        Event.Kind.ANSWER: "its question answered",
    }
    deed = deeds.get(event.kind, event.text[:100])
    return f"{deed} ({event.actor}, {timezone.localtime(event.at):%b %d %H:%M})"
