"""What a snapshot needs to know of its epics' children."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from workflows.models import Task
from workflows.prepared import Prepared


def children_of(
    epics: Collection[int], terminal: Collection[int]
) -> tuple[list[tuple[int, int]], list[int]]:
    """Each epic with each child that is not done, and the epics that have a child that is."""
    if not epics:
        return [], []
    undone = sorted(_undone_children(ids=epics, terminal=terminal))
    return undone, [pk for (pk,) in _with_a_done_child(ids=epics, terminal=terminal)]


@Prepared
def _undone_children(ids: RawSQL, terminal: RawSQL) -> QuerySet[Any, Any]:
    children = Task.objects.filter(parent__in=ids, parent__isnull=False)
    return children.exclude(column__in=terminal, cancelled_at=None).values_list("parent", "id")


@Prepared
def _with_a_done_child(ids: RawSQL, terminal: RawSQL) -> QuerySet[Any, Any]:
    done = Task.objects.filter(parent=OuterRef("pk"), cancelled_at=None).filter(
        column__in=terminal, parent__isnull=False
    )
    return Task.objects.filter(Exists(done), id__in=ids).values_list("id")
