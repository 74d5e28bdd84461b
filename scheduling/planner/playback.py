"""One project's board, kept from one event to the next with no database.

Each event does what a tick after it would do, but looks only at the tasks that it bears on.
Planning afresh each time would cost ten times as much.
"""

from dataclasses import replace
from datetime import datetime

from scheduling.planner import asking, transitions
from scheduling.planner.agenda import Agenda
from scheduling.planner.board import Board
from scheduling.planner.moves import Move
from scheduling.planner.plan import make_plan
from scheduling.planner.state import Snapshot, TaskState


def after_a_tick(snapshot: Snapshot, now: datetime) -> Snapshot:
    board = make_plan(snapshot, now).board
    tasks = list(board.tasks.values())
    return replace(board.snapshot, tasks=tasks, with_a_done_child=board.with_a_done_child)


class Playback:
    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        """Begin from a snapshot in which nothing moves: see `after_a_tick`."""
        self.board = Board(snapshot, now)
        self._agenda = Agenda(self.board)
        self._agenda.run()

    def change(self, task: TaskState, now: datetime) -> list[Move]:
        """Something has happened to the task, or one of its deadlines has come."""
        board = self.board
        board.now = now
        if task.approval_asked:
            task = next(asking.withdraw(board, [task]), task)
        self._agenda.update(task)
        return self._run(task.id)

    def finish_outsider(self, task_id: int, now: datetime) -> list[Move]:
        """Another project's task, which some of this one's depend on, has finished."""
        self.board.now = now
        self.board.forget_blocker(task_id)
        self._agenda.free_dependents(task_id)
        return self._run(task_id)

    def _run(self, task_id: int) -> list[Move]:
        board, agenda = self.board, self._agenda
        agenda.run()
        moves, agenda.moves = agenda.moves, []
        changed = dict.fromkeys([task_id, *(move.task.id for move in moves)])
        for task in [board.tasks[pk] for pk in changed if pk in board.tasks]:
            if task.needs_rollback:
                task = board.tasks[task.id] = task._replace(**transitions.columns.skip_rollback())
            if asked := asking.asked(board, task):
                agenda.update(asked)
        return moves
