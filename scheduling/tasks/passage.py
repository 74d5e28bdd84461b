"""What keeps an edit from taking a task past its approval or its merge. Each raises Unapproved."""

from collections.abc import Collection

from scheduling.models import Lease
from scheduling.planner import transitions
from scheduling.planner.obligations import Obligations
from scheduling.planner.transitions import Fields
from scheduling.texts import task_named
from workflows.columns import ColumnSpec
from workflows.exceptions import Unapproved
from workflows.models import Task
from workflows.records import CodeState


def skips_approval(obligations: Obligations, target: ColumnSpec) -> bool:
    """Whether a move forward to `target` passes the place where the task owes an approval."""
    workflow, here = obligations.workflow, obligations.column
    past_review = workflow.is_past_review(target) and not workflow.is_past_review(here)
    asks_here = obligations.task.approval_asked or obligations.waits_to_merge
    return (target.terminal or past_review or asks_here) and bool(obligations.owed)


def pass_on(
    obligations: Obligations, target: ColumnSpec, groups: Collection[str] | None, *, merged: bool
) -> Fields:
    """What a move forward changes besides the column.

    Without code, a person's own move is an approval. `groups` are then theirs, and else None.
    `merged` is their word that they merged the code by hand, which needs no waiver.
    """
    task, fields = obligations.task, {}
    if skips_approval(obligations, target):
        if obligations.has_code and (obligations.why_reviewed or not merged):
            raise Unapproved(_approve_or_cancel(obligations))
        if not obligations.has_code and groups is not None:
            fields = transitions.people.approve_work(obligations, groups)
            if fields["awaiting_approval"]:  # for other approvers
                raise Unapproved(_approve_or_cancel(obligations))
    if merged:
        return transitions.code.merge(task)
    if target.terminal and obligations.must_merge:
        raise Unapproved(transitions.people.not_merged(task))
    return fields


def check_end_of_wait(obligations: Obligations) -> None:
    """For a task with code, whose `awaiting_approval` an edit would turn off."""
    if obligations.work_is_done:
        raise Unapproved(
            f"{task_named(obligations.task.key)} has code, so only Approve ends its wait"
        )


def check_cancel(task: Task) -> None:
    if task.code_state == CodeState.CHECKED and Lease.held().filter(task=task).exists():
        raise Unapproved(
            f"{task_named(task.key)} is being merged right now, so it is too late to cancel it"
        )


def _approve_or_cancel(obligations: Obligations) -> str:
    return (
        f"{task_named(obligations.task.key)} needs a person's approval, because "
        f"{obligations.owed}; "
        "approve it, or cancel it"
    )
