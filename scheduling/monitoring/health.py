"""Whether the installation is alive."""

from django.db import Error, transaction
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django_q.models import OrmQ

from scheduling.agents.server_heartbeat import disk_is_full
from scheduling.models import Sweep


@transaction.non_atomic_requests  # or a host's ATOMIC_REQUESTS would fail before the view
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """One query. "Degraded" comes with 200: reads work, and a restart would not help."""
    try:
        sweep = Sweep.get()
    except Error:
        return JsonResponse({"status": "down", "database": "unavailable"}, status=503)
    full = disk_is_full()
    return JsonResponse(
        {
            "status": "degraded" if sweep.overdue or full else "ok",
            "database": "disk-full" if full else "ok",
            "sweep": "overdue" if sweep.overdue else "ok",
            "last_sweep_seconds_ago": sweep.age and round(sweep.age, 1),
        }
    )


def queue_depth() -> int:
    """The jobs that are due and that no cluster has taken."""
    return int(OrmQ.objects.filter(lock__lte=timezone.now()).count())
