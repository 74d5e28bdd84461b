"""The three steps of a tick, each for one task: what it would do, or what it waits for."""

from enum import StrEnum
from typing import NamedTuple

from scheduling.planner import detours, gates, planning
from scheduling.planner.board import Board, Place
from scheduling.planner.gates import Wait
from scheduling.planner.state import NOT_AWAITING, TaskState, arrival
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec, first_of


class Why(StrEnum):
    RELEASED = "released"
    REHOMED = "rehomed"
    ROLLED_BACK = "rolled-back"
    MERGED = "merged"


class Move(NamedTuple):
    task: TaskState  # as it is after the move
    origin: ColumnSpec
    target: ColumnSpec
    why: Why


def uncleared_inbox(task: TaskState, here: ColumnSpec) -> str:
    """The key of the inbox that nobody has cleared the task from, though it may have left it."""
    if task.cleared or task.started:
        return ""
    if here.needs_clearing:
        return task.left_inbox or here.key
    return task.left_inbox


def home_in(workflow: WorkflowSpec, task: TaskState, here: ColumnSpec) -> ColumnSpec:
    """A change of workflow is no clearance, so a task that needs one goes to an inbox."""
    key = uncleared_inbox(task, here)
    return (workflow.inbox(key) if key else None) or workflow.home_for(here)


def new_home(board: Board, task: TaskState, here: Place) -> Place | None:
    """Where the task belongs, if it stands in another workflow than its own and may leave."""
    workflow = board.workflow_of(task)
    if workflow is here.workflow or workflow.fault or task.leased_until:
        return None
    return board.places[home_in(workflow, task, here.column).id]


def rehome(board: Board, task: TaskState) -> Move | Wait | None:
    here = board.places[task.column_id]
    if not (there := new_home(board, task, here)):
        return None
    if wait := next(gates.bars(board, task, there, gates.needed_between(here, there)), None):
        return wait
    if task.planning and here.workflow.has_steps(here.column):
        task = task._replace(planned=True)
    cleared = task.cleared and here.column.kind is there.column.kind
    kept = {
        "cleared": cleared,
        "needs_rollback": task.needs_rollback,
        "left_inbox": uncleared_inbox(task, here.column),
    }
    moved = task._replace(**arrival(there.column, board.now) | kept)
    if task.approval_asked:
        moved = moved._replace(**NOT_AWAITING)  # it is asked again where it is due
    moved = moved._replace(**planning.on_rehoming(moved, board.plans(task, there)))
    return Move(moved, here.column, there.column, Why.REHOMED)


def roll_back(board: Board, task: TaskState) -> Move | None:
    here = board.places[task.column_id]
    if not task.needs_rollback or here.column.kind is not Kind.WORKING or here.workflow.fault:
        return None
    if task.merge_left:
        return None  # only the merge is tried again
    if not (hold := first_of(Kind.HOLD, here.workflow.before(here.column))):
        return None
    moved = task._replace(**arrival(hold, board.now) | {"started": True})
    moved = moved._replace(**planning.settle(moved, board.plans(task, board.places[hold.id])))
    return Move(moved, here.column, hold, Why.ROLLED_BACK)


def release(board: Board, task: TaskState) -> Move | Wait | None:
    here = board.places[task.column_id]
    if not (there := gates.destination(board, task, here)):
        return None
    aside = detours.step_aside(board, task, here, there)
    if aside:
        return Move(aside, here.column, board.places[aside.column_id].column, Why.REHOMED)
    needed = gates.needed_between(here, there)
    # Any one reason will do here, and on a large board most tasks wait for a slot.
    if wait := gates.slots(board, task, there, needed):
        return wait
    for leaving in gates.LEAVING:
        if wait := leaving(board, task, here):
            return wait
    for entering in gates.RELEASING:
        if wait := entering(board, task, there, needed):
            return wait
    moved = task._replace(**arrival(there.column, board.now), **NOT_AWAITING, leased_until=None)
    moved = moved._replace(**planning.on_arrival(board.plans(task, there)))
    why = Why.MERGED if gates.merged(task, here) else Why.RELEASED
    return Move(moved, here.column, there.column, why)


STEPS = (rehome, roll_back, release)
