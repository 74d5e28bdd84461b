"""Narrowing a claim's search in SQL, by the terms of `claimable`."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import BooleanField, Exists, F, Func, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from scheduling.models import Lease
from scheduling.planner.claimable import STOPPING_FLAGS, has_agent_work
from scheduling.planner.routing import Offer
from workflows.definition import WorkflowSpec
from workflows.models import Dependency, Task
from workflows.prepared import Prepared, as_sql

_FIELDS = [field.attname for field in Task._meta.concrete_fields]

# As one comparison of rows, which an index in release order can stop at.
_AHEAD = """
    (workflows_task.priority, workflows_task.created_at, workflows_task.id)
    < (SELECT t.priority, t.created_at, t.id FROM workflows_task t WHERE t.id = %s)
"""

# From each value straight to the next in the index, however many tasks have it.
_NEEDS_IN_USE = """
    WITH RECURSIVE kinds (project_id, needs) AS (
        SELECT id, CAST('' AS text) FROM workflows_project WHERE id IN ({projects})
        UNION ALL
        SELECT project_id, (
            SELECT MIN(claim_needs) FROM workflows_task t
            WHERE t.project_id = kinds.project_id AND claim_needs > kinds.needs
        ) FROM kinds WHERE needs IS NOT NULL
    ) SELECT project_id, needs FROM kinds WHERE needs IS NOT NULL
"""

# As `gates.holding_ancestor`, given the id of a task's parent.
_HELD_BY_AN_ANCESTOR = """EXISTS (
    WITH RECURSIVE ancestors (id) AS (
        SELECT %(expressions)s UNION
        SELECT t.parent_id FROM workflows_task t JOIN ancestors USING (id) WHERE NOT t.finished
    ) SELECT 1 FROM ancestors JOIN workflows_task a USING (id)
    WHERE a.cancelled_at IS NOT NULL OR NOT a.finished AND (
        a.paused OR a.absent_blockers <> '' OR EXISTS (
            SELECT 1 FROM workflows_dependency d JOIN workflows_task b ON b.id = d.depends_on_id
            WHERE d.task_id = a.id AND (NOT b.finished OR b.cancelled_at IS NOT NULL)
            AND (b.parent_id IS NULL OR b.parent_id <> a.id)
        )
    )
)"""


def needs_in_use(project_ids: Collection[int]) -> list[tuple[int, str]]:
    """Each project with each `claim_needs` that its tasks have, and with "". One query."""
    if not project_ids:
        return []
    with connection.cursor() as cursor:
        cursor.execute(_NEEDS_IN_USE.format(projects=as_sql(project_ids)))
        return list(cursor.fetchall())


def kinds_for(offer: Offer, project_ids: Collection[int]) -> list[str]:
    """The `claim_needs` of the tasks that such an agent could take in these projects."""
    in_use = {""}
    if offer.has:
        in_use.update(needs for _, needs in needs_in_use(project_ids))
    return sorted(filter(offer.covers, in_use))


def ahead_of(task: Task) -> RawSQL:
    return RawSQL(_AHEAD, [task.pk], output_field=BooleanField())


class Candidates:
    """Work and planning are searched apart: work is bounded by limits, and planning by an index."""

    def __init__(
        self, workflows: Mapping[int, WorkflowSpec], now: datetime, keys: Collection[str] = ()
    ) -> None:
        """With `keys`, only the columns that have those keys count."""
        self.now = now
        self.open_columns: list[int] = []
        self.planning_columns: list[int] = []
        self.work_columns: list[int] = []
        for workflow in workflows.values():
            for column in workflow.columns:
                if not column.terminal:
                    self.open_columns.append(column.id)
                if keys and column.key not in keys:
                    continue
                if not has_agent_work(column, workflow.has_steps(column)):
                    continue
                if column.parking:
                    self.planning_columns.append(column.id)
                else:
                    self.work_columns.append(column.id)

    def at_work(self) -> QuerySet[Task]:
        return _free(self.now).filter(_has_work(self.work_columns))

    def first_at_work(self, project_id: int, needs: str) -> Task | None:
        columns = self.work_columns
        for row in _first_at_work(project=project_id, columns=columns, needs=needs, now=self.now):
            return Task.from_db(DEFAULT_DB_ALIAS, _FIELDS, row)
        return None

    def to_plan(self) -> QuerySet[Task]:
        return _free(self.now).filter(self._needs_a_plan())

    def all(self) -> QuerySet[Task]:
        # Given the columns only inside an OR, SQLite would read every finished task too.
        tasks = _free(self.now).filter(column__in=self.work_columns + self.planning_columns)
        return tasks.filter(_has_work(self.work_columns) | self._needs_a_plan())

    def _needs_a_plan(self) -> Q:
        # Another project's task may stand in a workflow that was not loaded.
        foreign = Q(depends_on__finished=False) & ~Q(depends_on__project=OuterRef("project"))
        unfinished = Q(depends_on__column__in=self.open_columns) | foreign
        unfinished |= Q(depends_on__cancelled_at__isnull=False)
        held = Func(F("parent"), template=_HELD_BY_AN_ANCESTOR, output_field=BooleanField())
        return Q(
            ~Exists(Dependency.objects.filter(unfinished, task=OuterRef("pk"))),
            Q(parent=None) | ~Q(held),
            absent_blockers="",
            column__in=self.planning_columns,
            planning=True,
            project__config__paused=False,
        )


def _free(now: datetime | RawSQL) -> QuerySet[Task]:
    return Task.objects.filter(
        ~Exists(Lease.objects.filter(task=OuterRef("pk"), outcome=Lease.Outcome.LIVE)),
        Q(retry_at=None) | Q(retry_at__lte=now),
        question="",
        epic=False,
        **dict.fromkeys(STOPPING_FLAGS, False),
    )


def _has_work(columns: list[int] | RawSQL) -> Q:
    return Q(column__in=columns, planning=False)


@Prepared
def _first_at_work(
    project: Any, columns: RawSQL, *, needs: RawSQL, now: RawSQL
) -> QuerySet[Any, Any]:
    tasks = _free(now).filter(_has_work(columns), project=project, claim_needs=needs)
    return tasks.order_by(*Task.RELEASE_ORDER).values_list(*_FIELDS)[:1]
