"""Time in which the server was down does not run a lease out.

While any lease is live, each web process writes a heartbeat of its own every second. A gap in those
is a sleep, a restart, a full disk or a database that was away, and the leases get that time back.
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
from django.utils import timezone

from scheduling.models import ServerHeartbeat
from scheduling.tick.downtime import down_since, live_leases

logger = logging.getLogger(__name__)

BEAT_EVERY = timedelta(seconds=1)
LEAST_ROOM = 2**20  # bytes, which a long report needs

_started = threading.Lock()  # taken once, by the process's first request


def on_request(sender: type, **_: Any) -> None:
    """Start beating, in a process that serves real requests. Django's test client does not."""
    served = isinstance(sender, type) and issubclass(sender, WSGIHandler | ASGIHandler)
    if served and _started.acquire(blocking=False):
        threading.Thread(target=_keep_beating, name="tickboard-heartbeat", daemon=True).start()


def _keep_beating() -> None:
    while True:
        try:
            if live_leases().exists() and not disk_is_full():
                beat()
        except Error as error:
            logger.debug("Cannot write the server's heartbeat: %s", error)
            connection.close()
        time.sleep(BEAT_EVERY.total_seconds())


def disk_is_full() -> bool:
    """SQLite's disk. A trial write would not tell: small ones still fit into its log."""
    if connection.vendor != "sqlite":
        return False
    return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < LEAST_ROOM


def beat() -> None:
    now = timezone.now()
    give_time_back(now)
    if not ServerHeartbeat.objects.update(at=now):
        ServerHeartbeat.objects.get_or_create(pk=1, defaults={"at": now})


def give_time_back(now: datetime) -> None:
    """If the server has been down until now, extend the leases that were held when that began."""
    since = down_since(now)
    if since is None:
        return
    held = live_leases().filter(expires_at__gt=since)
    # One row at a time, so that this cannot deadlock with a tick that ends several.
    for pk, seconds, expires_at in list(held.values_list("pk", "seconds", "expires_at")):
        later = min(expires_at + (now - since), now + timedelta(seconds=seconds))
        live_leases().filter(pk=pk, expires_at__lt=later).update(expires_at=later)
