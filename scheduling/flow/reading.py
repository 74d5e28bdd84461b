"""Loads journeys. The cost follows the tasks of the period, whatever finished before it."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import (
    Count,
    Exists,
    F,
    Field,
    FilteredRelation,
    Func,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    Value,
)
from django.db.models.expressions import RawSQL
from django.utils import timezone

from scheduling.flow.journey import Journey, Moment, replay
from scheduling.flow.renames import Renames
from scheduling.flow.unstamped import UnstampedEvents
from scheduling.models import Event
from scheduling.models.event import MAY_FINISH
from scheduling.teams import SITE, ProjectAccess
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.lookup import batches
from workflows.models import Project, Task
from workflows.prepared import Prepared
from workflows.selection import SelectionCache

DEFAULT_DAYS = 30
MAX_DAYS = 3_650
TASKS_AT_ONCE = 1_000  # whose events are in memory


class Epoch(Func):
    """A time as seconds since 1970. Parsing one costs more than all the rest of an event."""

    template = "date_part('epoch', %(expressions)s)"
    output_field: Any = Field()  # a FloatField would convert each value again

    def as_sqlite(self, compiler: Any, connection: Any, **kwargs: Any) -> Any:
        template = "(julianday(%(expressions)s) - julianday('1970-01-01')) * 86400"
        return self.as_sql(compiler, connection, template=template, **kwargs)


MOMENT_FIELDS = [{"at": Epoch("at")}.get(name, name) for name in Moment._fields]


class FinishedJourney(NamedTuple):
    """A journey that has ended, and how the task stood at that moment."""

    at: float
    workflow: str
    revision: int | None
    rule: str
    cycle_seconds: float | None
    work_seconds: float
    wait_seconds: float
    planning_seconds: float
    send_backs: int
    failures: int
    cost: float | None
    stays: str  # JSON, which few readers need: [workflow, column, kind, work, wait] for each place
    before_upgrade: bool = False

    @classmethod
    def of(cls, journey: Journey) -> "FinishedJourney":
        end, work, wait = journey.finish, journey.work, journey.wait
        assert end
        stays = [(*place, work.get(place), wait.get(place)) for place in work | wait]
        return cls(
            end.at, end.workflow, end.revision, end.rule,
            journey.cycle_seconds, journey.work_seconds, journey.wait_seconds,
            journey.planning_seconds, journey.send_backs, journey.failures, journey.cost,
            json.dumps(stays), journey.before_upgrade,
        )  # fmt: skip


@dataclass(frozen=True)
class Period:
    """The last few days of one project, or of all. Use it inside `consistent_reads`."""

    project: Project | None
    since: datetime
    until: datetime
    cache: SelectionCache
    access: ProjectAccess = SITE  # without a project, those that count

    @classmethod
    def last(
        cls, days: int, project: Project | None = None, access: ProjectAccess = SITE
    ) -> "Period":
        if not 1 <= days <= MAX_DAYS:
            raise Invalid(f"days must be from 1 to {MAX_DAYS:,}, not {days}")
        now = timezone.now()
        return cls(project, now - timedelta(days=days), now, SelectionCache(), access)

    @property
    def workflows(self) -> Mapping[int, WorkflowSpec]:
        return self.cache.workflows()

    def closed_tasks(self) -> QuerySet[Task]:
        """Those that came to a terminal column in the period, by whatever way."""
        terminal = [c.id for w in self.workflows.values() for c in w.columns if c.terminal]
        return self._tasks().filter(column__in=terminal, entered_at__gte=self.since)

    def started_tasks(self) -> QuerySet[Task]:
        """The work in progress now."""
        columns = [c for w in self.workflows.values() for c in w.columns if not c.terminal]
        active = [column.id for column in columns if column.active]
        return self._tasks().filter(
            Q(started=True) | Q(column__in=active), column__in=[column.id for column in columns]
        )

    def cancelled(self) -> tuple[int, float]:
        """How many tasks were cancelled here in the period, and what they had cost."""
        moves = Event.objects.filter(task=OuterRef("pk"), kind=Event.Kind.MOVED)
        tasks = self.closed_tasks().filter(Exists(moves)).exclude(cancelled_at=None)
        totals = tasks.aggregate(count=Count("id"), cost=Sum("cost", default=0))
        return totals["count"], totals["cost"]

    def finished(self, *, without: Collection[str] = ()) -> list[FinishedJourney]:
        """From the summaries that still hold, and by replaying the other tasks.

        The fields named in `without` may come as None, which saves reading them.
        """
        since = self.since.timestamp()
        holds = Q(
            journey_summary__task_version=F("version"),
            journey_summary__task_cost=F("cost"),
            journey_summary__renames=self.renames.digest,
            journey_summary__at__gte=since,
        )
        finishes = Event.objects.filter(MAY_FINISH, task=OuterRef("pk"), at__gte=self.since)
        tasks = self.closed_tasks().filter(Exists(finishes), cancelled_at=None)
        tasks = tasks.annotate(summary=FilteredRelation("journey_summary", condition=holds))
        fields: dict[str, Any] = {name: f"summary__{name}" for name in FinishedJourney._fields}
        fields |= {name: Value(None, Field()) for name in without}
        fields["before_upgrade"] = Value(False)  # the sweep summarises no such journey
        found = {}
        unsummarised: list[int] = []
        for row in tasks.values_list("id", *fields.values()):
            journey = tuple.__new__(FinishedJourney, row[1:])
            if journey.workflow is None:
                unsummarised.append(row[0])
            else:
                found[row[0]] = journey
        for each in self._replay(unsummarised):
            if each.finish and each.finish.at >= since:
                found[each.task_id] = FinishedJourney.of(each)
        return [found[pk] for pk in sorted(found)]

    def journeys(self, tasks: QuerySet[Task]) -> Iterator[Journey]:
        """One for each of these tasks that has a history."""
        return self._replay(tasks.values_list("id", flat=True))

    def _replay(self, task_ids: Iterable[int]) -> Iterator[Journey]:
        for some in batches(sorted(task_ids), TASKS_AT_ONCE):
            guesses = UnstampedEvents(self.workflows, some)
            for task_id, history in groupby(_events(tasks=some), itemgetter(0)):
                moments = map(Moment._make, history)
                if self.renames:
                    moments = map(self.renames.update, moments)
                yield replay(task_id, map(guesses.complete, moments))

    @cached_property
    def renames(self) -> Renames:
        return Renames()

    def _tasks(self) -> QuerySet[Task]:
        tasks = Task.objects.filter(epic=False)  # an epic's work is its children's
        if self.project is None:
            # Naming the projects lets the index on column, project and time skip older tasks.
            projects = self.access.narrow(Project.objects.all())
            return tasks.filter(project__in=list(projects.values_list("id", flat=True)))
        return tasks.filter(project=self.project.pk)


@Prepared
def _events(tasks: RawSQL) -> QuerySet[Any, Any]:
    events = Event.objects.filter(task__in=tasks).exclude(kind=Event.Kind.WARNING)
    return events.order_by("task_id", "id").values_list(*MOMENT_FIELDS)
