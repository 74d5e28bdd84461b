"""Sends notices, at least once. `qcluster` runs it in its first process, which ticks nothing."""

import logging
import time
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Max, Min
from django.utils import timezone

from scheduling.models import Notice, Target
from scheduling.notifications import raising, wording
from scheduling.notifications.sending import TIMEOUT_SECONDS, Sending
from workflows.lookup import batches

logger = logging.getLogger(__name__)

ROUND_SECONDS = 2
UNATTENDED_EVERY = 30  # seconds; the first look waits too, for agents to return after a restart
MAX_AT_ONCE = 8

BURST_ENDS_AFTER = timedelta(seconds=3)
BURST_CUT_AFTER = timedelta(seconds=20)
BETWEEN_MESSAGES = timedelta(seconds=10)
SOONEST_RETRY = timedelta(seconds=5)
LATEST_RETRY = timedelta(minutes=5)
_RESERVED_FOR = timedelta(seconds=TIMEOUT_SECONDS + 5)


class _UnderWay(NamedTuple):
    sending: Sending
    notice_ids: list[int]


class Dispatcher:
    def __init__(self) -> None:
        self._under_way: dict[int, _UnderWay] = {}  # by target
        self._look_for_agents_at = time.monotonic() + UNATTENDED_EVERY

    @property
    def busy(self) -> bool:
        return bool(self._under_way)

    def make_round(self) -> None:
        """Record the sendings that have ended, and begin those that are due. It waits for none."""
        try:
            for target_id, each in list(self._under_way.items()):
                if each.sending.has_ended:
                    del self._under_way[target_id]
                    arrived = each.notice_ids if each.sending.reached_anybody else []
                    record_outcome(target_id, each.sending.outcome(), arrived)
            self._begin_those_due()
            if time.monotonic() >= self._look_for_agents_at:
                self._look_for_agents_at = time.monotonic() + UNATTENDED_EVERY
                raising.report_unattended()
        except Exception as error:  # the notices are still there, for a later round
            logger.warning("Could not send notifications: %s: %s", type(error).__name__, error)
            connection.close()

    def stop(self) -> None:
        """What was under way is sent again, by the next cluster to start."""
        for each in self._under_way.values():
            each.sending.abandon()
        Target.objects.filter(pk__in=list(self._under_way)).update(next_try_at=timezone.now())
        self._under_way.clear()

    def _begin_those_due(self) -> None:
        now = timezone.now()
        for target_id in _due_targets(now):
            if target_id in self._under_way or len(self._under_way) == MAX_AT_ONCE:
                continue
            unreserved = Target.objects.filter(pk=target_id, next_try_at__lte=now)
            if unreserved.update(next_try_at=now + _RESERVED_FOR):
                self._begin(Target.objects.get(pk=target_id))

    def _begin(self, target: Target) -> None:
        kinds = dict(target.notices.values_list("id", "kind"))
        listed = list(target.notices.filter(id__in=list(kinds)[: wording.MAX_LISTED]))
        if listed:
            message = wording.compose(listed, Counter(kinds.values()))
            self._under_way[target.pk] = _UnderWay(Sending(target.url, message), list(kinds))


def _due_targets(now: datetime) -> list[int]:
    """Those whose burst of notices has ended, or has gone on for long enough."""
    if not Notice.objects.exists():
        return []
    bursts = (
        Notice.objects.filter(target__next_try_at__lte=now)
        .values_list("target")
        .annotate(first=Min("created_at"), last=Max("created_at"))
        .order_by("target__next_try_at")
    )
    return [
        target_id
        for target_id, first, last in bursts
        if now - last >= BURST_ENDS_AFTER or now - first >= BURST_CUT_AFTER
    ]


@transaction.atomic
def record_outcome(target_id: int, error: str, arrived: list[int]) -> None:
    """Forget the notices that arrived. Keep the others, and try less often as the trouble lasts."""
    target = Target.objects.select_for_update(no_key=True).filter(pk=target_id).first()
    if target is None:
        return
    now = timezone.now()
    target.last_error = error
    if error:
        logger.warning("Could not notify %s: %s", target, error)
        target.failing_since = target.failing_since or now
    else:
        target.failing_since = None
    if arrived:
        target.last_sent_at = now
        target.next_try_at = now + BETWEEN_MESSAGES
        for some in batches(arrived):
            Notice.objects.filter(id__in=some).delete()
    else:
        pause = (now - (target.failing_since or now)) / 2
        target.next_try_at = now + min(max(pause, SOONEST_RETRY), LATEST_RETRY)
    target.save()
