"""Asking for an approval, giving one, and what a pull request has to do with it."""

from collections.abc import Collection

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions.fields import Fields


def await_person() -> Fields:
    """The task waits until a person approves, whatever its rules say later."""
    return {"awaiting_approval": True}


def ask(*, before_merge: bool) -> Fields:
    """A tick finds that the task owes an approval. A later one may find that it no longer does."""
    return await_person() | {"approval_asked": True, "merge_left": before_merge}


def stop_waiting() -> Fields:
    """This approves no work: it lets a proposal or a plan go on, or withdraws the request."""
    return {"awaiting_approval": False, "approval_asked": False}


def approve(obligations: Obligations, groups: Collection[str] = ()) -> Fields:
    """The one way to approve work. `groups` are those that the approver is a member of.

    While other approvers are missing, the task goes on waiting.
    """
    missing = obligations.missing_approvers
    met = [group for group in missing if group in groups]
    approved_for = "\n".join([*obligations.task.approved_for.splitlines(), *met])
    fields: Fields = {"approved": True, "approved_for": approved_for}
    if met == missing:
        return fields | stop_waiting()
    return fields | await_person() | {"approval_asked": True}


def revoke() -> Fields:
    """What was approved is no longer what the task has."""
    return {"approved": False, "approved_for": ""}


def link_pull_request(url: str) -> Fields:
    """GitHub has yet to be asked about this one."""
    return {
        "pr_url": url,
        "pr_state": "",
        "pr_checked_at": None,
        "pr_error": "",
        "pr_etag": "",
        "pr_failures": 0,
        "pr_imported": False,
    }


def discount_merge(why: str) -> Fields:
    """The pull request was merged, but that stands for no approval."""
    return {"pr_state": "unrelated", "pr_error": why}


def forget_merge(task: TaskState) -> Fields:
    """For a task that goes back to work: its old merge must not approve the new work."""
    if task.pr_state in ("merged", "unrelated"):
        return link_pull_request("")
    return {}
