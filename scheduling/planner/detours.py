"""The way on for a task that a rule has taken over, while its new home has no room.

It makes no further move in its old workflow. Once cleared, it goes straight on to the column after
its new home. If that is barred too, and to wait for it could deadlock, it steps aside into a hold
and queues from there, as a task that was sent back does.
"""

from scheduling.planner import gates, transitions
from scheduling.planner.board import Board, Place
from scheduling.planner.progress import may_deadlock, waiting_room
from scheduling.planner.state import TaskState


def step_aside(board: Board, task: TaskState, here: Place, there: Place) -> TaskState | None:
    """The task as it stands after stepping aside, if it must."""
    if there.workflow is here.workflow or not here.column.active:
        return None
    if not may_deadlock(here.workflow, here.column, there.workflow, there.column):
        return None
    if any(gate(board, task, here) for gate in gates.LEAVING):
        return None
    needed = gates.needed_between(here, there)
    if not any(gates.bars(board, task, there, needed, gates.RELEASING)):
        return None
    room = waiting_room(there.workflow, there.column)
    if room is None:
        return None
    fields = transitions.columns.queue_for(there.column, room, board.now)
    return task._replace(**fields | transitions.approval.stop_waiting(), leased_until=None)
