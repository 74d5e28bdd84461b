"""What becomes of a task's code: it is reported, passes the merge check, and is merged."""

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions import approval
from scheduling.planner.transitions.fields import Fields
from workflows.records import MUST_MERGE, CodeState

CLOSED_UNMERGED = (
    "Its issue was closed as done, but its code is not merged. Answer to let it go on, "
    "cancel it, or move it to the end as merged by hand."
)


def report(obligations: Obligations, *, has_commit: bool, differs: bool, is_new: bool) -> Fields:
    """An agent tells of the task's branch. `differs`: from its base."""
    before = obligations.task.code_state
    if not has_commit:
        return {"code_state": CodeState.NONE}
    if not is_new and before in (CodeState.CHECKED, CodeState.MERGED):
        return {}
    if not differs:
        return {"code_state": CodeState.EMPTY}
    must_merge = before in MUST_MERGE or obligations.delivers
    fields: Fields = {"code_state": CodeState.UNMERGED if must_merge else CodeState.BUILT}
    if before == CodeState.EMPTY:  # whoever approved it saw no change
        return fields | approval.revoke()
    return fields


def pass_check() -> Fields:
    return {"code_state": CodeState.CHECKED}


def forget_check(task: TaskState) -> Fields:
    if task.code_state == CodeState.CHECKED:
        return {"code_state": CodeState.UNMERGED}
    return {}


def merge(task: TaskState) -> Fields:
    """By a merge step, by a pull request, or by hand."""
    if task.code_state == CodeState.EMPTY:
        return {}
    if task.question == CLOSED_UNMERGED:
        return {"code_state": CodeState.MERGED, "question": ""}
    return {"code_state": CodeState.MERGED}


def close_issue() -> Fields:
    """Its tracker calls it done. That stops no agent, since its merge may be what closed it."""
    return {"question": CLOSED_UNMERGED}
