"""How a task's state changes by what a person does to it."""

from collections.abc import Collection, Mapping
from datetime import datetime

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions import agents, approval, code, columns, planning
from scheduling.planner.transitions.fields import Fields
from workflows.columns import ColumnSpec, Kind
from workflows.definition import first_of
from workflows.exceptions import Conflict, Unapproved


def act() -> Fields:
    """Agents' send-backs are counted from the last time that a person acted."""
    return {"send_backs": 0}


def pause() -> Fields:
    return {"paused": True}


def pause_because(cause: str) -> Fields:
    """For an import or a check, which has to say why."""
    return {"paused": True, "pause_cause": cause}


def resume() -> Fields:
    """The task also gets a fresh set of tries."""
    return {"paused": False, "pause_cause": "", "failures": 0, "retry_at": None}


def answer() -> Fields:
    return {"question": ""}


def set_flags(given: Mapping[str, bool], changed: Collection[str]) -> Fields:
    """A form, a file or a request gives flags by name."""
    fields: Fields = dict(given)
    if "paused" in changed and not given["paused"]:
        fields |= resume()
    return fields


def approve(obligations: Obligations, groups: Collection[str] = ()) -> Fields:
    """To approve a proposal or a plan only lets it go on."""
    if obligations.waits_for_review:
        return approve_work(obligations, groups) | columns.clear()
    asks = obligations.task.awaiting_approval or obligations.waits_to_merge
    if asks and obligations.work_is_done:
        return approve_work(obligations, groups)
    return approval.stop_waiting()


def approve_work(obligations: Obligations, groups: Collection[str]) -> Fields:
    """Or raise Unapproved, if the task waits for approvers and this person is none of them."""
    missing = obligations.missing_approvers
    if missing and set(missing).isdisjoint(groups):
        raise Unapproved(
            f"only a member of {' or '.join(missing)} can approve task {obligations.task.key}"
        )
    return approval.approve(obligations, groups)


def clear(obligations: Obligations, groups: Collection[str] = ()) -> Fields:
    """To clear work that is under review, or that asks for approval, approves it.

    It skips no merge of code, and raises Unapproved if there is nothing else to skip.
    """
    task, fields = obligations.task, answer()
    if obligations.clearing_approves:
        fields |= approve_work(obligations, groups)
    elif obligations.has_code and not task.cleared and obligations.needs_no_agent:
        raise Unapproved(not_merged(task))
    if obligations.merge_is_held and (obligations.has_code or obligations.owed):
        return fields | {"merge_left": True}
    return fields | columns.clear()


def not_merged(task: TaskState) -> str:
    return (
        f"the code of task {task.key} is not merged; wait for its merge, cancel the task, "
        "or move it as merged by hand"
    )


def cancel(column: ColumnSpec, now: datetime, *, actor: str, note: str) -> Fields:
    """The task ends in this terminal column, with nothing of it approved."""
    fields = place(column, now, plans=False) | approval.revoke() | resume()
    return fields | {"cancelled_at": now, "cancelled_by": actor, "cancel_note": note}


def uncancel() -> Fields:
    return {"cancelled_at": None, "cancelled_by": "", "cancel_note": ""}


def place(column: ColumnSpec, now: datetime, *, plans: bool) -> Fields:
    """A task is made in this column, or moved forward to it."""
    return columns.release(column, now, plans=plans) | answer()


def move_back(task: TaskState, column: ColumnSpec, now: datetime) -> Fields:
    """The task is reopened, or moved to an earlier column, or to another workflow's."""
    return place(column, now, plans=False) | _redo(task)


def _redo(task: TaskState) -> Fields:
    """Nothing that vouched for the old work may vouch for the new."""
    return approval.revoke() | approval.forget_merge(task) | code.forget_check(task)


def send_back(obligations: Obligations, now: datetime) -> Fields:
    """Queue the task for its last working column, or have it planned again. Or raise Conflict."""
    task, workflow, here = obligations.task, obligations.workflow, obligations.column
    steps = obligations.steps
    if here.terminal:
        raise Conflict(f"task {task.key} is finished; move it to reopen it")
    fields = approval.stop_waiting() | _redo(task)
    fields |= planning.stop() | answer() | {"cleared": False, "merge_left": False}
    working = first_of(Kind.WORKING, workflow.before(here))
    if here.parking and steps and (task.awaiting_approval or not working):
        return fields | planning.begin()
    has_worked = task.cleared or task.awaiting_approval or task.merge_left
    worked_here = has_worked and not agents.is_merge_alone(steps)
    if here.kind is Kind.WORKING and (worked_here or not working):
        return fields
    if not working:
        raise Conflict(f'task {task.key} is in "{here.name}", with no working column before it')
    queue = workflow.queue_before(working)
    if queue is None:
        return fields | columns.arrive(working, now)
    return fields | columns.queue_for(working, queue, now)
