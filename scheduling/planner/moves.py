"""The three steps of a tick, each for one task: what it would do, or what it waits for."""

from enum import StrEnum
from typing import NamedTuple

from scheduling.planner import detours, gates, transitions
from scheduling.planner.board import Board, Place
from scheduling.planner.gates import Wait
from scheduling.planner.state import TaskState
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec, first_of
from workflows.records import CodeState


class Why(StrEnum):
    RELEASED = "released"
    REHOMED = "rehomed"
    ROLLED_BACK = "rolled-back"
    MERGED = "merged"
    BLOCKED = "waits for a dependency"
    CHILDREN_FINISHED = "its children finished"


class Move(NamedTuple):
    task: TaskState  # as it is after the move
    origin: ColumnSpec
    target: ColumnSpec
    why: Why


def home_in(workflow: WorkflowSpec, task: TaskState, here: ColumnSpec) -> ColumnSpec:
    """A change of workflow is no clearance, so a task that needs one goes to an inbox."""
    key = transitions.columns.uncleared_inbox(task, here)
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
    had_steps, plans = here.workflow.has_steps(here.column), board.plans(task, there)
    fields = transitions.columns.rehome(
        task, here.column, there.column, board.now, had_steps=had_steps, plans=plans
    )
    return Move(task._replace(**fields), here.column, there.column, Why.REHOMED)


def roll_back(board: Board, task: TaskState) -> Move | None:
    here = board.places[task.column_id]
    if here.column.kind is not Kind.WORKING or here.workflow.fault or task.epic:
        return None
    if task.merge_left:
        return None  # only the merge is tried again
    hold = first_of(Kind.HOLD, here.workflow.before(here.column))
    if not (task.needs_rollback and hold):
        return _queue_for_dependencies(board, task, here)
    plans = board.plans(task, board.places[hold.id])
    fields = transitions.columns.roll_back(task, hold, board.now, plans=plans)
    return Move(task._replace(**fields), here.column, hold, Why.ROLLED_BACK)


def _queue_for_dependencies(board: Board, task: TaskState, here: Place) -> Move | None:
    """Work that has gained an unfinished dependency is taken up again when that is finished."""
    if task.leased_until or task.code_state == CodeState.MERGED:
        return None
    queue = here.workflow.queue_before(here.column)
    if queue is None or not gates.own_dependencies(board, task, here):
        return None
    fields = transitions.columns.queue_for(here.column, queue, board.now)
    if task.approval_asked:
        fields |= transitions.approval.stop_waiting()
    return Move(task._replace(**fields), here.column, queue, Why.BLOCKED)


def _finish_epic(board: Board, task: TaskState, here: Place, there: Place) -> Move | Wait:
    if wait := gates.first_on_leaving(board, task, here):
        return wait
    fields = transitions.columns.release(there.column, board.now, plans=False)
    moved = task._replace(**fields, leased_until=None)
    return Move(moved, here.column, there.column, Why.CHILDREN_FINISHED)


def release(board: Board, task: TaskState) -> Move | Wait | None:
    here = board.places[task.column_id]
    if not (there := gates.destination(board, task, here)):
        return None
    if task.epic:
        return _finish_epic(board, task, here, there)
    aside = detours.step_aside(board, task, here, there)
    if aside:
        return Move(aside, here.column, board.places[aside.column_id].column, Why.REHOMED)
    needed = gates.needed_between(here, there)
    # Any one reason will do here, and on a large board most tasks wait for a slot.
    if wait := gates.slots(board, task, there, needed):
        return wait
    if wait := gates.first_on_leaving(board, task, here):
        return wait
    for entering in gates.RELEASING:
        if wait := entering(board, task, there, needed):
            return wait
    fields = transitions.columns.release(there.column, board.now, plans=board.plans(task, there))
    moved = task._replace(**fields, leased_until=None)
    why = Why.MERGED if gates.merged(task, here) else Why.RELEASED
    return Move(moved, here.column, there.column, why)


STEPS = (rehome, roll_back, release)
