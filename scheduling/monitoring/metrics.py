"""/metrics: django-prometheus's own, and the ticks' totals and flow figures from the database."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from django.conf import settings
from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden
from django.utils.crypto import constant_time_compare
from django_prometheus.exports import ExportToDjangoView
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from scheduling.models import SchedulerState, Sweep, Target
from scheduling.monitoring.flow import FlowFigures
from scheduling.monitoring.health import queue_depth
from scheduling.monitoring.spend import SpendFigures
from scheduling.tick.meter import BOUNDS, COUNTERS, HISTOGRAMS
from workflows.models import Project


@transaction.non_atomic_requests
def metrics(request: HttpRequest) -> HttpResponse:
    if not _allowed(request):
        return HttpResponseForbidden(
            "Send `Authorization: Bearer` with TICKBOARD_METRICS_TOKEN.\n",
            content_type="text/plain",
        )
    registry = CollectorRegistry()
    registry.register(Totals())
    registry.register(FlowFigures())
    registry.register(SpendFigures())
    response: HttpResponse = ExportToDjangoView(request)
    try:
        response.write(generate_latest(registry))
    except Error:
        return HttpResponse("The database is unavailable.\n", content_type="text/plain", status=503)
    return response


def _allowed(request: HttpRequest) -> bool:
    if token := getattr(settings, "TICKBOARD_METRICS_TOKEN", ""):
        return constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
    # Behind a proxy every request is local, so a site with a public address needs the token.
    proxied = getattr(settings, "TICKBOARD_URL", "") or "X-Forwarded-For" in request.headers
    return not proxied and request.META.get("REMOTE_ADDR") in ("127.0.0.1", "::1")


class Totals(Collector):
    def collect(self) -> Iterator[Metric]:
        sums: dict[str, float] = defaultdict(float)
        for totals in SchedulerState.objects.values_list("totals", flat=True):
            for name, amount in totals.items():
                sums[name] += amount
        for name, text in COUNTERS.items():
            yield CounterMetricFamily(f"tickboard_{name}", text, sums[name])
        for name, text in HISTOGRAMS.items():
            counts = accumulate(sums[f"{name}:{bound}"] for bound in BOUNDS)
            buckets = list(zip(map(floatToGoString, BOUNDS), counts, strict=True))
            yield HistogramMetricFamily(f"tickboard_{name}", text, buckets, sums[f"{name}:sum"])
        swept = Sweep.get().finished_at
        yield GaugeMetricFamily(
            "tickboard_last_sweep_timestamp_seconds",
            "When a sweep last finished; 0 if none has.",
            swept.timestamp() if swept else 0,
        )
        yield GaugeMetricFamily("tickboard_queue_depth", "Jobs due and not taken.", queue_depth())
        yield GaugeMetricFamily("tickboard_projects", "Projects.", Project.objects.count())
        yield GaugeMetricFamily(
            "tickboard_notification_targets_failing",
            "Targets that did not take their last message.",
            Target.objects.exclude(failing_since=None).count(),
        )
