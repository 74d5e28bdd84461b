"""Asking for a tick: at once because of an edit, or later because something falls due."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from scheduling.broker import enqueue
from scheduling.models import Pulse, Tick, Wake
from workflows.locks import locked_projects
from workflows.models import Project

MOST_NAMED_TASKS = 50  # a larger edit leaves one wake, which names no task
JOB_LOST_AFTER = timedelta(seconds=10)
ALARM_HORIZON = timedelta(minutes=3)  # a sweep sets any later alarm in good time


def wake(project: Project, kind: Wake.Kind, task_ids: Sequence[int] = ()) -> None:
    """Store a wake, and queue a tick unless one is on its way. The caller holds the lock."""
    named: Sequence[int | None] = task_ids if 0 < len(task_ids) <= MOST_NAMED_TASKS else [None]
    wakes = [Wake(project=project, kind=kind, task_id=task_id) for task_id in named]
    Wake.objects.bulk_create(wakes, ignore_conflicts=True)
    if _mark_queued([project.pk]):
        enqueue("tick_project", project.pk, Tick.Cause.WAKE.value)


def on_change(project_ids: Collection[int] | None, deleted: int | None = None, **_: Any) -> None:
    """Wake the projects that `workflows` says have changed."""
    kind = Wake.Kind.DELETED if deleted else Wake.Kind.EDITED
    with locked_projects(project_ids) as projects:
        if len(projects) == 1:
            wake(projects[0], kind, [deleted] if deleted else [])
            return
        wakes = [Wake(project=project, kind=kind) for project in projects]
        Wake.objects.bulk_create(wakes, ignore_conflicts=True)
        if _mark_queued(ids := [project.pk for project in projects]):
            enqueue("tick_projects", ids, Tick.Cause.WAKE.value)


def on_project_saved(instance: Project, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        Pulse.of(instance.pk)


def set_alarm(pulse: Pulse, due: datetime | None, now: datetime) -> bool:
    """Queue a tick for `due` unless an earlier one is set. If so, the caller saves `pulse`."""
    if pulse.alarm_at and pulse.alarm_at <= now:
        pulse.alarm_at = None
    earlier = pulse.alarm_at and due and pulse.alarm_at <= due
    if due is None or earlier or due > now + ALARM_HORIZON:
        return False
    pulse.alarm_at = due
    enqueue("tick_project", pulse.project_id, Tick.Cause.TIMER.value, at=due)
    return True


def _mark_queued(project_ids: list[int]) -> int:
    now = timezone.now()
    unqueued = Q(queued_at=None) | Q(queued_at__lt=now - JOB_LOST_AFTER)
    return Pulse.objects.filter(unqueued, project__in=project_ids).update(queued_at=now)
