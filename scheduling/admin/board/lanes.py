"""What stands in each column: a count and the first few, read without loading the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from scheduling.readers import search
from workflows import limits
from workflows.columns import ColumnSpec
from workflows.models import Project, Task

_MAX_UNION = 500  # SQLite's limit


@dataclass(frozen=True)
class Filter:
    """What the operator has narrowed the board to. An empty one lets every task through."""

    label: str = ""
    text: str = ""
    parent: str = ""  # its key

    def __bool__(self) -> bool:
        return bool(self.label or self.text or self.parent)

    def apply(self, tasks: QuerySet[Task]) -> QuerySet[Task]:
        if self.parent:
            tasks = tasks.filter(parent__key=limits.check_text("parent", self.parent, limits.KEY))
        if self.label:
            tasks = search.labelled(tasks, self.label)
        return search.matching(tasks, self.text)

    def query(self) -> dict[str, str]:
        """The same, as the task list takes it."""
        given = {"label": self.label, "q": self.text, "parent": self.parent}
        return {name: value for name, value in given.items() if value}


def count_by_column(tasks: QuerySet[Task]) -> dict[int, int]:
    rows: QuerySet[Any] = tasks.values_list("column").annotate(Count("column"))
    return dict(rows)


def latest_finished(project: Project, columns: Sequence[ColumnSpec], most: int) -> QuerySet[Task]:
    """The last to arrive in each of these columns."""
    return first_in_each(project.tasks.order_by("-entered_at"), columns, most)


def first_in_each(
    ordered: QuerySet[Task], columns: Sequence[ColumnSpec], most: int
) -> QuerySet[Task]:
    """One query, and one short index scan per column. An OR of those would read the table."""
    heads = []
    for column in columns:
        head = ordered.filter(column=column.id).values("pk")[:most]
        # SQLite takes no LIMIT directly in a part of a UNION.
        heads.append(Task.objects.filter(pk__in=head).values("pk"))
    wanted = Q(pk__in=[])
    for start in range(0, len(heads), _MAX_UNION):
        first, *others = heads[start : start + _MAX_UNION]
        wanted |= Q(pk__in=first.union(*others, all=True))
    return Task.objects.filter(wanted)
