"""Writing many whole rows at once, inside a transaction.

SQLite has one writer for all projects, so a large import must be brief. There `bulk_create`
compiles a statement for each few dozen rows, which takes several times as long as the writing.
On PostgreSQL it takes longer to compile and parse its statement than COPY takes in all.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import connection, connections, models

BATCH = 2_000
FEW = 100
_STORED_AS_THEY_ARE = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)


def insert_rows(rows: Sequence[models.Model]) -> None:
    """Insert new rows of one model, and set their ids."""
    if not rows:
        return
    model = type(rows[0])
    if len(rows) <= FEW:
        model._default_manager.bulk_create(rows)
        return
    insert = _insert_each if connection.vendor == "sqlite" else _copy
    for pk, row in zip(insert(rows, model), rows, strict=True):
        row.pk = pk
        row._state.adding, row._state.db = False, connection.alias


def _copy(rows: Sequence[models.Model], model: type[models.Model]) -> Sequence[int]:
    """COPY returns no ids, so they are drawn first."""
    table, fields = model._meta.db_table, _fields(model)
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(
            "SELECT nextval(name) FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) name, "
            "generate_series(1, %s)",
            [table, len(rows)],
        )
        ids = sorted(pk for (pk,) in cursor.fetchall())
        with cursor.copy(f'COPY "{table}" (id, {columns}) FROM STDIN') as copy:
            for pk, values in zip(ids, _values(rows, fields), strict=True):
                copy.write_row((pk, *values))
    return ids


def _insert_each(rows: Sequence[models.Model], model: type[models.Model]) -> Sequence[int]:
    fields = _fields(model)
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        statement = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks})'
        cursor.executemany(statement, list(_values(rows, fields)))
        cursor.execute("SELECT last_insert_rowid()")
        [last] = cursor.fetchone()
    return range(last - len(rows) + 1, last + 1)  # nobody else can write meanwhile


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
    values = [(*each, row.pk) for each, row in zip(_values(rows, fields), rows, strict=True)]
    with connection.cursor() as cursor:
        cursor.executemany(f'UPDATE "{model._meta.db_table}" SET {settings} WHERE id = %s', values)


def _fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.fields if not field.primary_key]


def _values(rows: Sequence[models.Model], fields: list[Any]) -> Iterator[tuple[Any, ...]]:
    columns = []
    for field in fields:
        values = map(attrgetter(field.attname), rows)
        if not (isinstance(field, _STORED_AS_THEY_ARE) or field.is_relation):
            convert = partial(field.get_db_prep_save, connection=connections[connection.alias])
            values = map(convert, values)
        columns.append(values)
    return zip(*columns, strict=True)
