"""How a task's state changes as it goes from one column to another."""

from datetime import datetime

from scheduling.planner.state import TaskState
from scheduling.planner.transitions import approval, planning
from scheduling.planner.transitions.fields import Fields
from workflows.columns import ColumnSpec, Kind


def arrive(column: ColumnSpec, now: datetime) -> Fields:
    """For any task that enters `column`, whoever moves it."""
    fields = {
        "column_id": column.id,
        "entered_at": now,
        "finished": column.terminal,
        "cleared": False,
        "bound_for_id": None,
        "needs_rollback": False,
        "left_inbox": "",
        "merge_left": False,
        "claim_needs": "",
    }
    if column.kind is Kind.WORKING:
        fields |= approval.revoke()
    if column.active:
        fields |= start()
    if column.terminal:
        fields["once_finished"] = True
    return fields


def start() -> Fields:
    return {"started": True}


def clear() -> Fields:
    """The task is ready to leave its column. A tick moves it when there is room."""
    return {"cleared": True} | planning.stop()


def release(column: ColumnSpec, now: datetime, *, plans: bool) -> Fields:
    """The task moves on, and nothing that it waited for in its old column holds it here."""
    return arrive(column, now) | approval.stop_waiting() | planning.on_arrival(plans)


def queue_for(target: ColumnSpec, queue: ColumnSpec, now: datetime) -> Fields:
    """A task that has started waits in `queue`, holding nothing, until it can enter `target`."""
    return arrive(queue, now) | start() | clear() | {"bound_for_id": target.id}


def leave_queue() -> Fields:
    """The column that the task queued for is gone, so it goes on from where it stands."""
    return {"bound_for_id": None}


def roll_back(task: TaskState, hold: ColumnSpec, now: datetime, *, plans: bool) -> Fields:
    """A task that lost its agent gives up its slot."""
    fields = arrive(hold, now) | start()
    return fields | planning.settle(task._replace(**fields), plans)


def skip_rollback() -> Fields:
    """With no hold to go back to, the task stays, to be claimed again."""
    return {"needs_rollback": False}


def relocate(
    task: TaskState, here: ColumnSpec, there: ColumnSpec, now: datetime, *, plans: bool
) -> Fields:
    """An edit of its workflow moves the task. That neither gives it a clearance nor uses one."""
    fields = arrive(there, now)
    fields["cleared"] = task.cleared and here.kind is there.kind
    fields["left_inbox"] = uncleared_inbox(task, here)
    return fields | planning.on_rehoming(task._replace(**fields), plans)


def rehome(
    task: TaskState,
    here: ColumnSpec,
    there: ColumnSpec,
    now: datetime,
    *,
    had_steps: bool,
    plans: bool,
) -> Fields:
    """The task goes over to the workflow that it follows. `had_steps`: `here` has any."""
    fields: Fields = {"planned": task.planned or (task.planning and had_steps)}
    fields |= relocate(task._replace(**fields), here, there, now, plans=plans)
    fields["needs_rollback"] = task.needs_rollback
    if task.approval_asked:
        fields |= approval.stop_waiting()  # it is asked again where it is due
    return fields


def remember_inbox(task: TaskState, here: ColumnSpec) -> Fields:
    """The task stands where new tasks start, and is to enter its next workflow by an inbox."""
    return {"left_inbox": task.left_inbox or here.key}


def uncleared_inbox(task: TaskState, here: ColumnSpec) -> str:
    """The key of the inbox that nobody has cleared the task from, though it may have left it."""
    if task.cleared or task.started:
        return ""
    if here.needs_clearing:
        return task.left_inbox or here.key
    return task.left_inbox
