"""Pausing, approving, clearing and the like: edits that leave a task where it stands."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from scheduling.models import Event, Wake
from scheduling.waking import wake
from scheduling.writes import end_leases, update_tasks
from workflows import limits
from workflows.exceptions import Conflict
from workflows.locks import locked_project
from workflows.lookup import batches, find_tasks
from workflows.models import Project
from workflows.traits import Release

# Resuming a task also gives it a fresh set of tries.
RESUMED: dict[str, Any] = {"paused": False, "failures": 0, "retry_at": None}


def pause(project: Project, keys: Sequence[str], *, actor: str) -> int:
    """Each of these functions returns how many tasks it changed."""
    with locked_project(project.pk):
        ids = _set(project, keys, Q(paused=False), Wake.Kind.EDITED, "paused", actor, paused=True)
        end_leases(ids)
    return len(ids)


def resume(project: Project, keys: Sequence[str], *, actor: str) -> int:
    """Unpause, or retry at once after failures."""
    stopped = Q(paused=True) | Q(retry_at__isnull=False)
    return len(_set(project, keys, stopped, Wake.Kind.UNPAUSED, "resumed", actor, **RESUMED))


def approve(project: Project, keys: Sequence[str], *, actor: str) -> int:
    waiting, kind = Q(awaiting_approval=True), Wake.Kind.APPROVED
    return len(_set(project, keys, waiting, kind, "approved", actor, awaiting_approval=False))


def end_planning(project: Project, keys: Sequence[str], *, actor: str) -> int:
    with locked_project(project.pk):
        kind = Wake.Kind.PLANNED
        ids = _set(project, keys, Q(planning=True), kind, "planning ended", actor, planning=False)
        end_leases(ids)
    return len(ids)


def clear(project: Project, keys: Sequence[str], *, actor: str, text: str = "cleared") -> int:
    """Make tasks ready to leave their columns. The tick moves them when there is room."""
    uncleared = Q(cleared=False, shelved=False)
    return len(_set(project, keys, uncleared, Wake.Kind.EDITED, text, actor, cleared=True))


def receive_event(project: Project, key: str, name: str, *, actor: str) -> None:
    """Clear a task that stands in an `external-event` hold."""
    limits.check_text("the event's name", name, limits.NAME)
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        if task.column.spec().release is not Release.EVENT:
            raise Conflict(f'{key} is in "{task.column.key}", which waits for no external event')
        clear(project, [key], actor=actor, text=f'cleared by the event "{name}"')


def _set(
    project: Project,
    keys: Sequence[str],
    applies: Q,
    kind: Wake.Kind,
    text: str,
    actor: str,
    **fields: Any,
) -> list[int]:
    with locked_project(project.pk):
        tasks = project.tasks.filter(applies).values_list("id", flat=True)
        ids = [task_id for some in batches(keys) for task_id in tasks.filter(key__in=some)]
        if ids:
            update_tasks(ids, **fields)
            Event.objects.bulk_create(
                Event(task_id=task_id, kind=Event.Kind.EDITED, actor=actor, text=text)
                for task_id in ids
            )
            wake(project, kind, ids)
    return ids
