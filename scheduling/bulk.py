"""Writing many whole rows at once, inside a transaction.

SQLite has one writer for all projects, so a large import must be brief. There `bulk_create`
compiles a statement for each few dozen rows, which takes several times as long as the writing.
On PostgreSQL it takes longer to compile and parse its statement than COPY takes in all.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, connections, models
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
Columns = dict[Any, tuple[Any, ...]]  # by field, each row's value

BATCH = 2_000
FEW = 100
_STORED_AS_THEY_ARE = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)


def row_like(blank: M, **values: Any) -> M:
    """A new row, with these values by `attname`. A model's constructor takes ten times as long."""
    row = object.__new__(type(blank))
    row.__dict__ = {**blank.__dict__, **values, "_state": ModelState()}
    return row


def insert_rows(rows: Sequence[models.Model]) -> None:
    """Insert new rows of one model, and set their ids."""
    if not rows:
        return
    model = type(rows[0])
    if len(rows) <= FEW:
        model._default_manager.bulk_create(rows)
        return
    insert = _insert_each if connection.vendor == "sqlite" else _copy
    columns = _without_defaults(_columns(rows, _fields(model)))
    names = [f'"{field.column}"' for field in columns]
    ids = insert(model._meta.db_table, names, _rows(columns), len(rows))
    alias = connection.alias
    for pk, row in zip(ids, rows, strict=True):
        row.pk = pk
        row._state.adding, row._state.db = False, alias


def _copy(table: str, names: list[str], rows: Iterable[Any], count: int) -> Sequence[int]:
    """COPY returns no ids, so they are drawn first."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(
            "SELECT nextval(name) FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) name, "
            "generate_series(1, %s)",
            [table, count],
        )
        ids = sorted(pk for (pk,) in cursor.fetchall())
        with cursor.copy(f'COPY "{table}" (id, {", ".join(names)}) FROM STDIN') as copy:
            for pk, values in zip(ids, rows, strict=True):
                copy.write_row((pk, *values))
    return ids


def _insert_each(table: str, names: list[str], rows: Iterable[Any], count: int) -> Sequence[int]:
    marks = ", ".join(["%s"] * len(names))
    with connection.cursor() as cursor:
        statement = f'INSERT INTO "{table}" ({", ".join(names)}) VALUES ({marks})'
        cursor.executemany(statement, list(rows))
        cursor.execute("SELECT last_insert_rowid()")
        [last] = cursor.fetchone()
    return range(last - count + 1, last + 1)  # nobody else can write meanwhile


def rewrite_rows(rows: Sequence[models.Model], only: str = "") -> None:
    """Write each field, or `only` one, of rows that were read under the lock that is held."""
    if not rows:
        return
    model = type(rows[0])
    fields = [field for field in _fields(model) if only in ("", field.name)]
    if connection.vendor != "sqlite" or len(rows) <= FEW:
        # An upsert is many times faster than `bulk_update`.
        model._default_manager.bulk_create(
            rows,
            batch_size=BATCH,
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=[field.name for field in fields],
        )
        return
    settings = ", ".join(f'"{field.column}" = %s' for field in fields)
    values = list(_rows(_columns(rows, [*fields, model._meta.pk])))
    with connection.cursor() as cursor:
        cursor.executemany(f'UPDATE "{model._meta.db_table}" SET {settings} WHERE id = %s', values)


def _fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.fields if not field.primary_key]


def _columns(rows: Sequence[models.Model], fields: list[Any]) -> Columns:
    """Of two fields or more."""
    values_of = attrgetter(*(field.attname for field in fields))
    return dict(zip(fields, zip(*map(values_of, rows), strict=True), strict=True))


def _without_defaults(columns: Columns) -> Columns:
    """The database fills in a column in which every row has the default, as most columns are."""
    return {
        field: values
        for field, values in columns.items()
        if values.count(field.db_default if field.has_db_default() else None) < len(values)
    }


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    """As the database takes them."""
    prepared: list[Iterable[Any]] = []
    for field, values in columns.items():
        if isinstance(field, _STORED_AS_THEY_ARE) or field.is_relation:
            prepared.append(values)
        else:
            convert = partial(field.get_db_prep_save, connection=connections[connection.alias])
            prepared.append(map(convert, values))
    return zip(*prepared, strict=True)
