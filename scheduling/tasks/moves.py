"""Moving a task by hand, and sending it back."""

from collections.abc import Sequence
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils import timezone

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner import planning
from scheduling.planner.state import NOT_AWAITING, arrival
from scheduling.readers.obligations import obligations_of
from scheduling.tasks.admission import check_arrivals
from scheduling.tasks.drafts import forget_merge
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.flags import PERSON_ACTED
from scheduling.tasks.saving import save_tasks
from scheduling.tick.apply import end_leases, update_tasks
from scheduling.tick.wakes import wake
from workflows import limits
from workflows.columns import ColumnSpec, Kind
from workflows.definition import StepSpec, WorkflowSpec, first_of, locate
from workflows.exceptions import Conflict
from workflows.locks import locked_project
from workflows.lookup import find_tasks
from workflows.models import Project, ProjectConfig, Task
from workflows.selection import SelectionCache


def move(project: Project, keys: Sequence[str], column: str, *, actor: str) -> None:
    """Move tasks to the column of this key or name, or raise Conflict with what bars it."""
    edits = [TaskEdit(key=key, column=column) for key in keys]
    save_tasks(project, edits, actor=actor, create=False)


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
    limits.check_text("the note", note, limits.TEXT)
    with locked_project(project.pk):
        [task] = find_tasks(project, [key])
        selections = SelectionCache()
        workflow, here = locate(selections.workflows(), task.column_id)
        there, onward = _way_back(task, workflow, here, obligations_of(task, selections).steps)
        fields: dict[str, Any] = {
            **NOT_AWAITING,
            "approved": False,
            "cleared": False,
            "merge_left": False,
            "planning": False,
            "question": "",
        }
        if there != here:
            fields |= arrival(there, timezone.now())
        fields |= forget_merge(task) | onward
        fields |= _count_send_back(task) if by_agent else PERSON_ACTED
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


def _count_send_back(task: Task) -> dict[str, Any]:
    count = task.send_backs + 1
    if count < ProjectConfig.objects.get(project=task.project_id).max_send_backs:
        return {"send_backs": count}
    error = f"agents have sent it back {count} time{pluralize(count)} in a row"
    return {"send_backs": count, "paused": True, "last_error": error}


def _way_back(
    task: Task, workflow: WorkflowSpec, here: ColumnSpec, steps: Sequence[StepSpec]
) -> tuple[ColumnSpec, dict[str, Any]]:
    """Where a task that is sent back waits, and the fields that take it on from there."""
    if here.terminal:
        raise Conflict(f"{task.key} is finished; move it to reopen it")
    working = first_of(Kind.WORKING, workflow.before(here))
    if here.parking and steps and (task.awaiting_approval or not working):
        return here, {**planning.BEGUN}
    only_merges = bool(steps) and all(step.merges for step in steps)
    worked_here = not only_merges and (task.cleared or task.awaiting_approval or task.merge_left)
    if here.kind is Kind.WORKING and (worked_here or not working):
        return here, {}
    if not working:
        raise Conflict(f'{task.key} is in "{here.name}", with no working column to go back to')
    queue = queue_before(workflow, working)
    if queue is None:
        return working, {}
    return queue, {"cleared": True, "bound_for_id": working.id}


def queue_before(workflow: WorkflowSpec, column: ColumnSpec) -> ColumnSpec | None:
    """It is outside any limited column, so a task there cannot block the work that it waits for."""
    idle = [each for each in workflow.before(column) if not each.active and not each.terminal]
    return first_of(Kind.HOLD, idle) or next(iter(idle), None)
