"""A task that owes an approval asks for it where it stands, by awaiting approval like any other."""

from collections.abc import Iterator

from scheduling.planner import gates
from scheduling.planner.board import Board
from scheduling.planner.state import NOT_AWAITING, TaskState


def withdraw(board: Board) -> Iterator[TaskState]:
    """Before the moves: the tasks that need ask no longer, as they are afterwards."""
    for task in board.tasks.values():
        if task.approved and task.finished:  # reopened behind Tickboard's back
            yield task._replace(approved=False)
        elif task.approval_asked:
            due = gates.approval_due(board, task, board.places[task.column_id])
            if not (due and task.awaiting_approval):
                yield task._replace(**NOT_AWAITING)


def ask(board: Board) -> Iterator[TaskState]:
    """After the moves: those that begin to ask."""
    for place in list(board.places.values()):
        if not place.may_ask:
            continue
        for task in map(board.tasks.__getitem__, place.tasks):
            if task.awaiting_approval or task.leased_until or task.id in board.snapshot.stand_ins:
                continue
            if gates.approval_due(board, task, place):
                merge_left = board.obligations(task, place).waits_to_merge
                yield task._replace(
                    awaiting_approval=True, approval_asked=True, merge_left=merge_left
                )
