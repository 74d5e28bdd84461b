"""The merge check: whoever is about to merge a task's code asks here."""

from collections.abc import Sequence
from dataclasses import replace

from scheduling import history
from scheduling.agents import leases, reports
from scheduling.agents.work import handed_out
from scheduling.history import Entry
from scheduling.models import Event, Lease
from scheduling.planner import transitions
from scheduling.planner.obligations import Obligations
from scheduling.readers.obligations import obligations_of
from scheduling.tasks.rules import apply_report
from scheduling.tick.apply import update_tasks
from workflows.exceptions import Unapproved
from workflows.locks import locked_project
from workflows.models import Task
from workflows.selection import SelectionCache


def check_merge(lease: Lease, commit: str, changed_files: Sequence[str], *, actor: str) -> None:
    """Raise Unapproved unless this commit may be merged now, by the rules as they are.

    After a refusal the lease goes on without its merge, so its finish counts as none.
    """
    with locked_project(lease.project_id) as project:
        leases.require_held(lease)
        task = Task.objects.get(leases=lease)
        Task.objects.filter(pk=task.pk).update(**reports.with_changed_files(task, changed_files))
        apply_report(project, task, actor=actor)
        task.refresh_from_db()
        obligations = obligations_of(task, SelectionCache())
        # The lease's other steps have run by now. Any that it was not given has been missed.
        others = [step for step in handed_out(lease, obligations) if not step.merges]
        passed = transitions.agents.reach_merge(obligations, others)
        after_its_steps = replace(obligations, task=obligations.task._replace(**passed))
        refusal = _refusal(task, after_its_steps, commit)
        if not refusal:
            return
        if obligations.merges:
            update_tasks([task.pk], **passed)
            Lease.objects.filter(pk=lease.pk).update(steps=[step.key for step in others])
        history.record([Entry(task.pk, Event.Kind.WARNING, f"not merged: {refusal}")], actor=actor)
    raise Unapproved(f"{task.key} may not be merged: {refusal}")


def _refusal(task: Task, obligations: Obligations, commit: str) -> str:
    if fault := obligations.followed.fault or obligations.workflow.fault:
        return fault
    if obligations.owed:
        return f"it needs a person's approval, because {obligations.owed}"
    if task.awaiting_approval:
        return "it awaits approval"
    if not obligations.why_approval:
        return ""
    approved = task.approvals.values_list("commit", flat=True).last() or ""
    if approved != commit:
        return f"what was approved is {approved[:12] or 'no commit'}, not {commit[:12]}"
    return ""
