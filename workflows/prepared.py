"""Queries that the ORM builds once, for the reads that every tick and every answer makes.

Building a queryset takes several times as long as running a small one. Only the statement's text
is kept, never a row.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from inspect import signature
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

Ids = int | Collection[int] | RawSQL  # the last is a subquery with no parameters


@dataclass(frozen=True)
class _Parameter:
    name: str


class Prepared:
    """Decorates a function that returns a `values_list`. It is called once, with placeholders.

    Its keyword-only arguments are texts or times, which are bound. The others are ids.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build

    def __call__(self, **arguments: Ids | str | datetime) -> Iterator[Any]:
        compiler, template, params = self._compiled
        ids, values = {}, {}
        for name, argument in arguments.items():
            if isinstance(argument, datetime):
                values[name] = connection.ops.adapt_datetimefield_value(argument)
            elif isinstance(argument, str):
                values[name] = argument
            else:
                ids[name] = as_sql(argument)
        bound = [values[each.name] if isinstance(each, _Parameter) else each for each in params]
        with connection.cursor() as cursor:
            cursor.execute(template.format(**ids), bound)
            rows = cursor.fetchall()
        if self._converters:
            return iter(compiler.apply_converters(rows, self._converters))
        return iter(rows)

    def instances(self, **arguments: Ids) -> list[Any]:
        """As models, for a `values_list` that names no fields."""
        model = self._compiled[0].query.model
        names = [field.attname for field in model._meta.concrete_fields]
        return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in self(**arguments)]

    @cached_property
    def _converters(self) -> Any:
        compiler = self._compiled[0]
        return compiler.get_converters([each[0] for each in compiler.select[: compiler.col_count]])

    @cached_property
    def _compiled(self) -> tuple[Any, str, Any]:
        placeholders = {}
        for name, parameter in signature(self._build).parameters.items():
            if parameter.kind is parameter.KEYWORD_ONLY:
                placeholders[name] = RawSQL("%s", [_Parameter(name)])
            else:
                placeholders[name] = RawSQL("{" + name + "}", ())
        compiler = self._build(**placeholders).query.get_compiler(DEFAULT_DB_ALIAS)
        return compiler, *compiler.as_sql()


def as_sql(ids: Ids) -> str:
    """Written into the statement, since SQLite limits the number of its variables."""
    if isinstance(ids, RawSQL):
        return ids.sql
    if isinstance(ids, int):
        return f"{ids:d}"
    return ", ".join(f"{pk:d}" for pk in ids) or "0"  # no row has that id
