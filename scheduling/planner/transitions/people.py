"""How a task's state changes by what a person does to it."""

from collections.abc import Collection, Mapping
from datetime import datetime

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions import agents, approval, columns, planning
from scheduling.planner.transitions.fields import Fields
from workflows.columns import ColumnSpec, Kind
from workflows.definition import first_of
from workflows.exceptions import Conflict


def act() -> Fields:
    """Agents' send-backs are counted from the last time that a person acted."""
    return {"send_backs": 0}


def pause() -> Fields:
    return {"paused": True}


def resume() -> Fields:
    """The task also gets a fresh set of tries."""
    return {"paused": False, "failures": 0, "retry_at": None}


def answer() -> Fields:
    return {"question": ""}


def set_flags(given: Mapping[str, bool], changed: Collection[str]) -> Fields:
    """A form, a file or a request gives flags by name."""
    fields: Fields = dict(given)
    if "paused" in changed and not given["paused"]:
        fields |= resume()
    return fields


def approve(obligations: Obligations) -> Fields:
    """To approve a proposal or a plan only lets it go on."""
    if obligations.task.awaiting_approval and obligations.work_is_done:
        return approval.approve()
    return approval.stop_waiting()


def clear(obligations: Obligations) -> Fields:
    """To pass on work that is under review, or that asks for approval, approves it."""
    task, passed_on = obligations.task, columns.clear() | answer()
    in_review = "human-review" in obligations.column.trait_names and obligations.work_is_done
    if task.approved or not (in_review or task.approval_asked):
        return passed_on
    if obligations.merge_is_held:
        return approval.approve() | answer() | {"merge_left": True}
    return approval.approve() | passed_on


def place(column: ColumnSpec, now: datetime, *, plans: bool) -> Fields:
    """A task is made in this column, or moved forward to it."""
    return columns.release(column, now, plans=plans) | answer()


def move_back(task: TaskState, column: ColumnSpec, now: datetime) -> Fields:
    """The task is reopened, or moved to an earlier column, or to another workflow's."""
    return place(column, now, plans=False) | approval.revoke() | approval.forget_merge(task)


def send_back(obligations: Obligations, now: datetime) -> Fields:
    """Queue the task for its last working column, or have it planned again. Or raise Conflict."""
    task, workflow, here = obligations.task, obligations.workflow, obligations.column
    steps = obligations.steps
    if here.terminal:
        raise Conflict(f"{task.key} is finished; move it to reopen it")
    fields = approval.stop_waiting() | approval.revoke() | approval.forget_merge(task)
    fields |= planning.stop() | answer() | {"cleared": False, "merge_left": False}
    working = first_of(Kind.WORKING, workflow.before(here))
    if here.parking and steps and (task.awaiting_approval or not working):
        return fields | planning.begin()
    has_worked = task.cleared or task.awaiting_approval or task.merge_left
    worked_here = has_worked and not agents.is_merge_alone(steps)
    if here.kind is Kind.WORKING and (worked_here or not working):
        return fields
    if not working:
        raise Conflict(f'{task.key} is in "{here.name}", with no working column to go back to')
    queue = workflow.queue_before(working)
    if queue is None:
        return fields | columns.arrive(working, now)
    return fields | columns.queue_for(working, queue, now)
