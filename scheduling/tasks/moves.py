"""Moving a task by hand, cancelling it, and sending it back."""

from collections.abc import Sequence

from django.utils import timezone

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner import transitions
from scheduling.readers.obligations import obligations_of
from scheduling.readers.relations import descendants
from scheduling.tasks.admission import check_arrivals
from scheduling.tasks.approvals import UNKNOWN, Approver
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.texts import task_named
from scheduling.tick.apply import end_leases, update_tasks
from scheduling.tick.wakes import wake
from workflows import limits
from workflows.definition import locate
from workflows.exceptions import Invalid
from workflows.locks import locked_project
from workflows.lookup import find_tasks
from workflows.models import Project, ProjectConfig, Task
from workflows.repository import among
from workflows.selection import SelectionCache


def move(
    project: Project,
    keys: Sequence[str],
    column: str,
    *,
    actor: str,
    approver: Approver = UNKNOWN,
    merged_by_hand: bool = False,
) -> None:
    """Move tasks to the column of this key or name, or raise Conflict with what bars it.

    To move a task without code past an approval that it owes is to approve it.
    """
    edit = TaskEdit(column=column, merged_by_hand=merged_by_hand, approver_groups=approver.groups)
    save_tasks(project, [edit._replace(key=key) for key in keys], actor=actor, create=False)


def cancel(
    project: Project, keys: Sequence[str], note: str = "", *, actor: str, children: bool = False
) -> int:
    """End tasks with nothing of them approved or merged. Returns how many were unfinished.

    With `children`, their unfinished descendants are cancelled too.
    """
    note = limits.check_text("the note", note, limits.TEXT).strip()
    with locked_project(project.pk):
        if children:
            parents = [task.pk for task in find_tasks(project, keys) if not task.finished]
            below = descendants(Task.objects.filter(pk__in=among(parents))).filter(finished=False)
            keys = list(dict.fromkeys([*keys, *below.values_list("key", flat=True)]))
        edits = [TaskEdit(key=key, cancelled=True, cancel_note=note) for key in keys]
        return len(save_tasks(project, edits, actor=actor, create=False).values)


def send_back(
    project: Project,
    key: str,
    note: str,
    *,
    actor: str,
    by_agent: bool = False,
    cost: float | None = None,
) -> None:
    """Queue a task again for its last working column, or have it planned again.

    When agents alone have sent it back as often as its project allows, it is paused.
    """
    if not limits.check_text("the note", note, limits.TEXT).strip():
        raise Invalid(
            f"say what should change, or whoever takes {task_named(key)} has nothing to go on"
        )
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        obligations = obligations_of(task, SelectionCache())
        workflow, here = obligations.workflow, obligations.column
        fields = transitions.people.send_back(obligations, timezone.now())
        if by_agent:
            most = ProjectConfig.objects.get(project=project).max_send_backs
            fields |= transitions.agents.count_send_back(task.send_backs, most)
        else:
            fields |= transitions.people.act()
        _, there = locate({workflow.id: workflow}, fields.get("column_id", here.id))
        update_tasks([task.pk], **fields)
        if there != here and there.active:
            had_files = [task.pk] if here.active else []
            check_arrivals(project.pk, {task.pk: workflow.takes_slot(here)}, had_files)
        end_leases([task.pk])
        target = there if there != here else None
        entries = [Entry(task.pk, Event.Kind.NOTE, note, here, target, cost=cost)]
        if fields.get("paused"):
            warning = f"paused: {fields['last_error']}"
            entries.append(Entry(task.pk, Event.Kind.WARNING, warning, topic="paused"))
        history.record(entries, actor=actor)
        wake(project, Wake.Kind.MOVED, [task.pk])
