"""A tick ends no lease that ran out while the server was down. See `agents/server_heartbeat.py`."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from scheduling.models import Lease, ServerHeartbeat
from scheduling.planner.state import TaskState

DOWN_AFTER = timedelta(seconds=2)
LOOK_AGAIN_AFTER = timedelta(seconds=5)


def recheck_leases(tasks: list[TaskState], *, lock: bool = False) -> list[TaskState]:
    """Look again at the leases that seem to have run out, before a plan ends them.

    With `lock`, a heartbeat that races the tick is either seen here or told that it came too late.
    """
    now = timezone.now()
    overdue = [task.id for task in tasks if task.leased_until and task.leased_until <= now]
    if not overdue:
        return tasks
    # This is read first: a fresh heartbeat means that the time has been given back already.
    since = down_since(now)
    leases = live_leases().filter(task__in=overdue)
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


def down_since(now: datetime) -> datetime | None:
    return (
        ServerHeartbeat.objects.filter(at__lt=now - DOWN_AFTER).values_list("at", flat=True).first()
    )


def live_leases() -> QuerySet[Lease]:
    # With the task named, the search can use the small index of live leases.
    return Lease.objects.filter(outcome=Lease.Outcome.LIVE, task__isnull=False)
