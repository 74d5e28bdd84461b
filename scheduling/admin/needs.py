"""The tasks that need a person, in groups by what that person has to do."""

import sys
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import (
    Case,
    Exists,
    OuterRef,
    Q,
    QuerySet,
    Value,
    When,
)
from django.db.models.functions import Left, Replace
from django.http import HttpRequest

from scheduling.admin.board.cards import clear_label
from scheduling.admin.common.filters import FAILED
from scheduling.admin.common.pages import Head
from scheduling.admin.tasks.diff_size import annotate_diff_size
from scheduling.models import Event
from scheduling.planner.gates import Reason
from scheduling.readers.approvers import Awaited
from scheduling.readers.attention import tasks_needing_a_person
from scheduling.readers.obligations import obligations_of
from scheduling.teams import ProjectAccess, visible_to
from workflows.exceptions import NotFound
from workflows.models import Task
from workflows.records import HAS_CODE
from workflows.repository import among
from workflows.selection import SelectionCache

MAX_EXCERPT = 300


class Need(NamedTuple):
    label: str  # in the list's filter
    heading: str  # after a number of tasks
    tone: str
    most: int = 5  # shown on the overview


NEEDS: dict[str, Need] = {
    Reason.QUESTION: Need("Answer", "to answer", "warn"),
    Reason.APPROVAL: Need("Approve", "to approve", "warn", most=8),
    "proposal": Need("Judge a proposal", "proposed by agents", "warn"),
    Reason.PULL_REQUEST: Need("Merge a pull request", "with an unmerged pull request", "warn"),
    Reason.UNMERGED: Need("Merge or cancel", "with code that nothing will merge", "warn"),
    Reason.DEPENDENCY: Need("Reopen or unlink", "depending on a cancelled task", "warn"),
    Reason.PARENT: Need("Cancel or change its parent", "whose parent was cancelled", "warn"),
    Reason.CHILDREN: Need("Finish or cancel an epic", "with no child left to do", "warn"),
    Reason.BROKEN: Need("Mend its workflow", "stuck in a workflow that needs mending", "bad"),
    Reason.BACKOFF: Need(
        "Mend the repository or runner", "held up by the repository or runner", "bad"
    ),
    Reason.PLANNING: Need("Skip its planning", "in planning that no agent can do", "bad"),
    Reason.MANUAL: Need("Clear or move", "waiting for your go-ahead", "kind-plain"),
    Reason.PAUSED: Need("Resume", "paused", "kind-plain"),
}
_FIRSTS = """
    SELECT id, "group", size FROM (
        SELECT id, "group", COUNT(*) OVER (PARTITION BY "group") AS size, ROW_NUMBER() OVER (
            PARTITION BY "group"
            ORDER BY CASE WHEN "group" = %s THEN 0 ELSE priority END, entered_at, id
        ) AS place FROM ({}) AS needing
    ) AS ranked WHERE place <= %s ORDER BY place
"""


class NeedGroup(NamedTuple):
    key: str
    need: Need
    tasks: Head


class NeedFilter(admin.SimpleListFilter):
    title = "what a person must do"
    parameter_name = "need"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(key), need.label) for key, need in NEEDS.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        if not self.value():
            return queryset
        if self.value() not in NEEDS:
            raise IncorrectLookupParameters
        needing = _grouped(SelectionCache()).filter(group=self.value())
        return queryset.filter(pk__in=needing.values("pk"))


def groups(
    selections: SelectionCache, access: ProjectAccess, awaited: Awaited, *, only_mine: bool
) -> list[NeedGroup]:
    """The first few of each group that has any, in a constant number of queries.

    Those that await the user as an approver are among them, whatever their project.
    """
    needing = access.narrow(_grouped(selections))
    if awaited.mine and not access.is_site:
        ours = Q(project__in=access.ids) | Q(pk__in=among(awaited.mine))
        needing = _grouped(selections).filter(ours)
    if only_mine:
        needing = needing.exclude(pk__in=among(awaited.others), group=Reason.APPROVAL.value)
    firsts = _firsts(needing)
    tasks = _with_excerpts().in_bulk([task_id for task_id, _, _ in firsts])
    selections.prime(tasks[task_id] for task_id, key, _ in firsts if key == Reason.MANUAL)
    rows, sizes = defaultdict(list), {}
    for task_id, key, size in firsts:
        task = tasks[task_id]
        if key == Reason.MANUAL:
            with suppress(NotFound):  # its project has no config
                task.clear_label = clear_label(obligations_of(task, selections))
        rows[key].append(task)
        sizes[key] = size
    annotate_diff_size(rows[Reason.APPROVAL])
    return [
        NeedGroup(key, need, Head(rows[key][: need.most], sizes[key]))
        for key, need in NEEDS.items()
        if key in sizes
    ]


def reviews_for(user: Any) -> QuerySet[Task]:
    """The tasks with code that this user could approve, those that have waited longest first."""
    awaited = Awaited.of(user)
    tasks = _grouped(SelectionCache()).filter(group=Reason.APPROVAL.value, code_state__in=HAS_CODE)
    access = visible_to(user, "workflows.change_task")
    if not access.is_site:
        tasks = tasks.filter(Q(project__in=access.ids) | Q(pk__in=among(awaited.mine)))
    return tasks.exclude(pk__in=among(awaited.others)).order_by("entered_at", "id")


def _firsts(needing: QuerySet[Any]) -> list[tuple[int, str, int]]:
    """Each with its group, and that group's size. Approvals go by age alone.

    A filter on a `Window` would have the ORM copy the long query for a tenth of a second.
    """
    rows = needing.order_by().values("id", "group", "priority", "entered_at")
    try:  # the limit keeps PostgreSQL from copying the long expression into each window
        inner, params = rows[: sys.maxsize].query.sql_with_params()
    except EmptyResultSet:
        return []
    most = max(need.most for need in NEEDS.values())
    with connection.cursor() as cursor:
        cursor.execute(_FIRSTS.format(inner), [Reason.APPROVAL.value, *params, most])
        return list(cursor.fetchall())


def _grouped(selections: SelectionCache) -> QuerySet[Any]:
    """Failed tasks are left out: they have a list of their own, with those that will try again."""
    events = Event.objects.filter(task=OuterRef("pk"))
    claimed = Exists(events.filter(kind=Event.Kind.CLAIMED))
    approval = Value(Reason.APPROVAL.value)
    proposed = Q(~Q(proposed_by=""), ~claimed)
    kind: Any = Case(When(proposed, then=Value("proposal")), default=approval)
    tasks = tasks_needing_a_person(selections).exclude(FAILED)
    # A `Case` would repeat the long expression of `need`. No other need has "approval" in it.
    return tasks.annotate(group=Replace("need", approval, kind))


def _with_excerpts() -> QuerySet[Task]:
    outputs = Event.objects.filter(task=OuterRef("pk"), kind=Event.Kind.OUTPUT).order_by("-id")
    tasks = Task.objects.select_related("project", "column").defer("description")
    return tasks.annotate(
        report=outputs.values_list(Left("text", MAX_EXCERPT))[:1],
        gist=Left("description", MAX_EXCERPT),
    )
