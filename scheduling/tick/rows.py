"""How a task's state travels from the database: most fields of most tasks are at their defaults.

Those fields come as one JSON array, which is null if none differs. A field that is not listed as
common is among them, so a new one needs no change here.
"""

import json
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from django.db.models import (
    Case,
    DateTimeField,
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

# And the times, which JSON would turn into text.
_COMMON = (
    "id", "key", "column_id", "files", "version", "labels", "priority", "planned", "left_inbox",
    "required", "claim_needs", "entered_at", "retry_at", "leased_until",
)  # fmt: skip
_RARE = {name: value for name, value in TaskState._field_defaults.items() if name not in _COMMON}
_DEFAULTS = tuple(_RARE.values())
# The rare fields are counted from the end, since a row may have more columns than these.
_PLACES = {name: n for n, name in enumerate(_COMMON)}
_PLACES |= {name: n for n, name in enumerate(_RARE, -len(_RARE))}
_in_order = itemgetter(*(_PLACES[name] for name in TaskState._fields))
_ARRAY = len(_COMMON)


class _JsonArray(Func):
    """Django's own first tests SQLite in a transaction, which fails inside `consistent_reads`."""

    template = "CAST(json_build_array(%(expressions)s) AS text)"
    output_field: Any = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_array(%(expressions)s)", **kwargs)


def state_rows(tasks: QuerySet[Task], timed: RawSQL, *more: str) -> QuerySet[Any, Any]:
    """In release order. Parsing a time is slow, so only `timed` columns get `entered_at`."""
    live = FilteredRelation("leases", condition=Q(leases__outcome=Lease.Outcome.LIVE))
    computed = {
        "entered_at": Case(When(column__in=timed, then="entered_at"), output_field=DateTimeField()),
        "leased_until": "live__expires_at",
    }
    rare = Case(When(Q(**_RARE), then=None), default=_JsonArray(*_RARE))
    rows: QuerySet[Any, Any] = tasks.annotate(live=live).order_by(*Task.RELEASE_ORDER)
    fields: list[Any] = [computed.get(name, name) for name in _COMMON]
    return rows.values_list(*fields, rare, *more)


def as_states(rows: Iterable[Any]) -> list[TaskState]:
    new = tuple.__new__  # `_make` would take a third longer
    return [
        new(TaskState, _in_order(row + (_read(row[_ARRAY]) if row[_ARRAY] else _DEFAULTS)))
        for row in map(tuple, rows)
    ]


def _read(array: str) -> tuple[Any, ...]:
    """SQLite has 0 and 1 for booleans."""
    pairs = zip(json.loads(array), _DEFAULTS, strict=True)
    return tuple(bool(value) if default is False else value for value, default in pairs)
