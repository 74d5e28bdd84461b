"""How a task's state travels from the database: most fields of most tasks are at their defaults.

Those fields come as one JSON array, which is null if none differs. They are all that follow
`leased_until` in `TaskState`, so a new field needs no change here. No time can be among them.
"""

import json
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from django.db.models import (
    Case,
    DateTimeField,
    Field,
    FilteredRelation,
    Func,
    Q,
    QuerySet,
    TextField,
    When,
)
from django.db.models.expressions import RawSQL

from scheduling.models import Lease
from scheduling.planner.state import TaskState
from workflows.models import Task

_COMMON = TaskState._fields[: TaskState._fields.index("leased_until") + 1]
_RARE = {name: value for name, value in TaskState._field_defaults.items() if name not in _COMMON}
_DEFAULTS = tuple(_RARE.values())
_COLUMNS = (*_COMMON, "rare", "created_at")  # of a row
_ARRAY = _COLUMNS.index("rare")


class _JsonArray(Func):
    """Django's own first tests SQLite in a transaction, which fails inside `consistent_reads`."""

    template = "CAST(json_build_array(%(expressions)s) AS text)"
    output_field: Any = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_array(%(expressions)s)", **kwargs)


class _Sortable(Func):
    """A time as a value that sorts as the time does, and needs no parsing."""

    template = "CAST(date_part('epoch', %(expressions)s) * 1000000 AS bigint)"
    output_field: Any = Field()

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        return self.as_sql(compiler, connection, template="CAST(%(expressions)s AS text)", **kwargs)


def state_rows(tasks: QuerySet[Task], timed: RawSQL, *more: str) -> QuerySet[Any, Any]:
    """Parsing a time is slow, so only `timed` columns get `entered_at`."""
    live = FilteredRelation("leases", condition=Q(leases__outcome=Lease.Outcome.LIVE))
    computed = {
        "entered_at": Case(When(column__in=timed, then="entered_at"), output_field=DateTimeField()),
        "leased_until": "live__expires_at",
        "rare": Case(When(Q(**_RARE), then=None), default=_JsonArray(*_RARE)),
        "created_at": _Sortable("created_at"),
    }
    rows: QuerySet[Any, Any] = tasks.annotate(live=live)
    fields: list[Any] = [computed.get(name, name) for name in _COLUMNS]
    return rows.values_list(*fields, *more)


def as_states(rows: Iterable[Any]) -> list[TaskState]:
    """In release order. PostgreSQL would take ten times as long to sort such wide rows."""
    rows = list(map(tuple, rows))
    for name in reversed(Task.RELEASE_ORDER):
        rows.sort(key=itemgetter(_COLUMNS.index(name)))
    new = tuple.__new__  # `_make` would take a third longer
    return [
        new(TaskState, row[:_ARRAY] + (_read(row[_ARRAY]) if row[_ARRAY] else _DEFAULTS))
        for row in rows
    ]


def _read(array: str) -> tuple[Any, ...]:
    """SQLite has 0 and 1 for booleans."""
    pairs = zip(json.loads(array), _DEFAULTS, strict=True)
    return tuple(bool(value) if default is False else value for value, default in pairs)
