"""Reading the last 60 days. Use it inside `consistent_reads`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.expressions import RawSQL

from scheduling.flow.reading import TASKS_AT_ONCE, Epoch
from scheduling.forecast.model.learning import Offers
from scheduling.forecast.model.past import PastEvent, PastTask, TaskReplay
from scheduling.models import Event, Token
from scheduling.planner.routing import Offer
from workflows.definition import WorkflowSpec
from workflows.lookup import batches
from workflows.models import Dependency, Project, ProjectConfig, Task
from workflows.prepared import Prepared

PERIOD = timedelta(days=60)
MOST_OWN = 1_000  # the latest finished tasks
MOST_OTHERS = 300


def read_pasts(
    project_id: int, workflows: Mapping[int, WorkflowSpec], now: datetime
) -> Iterator[PastTask]:
    by_key = {workflow.key: workflow for workflow in workflows.values()}
    for some in batches(_task_ids(project_id, workflows, now), TASKS_AT_ONCE):
        tasks = {
            pk: PastTask(pk, its_project, frozenset(steps.splitlines()), files, linked)
            for pk, its_project, steps, files, linked in _tasks(ids=some)
        }
        for task_id, events in groupby(_events(ids=some), itemgetter(0)):
            yield TaskReplay(tasks[task_id], by_key).run(map(PastEvent._make, events))


def read_offers() -> Offers:
    """What each token's agents have said that they have."""
    offers: dict[str, frozenset[Offer]] = defaultdict(frozenset)
    for name, noted in Token.objects.values_list("name", "offers"):
        if noted:
            offers[name] |= set(map(Offer.read, noted))
    return dict(offers)


def _task_ids(project_id: int, workflows: Mapping[int, WorkflowSpec], now: datetime) -> list[int]:
    """Other teams' tasks are left out: their lengths and costs are their own affair."""
    team = ProjectConfig.objects.get(project=project_id).team_id
    others = Project.objects.filter(config__team=team).exclude(pk=project_id)
    terminal = [c.id for workflow in workflows.values() for c in workflow.columns if c.terminal]
    finished = Task.objects.filter(column__in=terminal, entered_at__gte=now - PERIOD, started=True)
    latest = (
        finished.filter(cancelled_at=None)
        .order_by("-entered_at", "-id")
        .values_list("id", flat=True)
    )
    open_columns = [c.id for w in workflows.values() for c in w.columns if not c.terminal]
    under_way = Task.objects.filter(
        Q(started=True) | Q(planned=True), project=project_id, column__in=open_columns
    )
    return sorted(
        [
            *under_way.values_list("id", flat=True),
            *latest.filter(project=project_id)[:MOST_OWN],
            *latest.filter(project__in=list(others.values_list("id", flat=True)))[:MOST_OTHERS],
        ]
    )


@Prepared
def _tasks(ids: RawSQL) -> QuerySet[Any, Any]:
    linked = Exists(Dependency.objects.filter(task=OuterRef("pk")))
    tasks = Task.objects.filter(id__in=ids)
    return tasks.values_list("id", "project", "steps_done", "changed_files", linked)


@Prepared
def _events(ids: RawSQL) -> QuerySet[Any, Any]:
    why = Case(
        When(kind=Event.Kind.MOVED, then="text"), default=Value(""), output_field=TextField()
    )
    computed = {"at": Epoch("at"), "why": why}
    fields: list[Any] = [computed.get(name, name) for name in PastEvent._fields]
    events = Event.objects.filter(task__in=ids).exclude(kind=Event.Kind.WARNING)
    return events.order_by("task_id", "id").values_list(*fields)
