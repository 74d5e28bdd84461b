"""The cluster makes one forecast at a time, in short slices, so that no wake waits for it."""

import logging
import time
from datetime import timedelta
from hashlib import blake2b

from django.db import transaction
from django.db.models import F, Max, Q
from django.utils import timezone
from django_q.signing import SignedPackage

from scheduling.cluster.broker import enqueue
from scheduling.forecast.model.answer import Forecaster
from scheduling.forecast.questions import ForecastQuestion, prepare
from scheduling.models import Event, StoredForecast, Sweep
from workflows.exceptions import Conflict, Refused
from workflows.models import Change

logger = logging.getLogger(__name__)

SLICE_SECONDS = 1
TURN_LOST_AFTER = timedelta(seconds=60)  # the cluster has ended its job by then
FRESH_FOR = timedelta(seconds=30)
FRESH_IF_QUIET = timedelta(minutes=15)
KEPT_FOR = timedelta(days=7)
MAX_PENDING = 10  # in one project


def ask(question: ForecastQuestion, *, fresh_for: timedelta = FRESH_FOR) -> StoredForecast:
    """The latest answer, if there is one. A new one is begun if that is out of date."""
    key = blake2b(repr(question).encode(errors="replace"), digest_size=16).hexdigest()
    rows = StoredForecast.objects.filter(project=question.project).defer("state", "question")
    stored, last_event = rows.filter(key=key).first(), _last_event()
    if stored and (stored.pending or _is_fresh(stored, last_event, fresh_for)):
        return stored
    if rows.filter(pending=True).count() >= MAX_PENDING:
        raise Conflict(f"{MAX_PENDING} forecasts of this project are being made; wait for those")
    asked = {
        "question": SignedPackage.dumps(question),
        "asked_at": timezone.now(),
        "last_event": last_event,
        "pending": True,
        "progress": 0,
    }
    with transaction.atomic():
        stored, _ = rows.update_or_create(project=question.project, key=key, defaults=asked)
        enqueue("make_forecasts")
    return stored


def _is_fresh(stored: StoredForecast, last_event: str, fresh_for: timedelta) -> bool:
    age = timezone.now() - stored.asked_at
    ours, now = stored.last_event.split(), last_event.split()
    if ours == now:
        return age < FRESH_IF_QUIET
    return ours[1] == now[1] and age < fresh_for


def _last_event() -> str:
    return " ".join(str(model.objects.aggregate(id=Max("id"))["id"]) for model in (Event, Change))


def work_a_slice() -> None:
    """Advance the forecast that has waited longest, unless another worker is at one."""
    now = timezone.now()
    Sweep.objects.get_or_create(pk=1)
    free = Q(forecasting_since=None) | Q(forecasting_since__lt=now - TURN_LOST_AFTER)
    if not Sweep.objects.filter(free).update(forecasting_since=now):
        return  # that worker goes on until none is pending
    pending = StoredForecast.objects.filter(pending=True)
    try:
        stored = pending.order_by(F("advanced_at").asc(nulls_first=True), "id").first()
        if stored:
            pending.filter(pk=stored.pk).update(**_advanced(stored), advanced_at=timezone.now())
    finally:
        Sweep.objects.update(forecasting_since=None)
    if pending.exists():
        enqueue("make_forecasts")


def _advanced(stored: StoredForecast) -> dict[str, object]:
    deadline = time.monotonic() + SLICE_SECONDS
    done = {"pending": False, "state": "", "progress": 1}
    refused = done | {"answer": None, "details": {}}
    try:
        forecaster: Forecaster = (
            SignedPackage.loads(stored.state)
            if stored.state
            else prepare(SignedPackage.loads(stored.question))
        )
        while forecaster.progress < 1:
            forecaster.step()
            if time.monotonic() > deadline:
                break
    except Refused as error:
        return refused | {"refusal": str(error)}
    except Exception:
        logger.exception("The forecast of project %s failed", stored.project_id)
        return refused | {"refusal": "the forecast failed; the cluster's log says why"}
    fields: dict[str, object] = dict(done)
    if forecaster.progress < 1:
        fields = {"state": SignedPackage.dumps(forecaster), "progress": forecaster.progress}
    if forecaster.progress == 1 or (forecaster.has_answer and stored.answer is None):
        fields |= {"answer": forecaster.answer(), "details": forecaster.details(), "refusal": ""}
    return fields


def tidy_up() -> None:
    """For the sweep: forget old questions, and take up what a killed worker left."""
    StoredForecast.objects.filter(asked_at__lt=timezone.now() - KEPT_FOR).delete()
    if StoredForecast.objects.filter(pending=True).exists():
        enqueue("make_forecasts")
