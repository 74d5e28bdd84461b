"""A task's dependencies, parent and children, by name. Another team's task is never named."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL

from scheduling.budgets import tidy
from scheduling.teams import ProjectAccess
from workflows import limits
from workflows.lookup import batches
from workflows.models import Dependency, Task
from workflows.prepared import Prepared
from workflows.repository import among

HIDDEN = "a task in another project"


class Children(NamedTuple):
    total: int
    finished: int  # with those that were cancelled
    cancelled: int
    cost: float  # with that of their own descendants

    @property
    def done(self) -> int:
        return self.finished - self.cancelled


def dependency_names(task_ids: Collection[int], access: ProjectAccess) -> dict[int, list[str]]:
    """By task: a key in its own project, PROJECT/KEY in one within `access`, or else HIDDEN."""
    names: dict[int, list[str]] = defaultdict(list)
    for pk, its_project, key, project_id, project_key in _links(ids=task_ids):
        if project_id == its_project:
            names[pk].append(key)
        elif access.has(project_id):
            names[pk].append(f"{project_key}/{key}")
        elif HIDDEN not in names[pk]:
            names[pk].append(HIDDEN)
    return names


def parent_keys(tasks: Sequence[Task]) -> dict[int | None, str]:
    """By the parent's id."""
    keys: dict[int | None, str] = {}
    for some in batches(list({task.parent_id for task in tasks if task.parent_id})):
        keys.update(Task.objects.filter(id__in=some).values_list("id", "key"))
    return keys


def count_children(task_ids: Collection[int]) -> dict[int, Children]:
    """For those of the tasks that have any. One query, and one more for each deeper level."""
    rows = list(_counts(ids=task_ids))
    costs = {pk: cost for pk, _, _, _, cost, _ in rows}
    deeper = [pk for pk, *_, grandchildren in rows if grandchildren]
    for depth in range(2, limits.PARENT_DEPTH + 1) if deeper else ():
        ancestor = "__".join(["parent"] * depth)
        below = Task.objects.filter(**{f"{ancestor}__in": among(deeper)})
        for pk, cost in below.values_list(ancestor).annotate(Sum("cost")):
            costs[pk] += cost
    return {
        pk: Children(total, finished, cancelled, tidy(costs[pk]))
        for pk, total, finished, cancelled, _, _ in rows
    }


def descendants(parents: QuerySet[Task]) -> QuerySet[Task]:
    wanted, level = Q(), parents
    for _ in range(limits.PARENT_DEPTH):
        wanted |= Q(parent__in=level.values("pk"))
        level = Task.objects.filter(parent__in=level.values("pk"))
    return Task.objects.filter(wanted)


@Prepared
def _links(ids: RawSQL) -> QuerySet[Any, Any]:
    links = Dependency.objects.filter(task__in=ids).order_by("id")
    other = ("depends_on__key", "depends_on__project", "depends_on__project__key")
    return links.values_list("task", "task__project", *other)


@Prepared
def _counts(ids: RawSQL) -> QuerySet[Any, Any]:
    is_parent = Q(Exists(Task.objects.filter(parent=OuterRef("pk"))))
    rows = Task.objects.filter(parent__in=ids, parent__isnull=False).values_list("parent")
    return rows.annotate(
        total=Count("id"),
        ended=Count("id", filter=Q(finished=True)),
        cancelled=Count("id", filter=Q(finished=True, cancelled_at__isnull=False)),
        spent=Sum("cost"),
        parents=Count("id", filter=is_parent),
    )
