"""Keeps the tables that grow with time, not with work, to a fixed size."""

from datetime import datetime, timedelta

from django.apps import apps
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils import timezone
from django_q.models import Failure

from scheduling.models import Lease, Tick
from workflows.models import Submission

TICKS_KEPT = 20_000
FAILED_JOBS_KEPT = 100
LEASES_KEPT_FOR = timedelta(days=1)
SUBMISSIONS_KEPT_FOR = timedelta(days=14)  # as long as a login lasts


def prune() -> None:
    now = timezone.now()
    _keep_newest(Tick.objects.all(), "id", TICKS_KEPT)
    _keep_newest(
        Failure.objects.filter(func__startswith="scheduling."), "stopped", FAILED_JOBS_KEPT
    )
    _prune_leases(now)
    Submission.objects.filter(at__lt=now - SUBMISSIONS_KEPT_FOR).delete()
    if apps.is_installed("django.contrib.sessions"):
        apps.get_model("sessions.Session").objects.filter(expire_date__lt=now).delete()


def _prune_leases(now: datetime) -> None:
    """An unfinished task's last lease stays, since a person may yet want its log."""
    ended = Lease.objects.exclude(outcome=Lease.Outcome.LIVE)
    later = Lease.objects.filter(task=OuterRef("task"), claimed_at__gt=OuterRef("claimed_at"))
    unwanted = Q(task=None) | Q(task__finished=True) | Q(log="") | Exists(later)
    ended.filter(unwanted, expires_at__lt=now - LEASES_KEPT_FOR).delete()


def _keep_newest(rows: QuerySet[Model], order: str, count: int) -> None:
    for last in rows.order_by(f"-{order}").values_list(order, flat=True)[count : count + 1]:
        rows.filter(**{f"{order}__lte": last}).delete()
