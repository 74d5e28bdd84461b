"""The sweep replays each finished task's history once, so that no page or scrape has to."""

from datetime import UTC, datetime, timedelta

from django.db.models import Exists, Max, OuterRef

from scheduling.flow.reading import DEFAULT_DAYS, FinishedJourney, Period
from scheduling.models import Event, JourneySummary
from scheduling.models.event import MAY_FINISH
from workflows.locks import consistent_reads
from workflows.models import Task
from workflows.repository import among

MAX_A_SWEEP = 10_000  # tasks
OVERLAP = timedelta(minutes=5)  # an event is committed a little after its time


def summarise_journeys() -> None:
    """Go on from the latest summary. A task that this misses is replayed by whoever reads it."""
    with consistent_reads():
        period = Period.last(DEFAULT_DAYS)
        finishes = _next_finishes(period.since)
        if not finishes:
            return
        events = Event.objects.filter(task__in=among(finishes)).order_by()
        last_events = dict(events.values_list("task").annotate(Max("id")))
        tasks = Task.objects.filter(id__in=among(finishes))
        stamps = {pk: rest for pk, *rest in tasks.values_list("id", "version", "cost")}
        rows = []
        for journey in period.journeys(tasks):
            pk = journey.task_id
            # With no digest it is never read, and only marks how far the sweep has come.
            row = JourneySummary(
                task_id=pk, last_event=last_events[pk], at=finishes[pk].timestamp()
            )
            if journey.finish and not journey.before_upgrade:  # which depends on today's workflows
                row.task_version, row.task_cost = stamps[pk]
                row.renames = period.renames.digest
                for name, value in FinishedJourney.of(journey)._asdict().items():
                    setattr(row, name, value)
            rows.append(row)
    JourneySummary.objects.bulk_create(
        rows,
        batch_size=1_000,
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=[f.name for f in JourneySummary._meta.fields if not f.primary_key],
    )


def _next_finishes(since: datetime) -> dict[int, datetime]:
    latest = JourneySummary.objects.aggregate(latest=Max("at"))["latest"]
    if latest:
        since = max(since, datetime.fromtimestamp(latest, UTC) - OVERLAP)
    done = JourneySummary.objects.filter(task=OuterRef("task"), last_event__gte=OuterRef("id"))
    events = Event.objects.filter(MAY_FINISH, ~Exists(done), at__gte=since)
    return dict(events.order_by("at").values_list("task", "at")[:MAX_A_SWEEP])
