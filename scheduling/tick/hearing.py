"""Time in which the server could not hear a heartbeat does not run a lease out.

While any lease is live, each web process notes every second that it is listening. A gap in those
notes is a sleep, a restart, a full disk or a database that was away, and the leases get that
time back.
"""

import logging
import shutil
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from scheduling.models import Hearing, Lease
from scheduling.planner.state import TaskState

logger = logging.getLogger(__name__)

NOTE_EVERY = timedelta(seconds=1)
DEAF_AFTER = timedelta(seconds=2)
LOOK_AGAIN_AFTER = timedelta(seconds=5)
LEAST_ROOM = 2**20  # bytes, which a long report needs

_listening = threading.Lock()  # taken once, by the process's first request


def on_request(sender: type, **_: Any) -> None:
    """Start listening, in a process that serves real requests. Django's test client does not."""
    served = isinstance(sender, type) and issubclass(sender, WSGIHandler | ASGIHandler)
    if served and _listening.acquire(blocking=False):
        threading.Thread(target=_listen, name="tickboard-hearing", daemon=True).start()


def _listen() -> None:
    while True:
        try:
            if _live().exists() and not disk_is_full():
                note_listening()
        except Error as error:
            logger.debug("Cannot note that the server listens: %s", error)
            connection.close()
        time.sleep(NOTE_EVERY.total_seconds())


def disk_is_full() -> bool:
    """SQLite's disk. A trial write would not tell: small ones still fit into its log."""
    if connection.vendor != "sqlite":
        return False
    return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < LEAST_ROOM


def note_listening() -> None:
    now = timezone.now()
    give_time_back(now)
    if not Hearing.objects.update(at=now):
        Hearing.objects.get_or_create(pk=1, defaults={"at": now})


def give_time_back(now: datetime) -> None:
    """If the server has been deaf until now, extend the leases that were held when that began."""
    since = _deaf_since(now)
    if since is None:
        return
    held = _live().filter(expires_at__gt=since)
    # One row at a time, so that this cannot deadlock with a tick that ends several.
    for pk, seconds, expires_at in list(held.values_list("pk", "seconds", "expires_at")):
        later = min(expires_at + (now - since), now + timedelta(seconds=seconds))
        _live().filter(pk=pk, expires_at__lt=later).update(expires_at=later)


def recheck_leases(tasks: list[TaskState], *, lock: bool = False) -> list[TaskState]:
    """Look again at the leases that seem to have run out, before a plan ends them.

    With `lock`, a heartbeat that races the tick is either seen here or told that it came too late.
    """
    now = timezone.now()
    overdue = [task.id for task in tasks if task.leased_until and task.leased_until <= now]
    if not overdue:
        return tasks
    # This is read first: a fresh note means that the time has been given back already.
    since = _deaf_since(now)
    leases = _live().filter(task__in=overdue)
    if lock:
        leases = leases.select_for_update()
    ends = dict(leases.values_list("task", "expires_at"))
    for task_id, expires_at in ends.items():
        if since and since < expires_at <= now:
            ends[task_id] = now + LOOK_AGAIN_AFTER
    return [_ending_at(task, ends.get(task.id)) for task in tasks]


def _ending_at(task: TaskState, moment: datetime | None) -> TaskState:
    if moment is None:
        return task
    return task._replace(leased_until=moment)


def _deaf_since(now: datetime) -> datetime | None:
    return Hearing.objects.filter(at__lt=now - DEAF_AFTER).values_list("at", flat=True).first()


def _live() -> QuerySet[Lease]:
    # With the task named, the search can use the small index of live leases.
    return Lease.objects.filter(outcome=Lease.Outcome.LIVE, task__isnull=False)
