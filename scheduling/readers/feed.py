"""Every project's events as one stream, which a reader can follow without missing any.

An event's id is drawn before its transaction commits, so a lower id can appear after a reader has
passed it. The feed therefore goes by `position`, which an event gets only once it is committed.
Readers and the sweep give those out; writers do nothing for the feed, and never wait for it.
"""

from bisect import bisect
from collections.abc import Collection
from itertools import accumulate
from typing import Any, NamedTuple

from django.db import OperationalError, transaction
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Length

from scheduling.models import Event, Feed
from workflows.models import Task

BATCH = 5_000
BUDGET = 1_000_000  # characters of text in one page


class Page(NamedTuple):
    items: list[dict[str, Any]]
    next: int  # the position to read on from
    more: bool


def read(project_ids: Collection[int], *, after: int, limit: int) -> Page:
    """These projects' events beyond the position `after`, oldest first.

    A page ends early where its texts would pass the budget, so no text is ever cut.
    """
    while True:
        try:
            numbered = number_events()
        except OperationalError:  # as on a full disk: those with a position can still be read
            numbered = 0
        head = Feed.objects.values_list("last_position", flat=True).first() or 0
        events = Event.objects.filter(position__gt=after, position__lte=head)
        events = events.alias(its_project=_of_task("project")).filter(its_project__in=project_ids)
        events = events.order_by("position")
        lengths = list(events.values_list(Length("text"), flat=True)[: limit + 1])
        fitting = max(1, bisect(list(accumulate(lengths[:limit])), BUDGET))
        items = _describe(events[:fitting])
        if items and len(lengths) > fitting:
            return Page(items, items[-1]["id"], more=True)
        if numbered < BATCH:
            return Page(items, max(after, head), more=False)


def _of_task(field: str) -> Subquery:
    """No join: without statistics, as after a restore, PostgreSQL would pair all rows."""
    return Subquery(Task.objects.filter(pk=OuterRef("task")).values(field))


def number_events() -> int:
    """Give the oldest committed events that lack one a position. Returns how many there were."""
    unnumbered = Event.objects.filter(position=None).order_by("id")
    if not unnumbered.exists():
        return 0
    with transaction.atomic():
        feed, _ = Feed.objects.select_for_update().get_or_create(pk=1)
        # Waiting for an event that is being deleted could deadlock with whoever deletes it.
        free = unnumbered.select_for_update(skip_locked=True)
        ids = list(free.values_list("id", flat=True)[:BATCH])
        if ids:
            shift = max(0, feed.last_position + 1 - ids[0])
            Event.objects.filter(id__in=ids).update(position=F("id") + shift)
            feed.last_position = ids[-1] + shift
            feed.save()
    return len(ids)


def _describe(events: Any) -> list[dict[str, Any]]:
    named = events.annotate(project_key=_of_task("project__key"), task_key=_of_task("key"))
    return [
        {
            "id": event.position,
            "at": event.at,
            "project": event.project_key,
            "task": event.task_key,
            "kind": event.kind,
            "actor": event.actor,
            "text": event.text,
            "column": event.column or None,
            "target": event.target or None,
            "values": event.values,
            "cost": event.cost,
            "version": event.version,
            "workflow": event.workflow or None,
            "revision": event.revision,
            "rule": event.rule or None,
        }
        for event in named
    ]
