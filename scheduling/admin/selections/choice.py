"""The part of a task's page that says who or what chose its workflow."""

from typing import Any

from scheduling.models import Event
from scheduling.readers.choices import why_workflows
from scheduling.tasks.selections import plan_switch
from scheduling.tick.rules import SelectionNames
from workflows.models import Change, Task
from workflows.records import Selection
from workflows.selection import SelectionCache


def who_chose(task: Task, selections: SelectionCache) -> dict[str, Any]:
    """Of a person's selection also: when, and what the task would follow without it."""
    choice: dict[str, Any] = {"why": why_workflows([task], selections)[task.pk]}
    selection = selections.selection(task.pk)
    if selection and not selection.rule:
        events = task.events.filter(kind=Event.Kind.SELECTED).select_related("change")
        event = events.order_by("-id").first()
        names = SelectionNames(selections.workflows())
        if event and _made(event, selection):
            choice["event"] = event
        for switch in plan_switch(task.project, [task], None):
            choice["instead"] = names.of(switch.new)
    return choice


def _made(event: Event, selection: Selection) -> bool:
    """A program may have written another selection since, which leaves no event."""
    if event.change is None or event.change.subject != Change.Subject.SELECTION:
        return False
    rows = event.change.undo or []
    return any(pk == event.task_id and new and Selection(*new) == selection for pk, _, new in rows)
