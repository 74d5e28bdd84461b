"""Tells a cluster that has stopped from one that only has a project which cannot be ticked."""

import time
from datetime import timedelta

from django.db import Error, connection, transaction
from django.utils import timezone
from django_q.models import OrmQ

from scheduling.cluster.broker import enqueue
from scheduling.models import Sweep, Tick, Wake

SILENCE = timedelta(seconds=20)
PROBE_SECONDS = 30


class Watchdog:
    """When ticks are overdue it queues a sweep, as a probe.

    A cluster that runs it, or any job that was queued before it, is alive.
    """

    def __init__(self) -> None:
        self._probe: int | None = None
        self._answer_by = 0.0
        self._jobs_then = 0

    def cluster_is_stuck(self) -> bool:
        try:
            return self._probe_is_unanswered()
        except Error:  # a restart would not bring the database back
            connection.close()
            self._probe = None
            return False

    def _probe_is_unanswered(self) -> bool:
        if not _ticks_are_overdue():
            self._probe = None
            return False
        if self._probe is None:
            with transaction.atomic():  # so that it is counted before a worker can take it
                self._probe = enqueue("sweep")
                self._jobs_then = self._jobs_up_to_probe()
            self._answer_by = time.monotonic() + PROBE_SECONDS
            return False
        if time.monotonic() < self._answer_by:
            return False
        unanswered = self._jobs_up_to_probe() >= self._jobs_then
        self._probe = None
        return unanswered

    def _jobs_up_to_probe(self) -> int:
        return int(OrmQ.objects.filter(pk__lte=self._probe).count())


def _ticks_are_overdue() -> bool:
    """The cluster has ended no tick for a while, although a wake or the sweep waits for one."""
    since = timezone.now() - SILENCE
    # A wake is no sign of it: the web server answers some itself.
    by_the_cluster = [Tick.Cause.FULL_PASS, Tick.Cause.TIMER, Tick.Cause.SWEEP]
    last = Tick.objects.filter(cause__in=by_the_cluster).values_list("at", flat=True).first()
    if last and last > since:
        return False
    return Wake.objects.filter(created_at__lt=since).exists() or Sweep.get().overdue
