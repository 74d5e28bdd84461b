"""Finding things by the names that people type."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeVar

from django.db.models.lookups import In

from workflows import limits
from workflows.definition import WorkflowSpec, by_name
from workflows.exceptions import NotFound
from workflows.models import Project, Task

T = TypeVar("T")


def batches(items: Sequence[T], size: int = 10_000) -> Iterator[Sequence[T]]:
    """Slices short enough for an `IN (...)` on any SQLite build."""
    return (items[start : start + size] for start in range(0, len(items), size))


class AnyOf(In):
    """`key__any_of`: as `key__in`, and for thousands of texts, five times as fast on PostgreSQL."""

    lookup_name = "any_of"
    prepare_rhs = False

    def get_prep_lookup(self) -> list[str]:
        return list(self.rhs)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", [*params, self.rhs]


for name in ("key", "tracker_id"):
    Task._meta.get_field(name).register_lookup(AnyOf)  # type: ignore[union-attr]


def find_project(key: str) -> Project:
    limits.check_text("the project's key", key, limits.KEY)
    try:
        return Project.objects.get(key=key)
    except Project.DoesNotExist:
        raise NotFound(f'no project "{key}"; `tickboard project {key}` creates it') from None


def find_workflow(workflows: Collection[WorkflowSpec], name: str) -> WorkflowSpec:
    return by_name(workflows, name, "workflow", "", "there are")


def find_tasks(project: Project, keys: Sequence[str]) -> list[Task]:
    """The project's tasks with these keys, in that order, or raise NotFound."""
    for key in keys:
        limits.check_text("a task's key", key, limits.KEY)
    found = {t.key: t for some in batches(keys) for t in project.tasks.filter(key__in=some)}
    if missing := [key for key in keys if key not in found]:
        raise NotFound(f'no task "{missing[0]}" in project "{project.key}"')
    return [found[key] for key in dict.fromkeys(keys)]
