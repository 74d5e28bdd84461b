"""A task's history and reports, with columns called as the board calls them."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from django.db.models.functions import Left

from scheduling import texts
from scheduling.admin.common.pages import Head
from scheduling.models import Event
from scheduling.readers.explain import WHY_MOVED
from workflows.definition import WorkflowSpec, locate
from workflows.models import Task

MAX_EVENTS = 100
MAX_REPORTS = 4
MAX_RENDERED = 5_000  # characters of an older report; a page may have a hundred of them

_REPORTS = (Event.Kind.OUTPUT, Event.Kind.NOTE, Event.Kind.QUESTION, Event.Kind.ANSWER)


class Line(NamedTuple):
    event: Event
    column: str
    target: str

    @property
    def rendered(self) -> bool:
        return self.event.kind in _REPORTS

    @property
    def values(self) -> list[tuple[str, str, str]]:
        """Each field that changed, with its old and its new value."""
        changes = self.event.values or {}
        return [(name.replace("_", " "), old, new) for name, (old, new) in changes.items()]


def describe(task: Task, workflows: Mapping[int, WorkflowSpec]) -> dict[str, Any]:
    names = {
        (workflow.key, column.key): column.name
        for workflow in workflows.values()
        for column in workflow.columns
    }
    cut = task.events.defer("text").annotate(start=Left("text", MAX_RENDERED + 1))
    events = Head.of(cut.order_by("-id"), MAX_EVENTS)
    for event in events.rows:
        event.text = texts.fit_start(event.start, MAX_RENDERED)
        if event.kind == Event.Kind.MOVED:
            event.text = WHY_MOVED.get(event.text, event.text)
    said = task.events.filter(kind__in=_REPORTS).exclude(text="").order_by("-id")
    reports = list(said[:MAX_REPORTS])
    if task.question and reports and reports[0].kind == Event.Kind.QUESTION:
        del reports[0]  # an open question stands beside the box for its answer
    standing_in, _ = locate(workflows, task.column_id)
    origins = _origins(events.rows)

    def line(event: Event) -> Line:
        """A column that has been removed since goes by its key."""
        workflow = event.workflow or standing_in.key
        origin = origins.get(event.pk) or workflow
        return Line(
            event,
            names.get((origin, event.column), event.column),
            names.get((workflow, event.target), event.target),
        )

    return {
        "history": Head([line(event) for event in events.rows], events.count),
        "reports": [line(event) for event in reports],
    }


def _origins(newest_first: list[Event]) -> dict[int, str]:
    """By a move's id, the workflow that it left: the one that the event before it ended in."""
    pairs = pairwise(newest_first)
    return {event.pk: before.workflow for event, before in pairs if event.target}
