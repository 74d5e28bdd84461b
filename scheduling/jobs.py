"""What the django-q2 cluster runs. A job may be delivered twice, so each is safe to repeat."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from scheduling.agents import pull_requests, unmet
from scheduling.cluster.broker import enqueue
from scheduling.edits.trials import update_stale_trials
from scheduling.flow.summaries import summarise_journeys
from scheduling.forecast import serving
from scheduling.models import Sweep, Tick
from scheduling.monitoring import housekeeping
from scheduling.notifications.raising import announce_budgets, announce_verdicts
from scheduling.readers import feed
from scheduling.tasks import other_projects
from scheduling.tick import run_full_pass, run_tick
from workflows.exceptions import NotFound
from workflows.locks import is_lock_timeout, lock_timeout
from workflows.models import Project

logger = logging.getLogger(__name__)

PART = 10  # projects queued at a time: a wake waits behind no more than these
LOCK_PATIENCE_MS = 500
RETRY_SECONDS = (1, 2, 5, 10, 20)  # after these, the next sweep tries again
SWEEP_LOST_AFTER = timedelta(seconds=30)


def tick_project(project_id: int, cause: str, attempt: int = 0) -> None:
    """Tick one project. If it is busy or fails, free the worker and try again later."""
    try:
        with lock_timeout(ms=LOCK_PATIENCE_MS):
            if cause == Tick.Cause.FULL_PASS:
                run_full_pass(project_id)
            else:
                run_tick(project_id, cause=Tick.Cause(cause))
    except NotFound as error:
        logger.info("Not ticking: %s", error)
    except Exception as error:
        if not is_lock_timeout(error):
            logger.exception("The tick of project %s failed", project_id)
        if attempt < len(RETRY_SECONDS):
            at = timezone.now() + timedelta(seconds=RETRY_SECONDS[attempt])
            enqueue("tick_project", project_id, cause, attempt + 1, at=at)


@transaction.atomic
def tick_projects(project_ids: list[int], cause: str) -> None:
    """Queue the first few projects' ticks, and behind them this job again for the rest."""
    for project_id in project_ids[:PART]:
        enqueue("tick_project", project_id, cause)
    if rest := project_ids[PART:]:
        enqueue("tick_projects", rest, cause)


def tick_dependents(project_id: int, task_ids: list[int]) -> None:
    with suppress(NotFound):
        other_projects.tick_dependents(project_id, task_ids)


def check_loops(project_id: int) -> None:
    with suppress(NotFound):
        other_projects.pause_loops(project_id)


def sweep() -> None:
    """Tick every project, whatever woke or failed to wake it. The Schedule runs it each minute."""
    with transaction.atomic():
        state, _ = Sweep.objects.select_for_update().get_or_create(pk=1)
        if state.advanced_at and timezone.now() - state.advanced_at < SWEEP_LOST_AFTER:
            return
        sweep_part(after=0)
        enqueue("check_pull_requests")
    unmet.defer_unmet()
    housekeeping.prune()
    feed.number_events()  # so that its first reader finds no backlog
    summarise_journeys()
    serving.tidy_up()
    update_stale_trials()
    announce_verdicts()
    announce_budgets()


@transaction.atomic
def sweep_part(after: int) -> None:
    """Queue the next few projects' ticks. The sweep is finished when none are left."""
    projects = Project.objects.filter(id__gt=after).order_by("id")
    if part := list(projects.values_list("id", flat=True)[:PART]):
        tick_projects(part, Tick.Cause.SWEEP.value)
        enqueue("sweep_part", part[-1])
        Sweep.objects.update(advanced_at=timezone.now())
    else:
        Sweep.objects.update(advanced_at=None, finished_at=timezone.now())


def check_pull_requests() -> None:
    pull_requests.check_all()


def check_budgets() -> None:
    announce_budgets()


def make_forecasts() -> None:
    serving.work_a_slice()
