"""One change: its old and new values, and every task that it touched."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from scheduling.admin.common.access import require
from scheduling.admin.common.edit_view import may_undo
from scheduling.admin.common.pages import page
from scheduling.edits import differences
from scheduling.edits.undo import UNDOABLE
from scheduling.models import Event
from scheduling.tick.rules import SelectionNames
from workflows.models import Change
from workflows.records import Selection
from workflows.selection import SelectionCache

PAGE_SIZE = 100


def show(request: HttpRequest, pk: int) -> HttpResponse:
    access = require(request, "workflows.view_change")
    changes = Change.objects.select_related("project", "workflow").defer("undo", "workflow__source")
    change = get_object_or_404(access.narrow(changes), pk=pk)
    events = Event.objects.filter(change=change).select_related("task__project").order_by("id")
    if access.ids is not None:
        events = events.filter(task__project__in=access.ids)
    paginator = Paginator(events.defer("task__description"), PAGE_SIZE)
    shown = paginator.get_page(request.GET.get("page"))
    undoable = Change.objects.filter(UNDOABLE, pk=pk).exists()
    return page(
        request,
        "scheduling/change.html",
        f"Change of {change.subject}",
        opts=Change._meta,
        change=change,
        differences=differences.stored(change.values),
        page=shown,
        page_numbers=paginator.get_elided_page_range(shown.number),
        rows=list(_rows(change, shown)),
        may_undo=undoable and may_undo(request, change),
    )


def _rows(change: Change, events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    older: dict[int, tuple[str, str]] | None = None
    for event in events:
        values = dict(event.values or {})
        if not values and event.kind == Event.Kind.SELECTED:
            if older is None:
                older = _selections_in_undo(change)
            values["workflow"] = older.get(event.task_id, ("", event.text))
        if event.target and "column" not in values:
            values["column"] = (event.column, event.target)
        yield {"task": event.task, "text": event.text, "values": values.items()}


def _selections_in_undo(change: Change) -> dict[int, tuple[str, str]]:
    """Before events had values, only a change's undo kept the old selection."""
    if change.subject != Change.Subject.SELECTION:
        return {}
    names = SelectionNames(SelectionCache().workflows())
    return {
        task_id: (names.of(old and Selection(*old)), names.of(new and Selection(*new)))
        for task_id, old, new in change.undo or []
    }
