"""Running the three steps until nothing moves, in near-linear time.

A *turn* is one step for one task, and turns are taken in order of step, then release order. A turn
that is barred is put aside under what bars it, and comes up again only when that changes. So room
that is freed goes to the first task that can use it, with no new pass over the rest.
"""

from collections import defaultdict
from heapq import heappop, heappush

from scheduling.planner import gates
from scheduling.planner.board import Board, Place, Room
from scheduling.planner.gates import Reason, Wait
from scheduling.planner.moves import STEPS, Move, release
from scheduling.planner.state import QueueTail, TaskState
from workflows.columns import Kind
from workflows.rules import URGENT


class Agenda:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.moves: list[Move] = []
        self.queues: dict[Room, list[int]] = defaultdict(list)  # heaps of turns
        self.halted = False  # the next move depends on tasks that the window leaves out
        self.in_wrong_workflow = board.in_wrong_workflow()
        self._passed: list[int] = []  # the turns of stand-ins, while the queue tail is stuck
        self._ids = list(board.rank)
        self._offered: dict[int, list[Room]] = defaultdict(list)
        self._behind: dict[int, list[int]] = defaultdict(list)  # turns, by whose files they await
        self._reserving: dict[int, Place | None] = {}  # by task: where it wants to go
        self._due = [  # a heap
            *(self._turn(0, task_id) for task_id in self.in_wrong_workflow),
            *sorted(self._turn(1, pk) for pk in board.slots if self._may_go_back(board.tasks[pk])),
        ]
        self._line_up()

    def _may_go_back(self, task: TaskState) -> bool:
        if task.id not in self.board.slots:
            return False
        return bool(task.needs_rollback or task.absent_blockers or self.board.blockers.get(task.id))

    def _line_up(self) -> None:
        """Give each task its turn to be released. Most need a slot, and begin in its queue."""
        board, first = self.board, 2 * len(self._ids)
        before_a_slot = {p.column.id for p in list(board.places.values()) if _feeds_work(board, p)}
        in_wrong_workflow = set(self.in_wrong_workflow)
        usual, urgent = self.queues[board.usual_slots], self.queues[board.urgent_slots]
        for turn, task in enumerate(board.snapshot.tasks, first):
            if (
                task.column_id in before_a_slot
                and not (task.bound_for_id or task.epic)
                and task.id not in in_wrong_workflow
            ):
                (urgent if task.priority == URGENT else usual).append(turn)  # sorted, so a heap
            else:
                self._due.append(turn)
        self._offer(board.usual_slots)
        self._offer(board.all_slots)

    def run(self) -> None:
        while self._due and not self.halted:
            turn = heappop(self._due)
            step, rank = divmod(turn, len(self._ids))
            if task := self.board.tasks.get(self._ids[rank]):
                outcome = STEPS[step](self.board, task)
                if STEPS[step] is release and task.files:
                    self._update_reservation(task, outcome)
                if isinstance(outcome, Move):
                    self._consider(turn, outcome)
                elif outcome:
                    self._put_aside(turn, outcome)
            for room in self._offered.pop(turn, ()):
                self._offer(room)

    def _turn(self, step: int, task_id: int) -> int:
        return step * len(self._ids) + self.board.rank[task_id]

    def _consider(self, turn: int, move: Move) -> None:
        """Make the move, unless a task that the window leaves out might come before it."""
        snapshot = self.board.snapshot
        stuck = not self.moves and snapshot.queue_tail in (QueueTail.STUCK, QueueTail.RESERVING)
        if move.task.id in snapshot.stand_ins:
            self._passed.append(turn)
            self.halted = not stuck
        elif self._passed and move.task.files and snapshot.queue_tail is QueueTail.RESERVING:
            self.halted = True
        else:
            self._make(move)
            while self._passed:  # any move may have set the queue tail free
                heappush(self._due, self._passed.pop())

    def _make(self, move: Move) -> None:
        self.moves.append(move)
        self.update(move.task)

    def update(self, task: TaskState) -> None:
        """Put a changed task on the board, and give a turn to each task that this may free."""
        board, before = self.board, self.board.tasks[task.id]
        origin, target = board.places[before.column_id], board.places[task.column_id]
        board.lift(before)
        board.put(task)
        if self._reserving.pop(task.id, None):
            board.reserved.remove(task.id)
        if not target.column.active:  # or it holds the files that they wait for
            self._recall_behind(task.id)
        self._recall(task.id)
        for room in (origin, board.usual_slots, board.all_slots, board.review):
            self._offer(room)
        if before.paused and (target.column.terminal or not task.paused):
            for descendant in board.descendants(task.id):
                self._recall(descendant)
        if target.column.terminal:
            self.free_dependents(task.id)
        else:
            self._end_reservations_for(target)

    def free_dependents(self, finished_id: int) -> None:
        for dependent in self.board.dependents.get(finished_id, ()):
            if not self.board.blockers[dependent]:
                self._recall(dependent)

    def _end_reservations_for(self, target: Place) -> None:
        """Those who reserved files may now wait for more than files, if a move filled something."""
        review_full = target.column.kind is Kind.REVIEW and self.board.review.full
        if not (target.full or review_full):
            return
        for reserver, place in list(self._reserving.items()):
            if review_full or place is target:
                self._end_reservation(reserver)
                self._recall(reserver)

    def _put_aside(self, turn: int, wait: Wait) -> None:
        if wait.room:
            heappush(self.queues[wait.room], turn)
        elif wait.reason is Reason.FILES:
            self._behind[next(iter(wait.on))].append(turn)

    def _offer(self, room: Room) -> None:
        """Offer free room to the first in its queue. After that turn, it is offered again."""
        if not room.full and (queue := self.queues.get(room)):
            turn = heappop(queue)
            self._offered[turn].append(room)
            heappush(self._due, turn)

    def _recall(self, task_id: int) -> None:
        """Give the task a turn at each step that could apply to it."""
        board = self.board
        task = board.tasks.get(task_id)
        if task is None:
            return
        if board.workflow_of(task) is not board.places[task.column_id].workflow:
            heappush(self._due, self._turn(0, task_id))
        if self._may_go_back(task):
            heappush(self._due, self._turn(1, task_id))
        heappush(self._due, self._turn(2, task_id))

    def _recall_behind(self, task_id: int) -> None:
        for turn in self._behind.pop(task_id, ()):
            heappush(self._due, turn)

    def _update_reservation(self, task: TaskState, outcome: Move | Wait | None) -> None:
        """A task that waits only for files reserves them, so that it cannot starve."""
        board = self.board
        if not (isinstance(outcome, Wait) and outcome.reason is Reason.FILES):
            self._end_reservation(task.id)
        elif task.id not in self._reserving:
            self._reserving[task.id] = gates.destination(board, task, board.places[task.column_id])
            board.reserved.add(task.id, board.patterns(task))

    def _end_reservation(self, task_id: int) -> None:
        if self._reserving.pop(task_id, None):
            self.board.reserved.remove(task_id)
            self._recall_behind(task_id)


def _feeds_work(board: Board, here: Place) -> bool:
    if here.column.active or here.following is None:
        return False
    return gates.starts_work(here, board.places[here.following.id])
