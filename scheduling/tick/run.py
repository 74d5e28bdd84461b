import logging
from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from scheduling.models import SchedulerState, Tick, Wake
from scheduling.planner.plan import Plan, make_plan
from scheduling.planner.warnings import survey
from scheduling.tick.apply import ACTOR, apply_plan
from scheduling.tick.meter import Meter, TickReport
from scheduling.tick.rules import note_facts, note_values, write_reselections
from scheduling.tick.snapshot import load_snapshot
from scheduling.tick.wakes import (
    PendingWake,
    clear_wakes,
    read_wakes,
    set_alarm,
    set_full_pass,
    unstored_wakes,
    wake,
    worth_a_plan,
)
from scheduling.tick.window import plan_for_wakes
from workflows.locks import locked_project
from workflows.models import Project
from workflows.selection import SelectionCache

logger = logging.getLogger(__name__)


def run_tick(
    project_id: int, *, cause: Tick.Cause = Tick.Cause.MANUAL, now: datetime | None = None
) -> TickReport:
    """Move every task of the project that can move. All of it happens, or none.

    A wake's tick looks only at the window, and queues a full pass if that was not enough.
    """
    with Meter(project_id, cause, SelectionCache()) as meter, locked_project(project_id) as project:
        _tick(project_id, cause, read_wakes(project_id), meter, now or timezone.now())
    return meter.report(project)


def tick_now(project: Project, kind: Wake.Kind, task_ids: Sequence[int]) -> None:
    """Like `wake`, but tick at once, in the caller's transaction. The caller holds the lock.

    If the tick fails, the caller's edit stands and the wake is stored.
    """
    cause = Tick.Cause.WAKE
    try:
        with Meter(project.pk, cause, SelectionCache()) as meter, transaction.atomic():
            wakes = read_wakes(project.pk) + unstored_wakes(kind, task_ids)
            _tick(project.pk, cause, wakes, meter, timezone.now())
    except Exception:
        logger.exception("The tick of project %s failed", project.pk)
        wake(project, kind, task_ids)


def _tick(
    project_id: int, cause: Tick.Cause, wakes: list[PendingWake], meter: Meter, now: datetime
) -> None:
    selections = meter.selections
    scheduler_state = SchedulerState.locked(project_id)
    if cause is not Tick.Cause.WAKE:
        snapshot = load_snapshot(project_id, selections, lock=True)
        _carry_out(make_plan(snapshot, now), scheduler_state, meter, now)
    elif worth_a_plan(wakes, selections):
        _carry_out(
            plan_for_wakes(scheduler_state, wakes, selections, now), scheduler_state, meter, now
        )
    meter.record(scheduler_state, wakes, clear_wakes(wakes, selections))
    scheduler_state.end_tick()


def _carry_out(plan: Plan, scheduler_state: SchedulerState, meter: Meter, now: datetime) -> None:
    snapshot = plan.board.snapshot
    new_warnings = []
    if snapshot.whole:  # warnings are about the whole board
        findings = survey(plan, scheduler_state.warnings)
        scheduler_state.remember(findings)
        new_warnings = findings.new_warnings
    write_reselections(snapshot.project_id, plan.reselected, snapshot.workflows, actor=ACTOR)
    note_facts(plan.facts)
    note_values("required", plan.required)
    apply_plan(plan, new_warnings)
    note_values("claim_needs", plan.claim_needs)
    set_alarm(scheduler_state, plan.next_due, now)
    set_full_pass(scheduler_state, plan, now)
    meter.note(plan, new_warnings)


def dry_run(project_id: int) -> TickReport:
    """What a full tick would do now. It writes nothing."""
    with Meter(project_id, None, SelectionCache()) as meter, locked_project(project_id) as project:
        plan = make_plan(load_snapshot(project_id, meter.selections), timezone.now())
        meter.note(plan, survey(plan, SchedulerState.of(project_id).warnings).new_warnings)
    return meter.report(project)
