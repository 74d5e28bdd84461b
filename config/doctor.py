"""Samples a live installation for the signs of a query storm, or of a stopped cluster."""

import time
from dataclasses import dataclass

import httpx
from django.db import connection

from scheduling import certificates
from scheduling.models import SchedulerState, Sweep
from scheduling.monitoring.health import queue_depth
from workflows.models import Project, TaskWorkflowSelection

# docs/alerts.yml has the same thresholds.
MAX_SCANS_PER_SECOND = 30
SLOWEST_HEALTH_SECONDS = 0.5
DEEPEST_QUEUE = 100


@dataclass(frozen=True)
class Reading:
    name: str
    value: float | None  # None: it could not be measured
    threshold: float
    unit: str
    advice: str

    @property
    def ok(self) -> bool:
        return self.value is not None and self.value <= self.threshold


def examine(url: str, seconds: int) -> list[Reading]:
    started, scans = time.monotonic(), selection_scans()
    latency, distrust = _slowest_health_check(url, started + seconds)
    advice = f"{url}: its {distrust}" if distrust else f"is the server at {url}?"
    rate = max(0, selection_scans() - scans) / (time.monotonic() - started)
    # The sample may catch a sweep, which rightly scans once for each project.
    allowed = MAX_SCANS_PER_SECOND + Project.objects.count() / seconds
    overdue = Sweep.OVERDUE_AFTER.total_seconds()
    return [
        Reading("scan_rate", rate, allowed, "/s", "look for a client that polls hard"),
        Reading("health_latency", latency, SLOWEST_HEALTH_SECONDS, "s", advice),
        Reading(
            "queue_depth", queue_depth(), DEEPEST_QUEUE, "jobs", "start or enlarge the cluster"
        ),
        Reading("sweep_age", Sweep.get().age, overdue, "s", "start or restart the cluster"),
    ]


def selection_scans() -> float:
    """Scans of the selection table so far. SQLite counts none, so there: the ticks' queries."""
    if connection.vendor != "postgresql":
        totals = SchedulerState.objects.values_list("totals", flat=True)
        return float(sum(each.get("selection_queries", 0) for each in totals))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT seq_scan + idx_scan FROM pg_stat_user_tables WHERE relid = %s::regclass",
            [TaskWorkflowSelection._meta.db_table],
        )
        return float(cursor.fetchone()[0])


def _slowest_health_check(url: str, until: float) -> tuple[float | None, str]:
    """None if any failed. Also why the server's certificate was refused, if it was."""
    times, failed, distrust = [0.0], False, ""
    with httpx.Client(timeout=5, trust_env=False, verify=certificates.trusted()) as client:
        while time.monotonic() < until:
            try:
                times.append(
                    client.get(f"{url}/healthz").raise_for_status().elapsed.total_seconds()
                )
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                failed, distrust = True, certificates.distrust(error)
            time.sleep(0.2)
    return None if failed else max(times), distrust
