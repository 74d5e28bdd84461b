"""The merge check: whoever is about to merge a task's code asks here."""

from collections.abc import Sequence

from scheduling import history
from scheduling.agents import leases, reports
from scheduling.agents.reports import Code
from scheduling.agents.work import branch_of, handed_out
from scheduling.history import Entry
from scheduling.models import Branch, Event, Lease
from scheduling.planner import transitions
from scheduling.planner.obligations import Obligations
from scheduling.readers.obligations import obligations_of
from scheduling.tasks.rules import apply_report
from scheduling.texts import task_named
from scheduling.tick.apply import NOW_AWAITING, update_tasks
from workflows.exceptions import Unapproved
from workflows.locks import locked_project
from workflows.models import Project, Task
from workflows.records import CodeState
from workflows.selection import SelectionCache


def check_merge(lease: Lease, commit: str, changed_files: Sequence[str], *, actor: str) -> None:
    """Record that this commit may be merged now, by the rules as they are, or raise Unapproved.

    After a refusal the lease goes on without its merge, so its finish counts as none.
    """
    with locked_project(lease.project_id) as project:
        leases.require_held(lease)
        lease.refresh_from_db(fields=["steps"])
        task = Task.objects.get(leases=lease)
        steps = handed_out(lease, obligations_of(task, SelectionCache()))
        if not any(step.merges for step in steps):
            raise Unapproved(
                f"{task_named(task.key)} may not be merged: this lease has no merge step"
            )
        if changed_files:
            _note_what_changes(project, task, commit, changed_files, actor)
        obligations = obligations_of(task, SelectionCache())
        refusal = _refusal(task, obligations, commit, changes_nothing=not changed_files)
        if not refusal:
            if task.code_state not in (CodeState.CHECKED, CodeState.EMPTY):
                Task.objects.filter(pk=task.pk).update(**transitions.code.pass_check())
                passed = f"commit {commit[:12]} passed the merge check"
                history.record([Entry(task.pk, Event.Kind.EDITED, passed)], actor=actor)
            return
        update_tasks([task.pk], **transitions.agents.refuse_merge(obligations.task))
        Lease.objects.filter(pk=lease.pk).update(steps=[s.key for s in steps if not s.merges])
        entry = Entry(task.pk, Event.Kind.EDITED, f"not merged: {refusal}", values=NOW_AWAITING)
        history.record([entry], actor=actor)
    raise Unapproved(f"{task_named(task.key)} may not be merged: {refusal}")


def _note_what_changes(
    project: Project, task: Task, commit: str, paths: Sequence[str], actor: str
) -> None:
    """Show the rules the real paths. Code that was never reported is reported by this."""
    fields = reports.with_changed_files(task, paths)
    if not task.has_code:
        old = branch_of(task) or Branch()
        code = Code(branch=old.name, base=old.base, commit=commit, changed_files=list(paths))
        fields |= reports.store_code(task, obligations_of(task, SelectionCache()), code)
    Task.objects.filter(pk=task.pk).update(**fields)
    apply_report(project, task, actor=actor)
    task.refresh_from_db()


def _refusal(task: Task, obligations: Obligations, commit: str, *, changes_nothing: bool) -> str:
    if fault := obligations.followed.fault or obligations.workflow.fault:
        return fault
    needs_approval = obligations.why_reviewed if changes_nothing else obligations.why_approval
    if needs_approval and obligations.owed:
        return f"it needs a person's approval, because {obligations.owed}"
    if task.awaiting_approval:
        return "it awaits approval"
    approved = task.approvals.values_list("commit", flat=True).last() or ""
    if not needs_approval or approved == commit or (changes_nothing and not approved):
        return ""
    return f"what was approved is {approved[:12] or 'no commit'}, not {commit[:12]}"
