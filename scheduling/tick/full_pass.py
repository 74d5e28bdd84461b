"""What follows a window that left a slot free: a look at the whole project, without its lock."""

from django.utils import timezone

from scheduling.cluster.broker import enqueue
from scheduling.models import SchedulerState, Tick
from scheduling.planner.plan import Plan, make_plan
from scheduling.planner.warnings import survey
from scheduling.tick.run import run_tick
from scheduling.tick.snapshot import load_snapshot
from workflows.locks import consistent_reads
from workflows.selection import SelectionCache


def run_full_pass(project_id: int) -> None:
    """Tick the project in full if that would change anything. Edits go on meanwhile."""
    waiting = SchedulerState.objects.filter(project_id=project_id).exclude(full_pass_at=None)
    with consistent_reads():
        scheduler_state = waiting.first()
        if scheduler_state is None:
            return  # a tick has seen enough since this was queued
        plan = make_plan(load_snapshot(project_id, SelectionCache()), timezone.now())
    if _changes_something(plan, scheduler_state):
        run_tick(project_id, cause=Tick.Cause.FULL_PASS)
        return
    undisturbed = waiting.filter(ticked_at=scheduler_state.ticked_at)
    if not undisturbed.update(full_pass_at=None, queue_tail=plan.queue_tail) and waiting.exists():
        # Another window came meanwhile, and counted on this pass.
        enqueue("tick_project", project_id, Tick.Cause.FULL_PASS.value)


def _changes_something(plan: Plan, scheduler_state: SchedulerState) -> bool:
    if plan.changed or plan.reselected or plan.facts or plan.required or plan.claim_needs:
        return True
    return bool(survey(plan, scheduler_state.warnings).new_warnings)
