"""A task that owes an approval asks for it where it stands, by awaiting approval like any other."""

from collections.abc import Iterable, Iterator

from scheduling.planner import gates, transitions
from scheduling.planner.board import Board
from scheduling.planner.state import TaskState


def withdraw(board: Board, tasks: Iterable[TaskState]) -> Iterator[TaskState]:
    """Before the moves: the tasks that need ask no longer, as they are afterwards."""
    for task in tasks:
        if task.approved and task.finished:  # reopened behind Tickboard's back
            yield task._replace(**transitions.approval.revoke())
        elif task.approval_asked and not _is_due(board, task):
            yield _recounted(board, task._replace(**transitions.approval.stop_waiting()))


def _is_due(board: Board, task: TaskState) -> bool:
    return bool(gates.approval_due(board, task, board.places[task.column_id]))


def ask(board: Board) -> Iterator[TaskState]:
    """After the moves: those that begin to ask."""
    for place in list(board.places.values()):
        if place.may_ask:
            yield from filter(None, [asked(board, board.tasks[pk]) for pk in place.tasks])


def asked(board: Board, task: TaskState) -> TaskState | None:
    """The task as it is afterwards, if it begins to ask."""
    if task.awaiting_approval or task.leased_until or task.id in board.snapshot.stand_ins:
        return None
    if not _is_due(board, task):
        return None
    before_merge = board.obligations(task, board.places[task.column_id]).waits_to_merge
    return _recounted(board, task._replace(**transitions.approval.ask(before_merge=before_merge)))


def _recounted(board: Board, task: TaskState) -> TaskState:
    board.count_in_review(task)
    return task
