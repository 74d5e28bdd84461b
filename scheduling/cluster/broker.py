"""django-q2's ORM broker, made to serve jobs in order, delay them, and wait on NOTIFY."""

import logging
import time
from datetime import datetime

from django.db import Error, connection
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ
from django_q.tasks import async_task

logger = logging.getLogger(__name__)

_CHANNEL = "tickboard_jobs"
_LISTEN_SECONDS = 1  # delayed jobs send no NOTIFY, so they are this late at worst
_POLL_SECONDS = 0.15
_RETRY_SECONDS = 1


def enqueue(job: str, *args: object, at: datetime | None = None) -> int | None:
    """Queue a function of `scheduling.jobs`, for now or for `at`, in the current transaction.

    Returns the id of its row in the queue, which stays there until the job has run.
    """
    broker = Broker(not_before=at)
    async_task(f"scheduling.jobs.{job}", *args, broker=broker)
    return broker.last_queued


class Broker(ORM):  # type: ignore[misc]
    not_before: datetime | None = None
    last_queued: int | None = None
    _listening_on: object = None
    _failing = False

    def __init__(self, list_key: str | None = None, not_before: datetime | None = None) -> None:
        super().__init__(list_key)
        self.not_before = not_before

    def enqueue(self, task: str) -> int:
        due = self.not_before or timezone.now()
        job = OrmQ.objects.create(key=self.list_key, payload=task, lock=due)
        if connection.vendor == "postgresql" and not self.not_before:
            with connection.cursor() as cursor:
                cursor.execute(f"NOTIFY {_CHANNEL}")
        self.last_queued = int(job.pk)
        return self.last_queued

    def dequeue(self) -> list[tuple[int, str]]:
        """On an error, django-q2 would log a traceback, sleep for 10 s and end the process."""
        try:
            taken = self._take_or_wait()
        except Error as error:
            if not self._failing:
                logger.warning("Cannot take jobs, and will keep trying: %s", error)
            self._failing = True
            connection.close()
            time.sleep(_RETRY_SECONDS)
            return []
        self._failing = False
        return taken

    def acknowledge(self, task_id: int) -> None:
        try:
            super().acknowledge(task_id)
        except Error as error:
            logger.warning("Cannot note that a job is done, so it will run again: %s", error)
            connection.close()

    def _take_or_wait(self) -> list[tuple[int, str]]:
        jobs = self.get_connection().filter(key=self.list_key)
        self._listen()
        due = jobs.filter(lock__lte=timezone.now()).order_by("lock")
        found = list(due.values_list("id", "lock", "payload")[: Conf.BULK])
        if not found:
            self._wait()
        # The update finds nothing if another cluster took the job first.
        return [
            (pk, payload)
            for pk, lock, payload in found
            if jobs.filter(id=pk, lock=lock).update(lock=self.timeout(None))
        ]

    def _listen(self) -> None:
        if connection.vendor == "postgresql":
            connection.close_if_health_check_failed()
            if connection.connection is None or connection.connection is not self._listening_on:
                with connection.cursor() as cursor:
                    cursor.execute(f"LISTEN {_CHANNEL}")
                self._listening_on = connection.connection

    def _wait(self) -> None:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors:
                list(connection.connection.notifies(timeout=_LISTEN_SECONDS, stop_after=1))
        else:
            time.sleep(_POLL_SECONDS)
