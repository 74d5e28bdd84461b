"""Pausing, approving, clearing and the like: edits that leave a task where it stands.

A function that takes `keys` returns how many tasks it changed, and leaves finished ones alone.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner import transitions
from scheduling.planner.obligations import Obligations
from scheduling.planner.transitions import Fields
from scheduling.readers.obligations import obligations_of
from scheduling.tasks import approvals
from scheduling.tasks.approvals import UNKNOWN, Approver
from scheduling.tasks.values import as_text
from scheduling.texts import task_named
from scheduling.tick.apply import end_leases, update_tasks
from scheduling.tick.wakes import wake
from workflows import limits
from workflows.exceptions import Conflict
from workflows.locks import locked_project
from workflows.lookup import find_tasks
from workflows.models import Column, Project, Task
from workflows.selection import SelectionCache
from workflows.traits import Release

_RECORDED = ("paused", "awaiting_approval", "planning", "cleared", "approved")


class _Edit(NamedTuple):
    text: str  # for the history
    wake: Wake.Kind
    fields: Fields | Callable[[Obligations], Fields]  # the same for every task, or not


def pause(project: Project, keys: Sequence[str], *, actor: str) -> int:
    edit = _Edit("paused", Wake.Kind.EDITED, transitions.people.pause())
    return _apply(edit, project, keys, actor)


def resume(project: Project, keys: Sequence[str], *, actor: str) -> int:
    """Unpause, or retry at once after failures."""
    return _apply(
        _Edit("resumed", Wake.Kind.UNPAUSED, transitions.people.resume()), project, keys, actor
    )


def approve(
    project: Project, keys: Sequence[str], *, actor: str, approver: Approver = UNKNOWN
) -> int:
    fields = partial(transitions.people.approve, groups=approver.groups)
    return _apply(_Edit("approved", Wake.Kind.APPROVED, fields), project, keys, actor, approver)


def end_planning(project: Project, keys: Sequence[str], *, actor: str) -> int:
    edit = _Edit("planning ended", Wake.Kind.PLANNED, transitions.planning.stop())
    return _apply(edit, project, keys, actor)


def clear(
    project: Project, keys: Sequence[str], *, actor: str, approver: Approver = UNKNOWN
) -> int:
    """Make tasks ready to leave their columns. The tick moves them when there is room.

    For a task that is under review, this is Approve.
    """
    fields = partial(transitions.people.clear, groups=approver.groups)
    return _apply(_Edit("cleared", Wake.Kind.CLEARED, fields), project, keys, actor, approver)


def receive_event(project: Project, key: str, name: str, *, actor: str) -> None:
    """Clear a task that stands in an `external-event` hold."""
    limits.check_text("the event's name", name, limits.NAME)
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        if task.column.spec().release is not Release.EVENT:
            raise Conflict(
                f'{task_named(key)} is in "{task.column.name}", which waits for no external event'
            )
        # An event is no person, so it leaves the count of send-backs and any question alone.
        fields = transitions.columns.clear()
        edit = _Edit(f'cleared by the event "{name}"', Wake.Kind.CLEARED, fields)
        _write(edit, fields, project, [task], actor)


def answer(project: Project, key: str, note: str, *, actor: str) -> None:
    """Answer an agent's question. The task can then be claimed again, in the same column."""
    limits.check_text("the answer", note, limits.TEXT, required=True)
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        if not task.question:
            raise Conflict(f"{task_named(key)} has no open question")
        update_tasks([task.pk], **transitions.people.answer(), **transitions.people.act())
        history.record([Entry(task.pk, Event.Kind.ANSWER, note, task.column.spec())], actor=actor)
        wake(project, Wake.Kind.CLEARED, [task.pk])


def _apply(
    edit: _Edit, project: Project, keys: Sequence[str], actor: str, approver: Approver = UNKNOWN
) -> int:
    with locked_project(project.pk):
        tasks = find_tasks(project, keys)
        count = 0
        for fields, alike in _by_fields(edit, _unfinished(tasks)):
            deed = edit
            if fields.get("approved") or approver.commit:
                approvals.check_seen(alike, approver)
            if fields.get("approved"):
                approvals.record([task.pk for task in alike], actor=actor)
                deed = edit._replace(text="approved")
            count += _write(deed, fields, project, alike, actor, **transitions.people.act())
        return count


def _by_fields(edit: _Edit, tasks: list[Task]) -> list[tuple[Fields, list[Task]]]:
    """The tasks, grouped by what the edit sets on each."""
    if not callable(edit.fields):
        return [(edit.fields, tasks)]
    selections, groups = SelectionCache(), defaultdict(list)
    selections.prime(tasks)
    for task in tasks:
        fields = edit.fields(obligations_of(task, selections))
        groups[tuple(fields.items())].append(task)
    return [(dict(fields), alike) for fields, alike in groups.items()]


def _write(
    edit: _Edit, fields: Fields, project: Project, tasks: list[Task], actor: str, **also: Any
) -> int:
    """Set the fields on the tasks that do not have them yet."""
    changing = [task for task in tasks if _would_change(task, fields)]
    if not changing:
        return 0
    ids = [task.pk for task in changing]
    update_tasks(ids, **fields, **also)
    end_leases([task.pk for task in changing if _stops_its_agent(task, fields)])
    history.record((_entry(edit, fields, task) for task in changing), actor=actor)
    # A task that no longer awaits approval may have left room under `max_in_review`.
    frees_room = "awaiting_approval" in fields and any(map(_counts_by_awaiting, changing))
    wake(project, Wake.Kind.MOVED if frees_room else edit.wake, ids)
    return len(ids)


def _entry(edit: _Edit, fields: Fields, task: Task) -> Entry:
    """Records the flags that the edit turns, which tell a trial what kind of wait has ended."""
    values = {
        name: (as_text(name, getattr(task, name)), as_text(name, new))
        for name, new in fields.items()
        if name in _RECORDED and getattr(task, name) != new
    }
    return Entry(task.pk, Event.Kind.EDITED, edit.text, values=values or None)


def _unfinished(tasks: list[Task]) -> list[Task]:
    columns = Column.objects.filter(pk__in={task.column_id for task in tasks})
    terminal = {column.pk for column in columns if column.spec().terminal}
    return [task for task in tasks if task.column_id not in terminal]


def _counts_by_awaiting(task: Task) -> bool:
    return task.started and task.awaiting_approval and not task.cleared


def _would_change(task: Task, fields: Fields) -> bool:
    return any(getattr(task, name) != value for name, value in fields.items())


def _stops_its_agent(task: Task, fields: Fields) -> bool:
    """An agent cannot go on with a paused task, nor with planning or steps that are over."""
    if fields.get("paused") or fields.get("merge_left"):
        return True
    return task.planning and "planning" in fields
