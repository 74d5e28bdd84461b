"""Why a task is not moving: every reason, and the task at the end of the chain."""

from collections.abc import Collection, Iterator

from scheduling.planner import gates
from scheduling.planner.board import Board, Place
from scheduling.planner.claimable import claimable
from scheduling.planner.gates import Reason, Wait
from scheduling.planner.moves import new_home
from scheduling.planner.plan import Plan
from scheduling.planner.state import QueueTail, TaskState

# A slot or a place is no use to a task until these are out of its way.
_ROOT_CAUSES = (Reason.DEPENDENCY, Reason.PARENT, Reason.CHILDREN, Reason.FILES)
NEEDS_A_PERSON = {
    Reason.PAUSED, Reason.APPROVAL, Reason.QUESTION,
    Reason.MANUAL, Reason.BROKEN, Reason.PULL_REQUEST, Reason.UNMERGED,
}  # fmt: skip


def reasons(board: Board, task: TaskState) -> list[Wait]:
    """Everything that keeps the task where it is. Nothing, while an agent works on it."""
    if task.leased_until:
        return []
    here = board.places[task.column_id]
    waits = [wait for gate in gates.on_leaving(task) if (wait := gate(board, task, here))]
    waits = [wait for wait in waits if wait.reason is not Reason.AGENT]
    if damage := board.damage(task):
        waits.append(Wait(Reason.BROKEN, detail=damage))
    if any(wait.reason is Reason.BROKEN for wait in waits):
        return [wait for wait in waits if wait.reason is not Reason.MANUAL]
    waits += before_an_agent(board, task, here)
    if there := gates.destination(board, task, here):
        waits += gates.bars(board, task, there, gates.needed_between(here, there), gates.RELEASING)
    if home := new_home(board, task, here):
        barred = gates.bars(board, task, home, gates.needed_between(here, home))
        waits += (wait._replace(detail="rehome") for wait in barred)
    return _distinct(waits)


def for_a_person(board: Board, task: TaskState, waits: list[Wait]) -> list[Reason]:
    """Those of a task's reasons that only a person can take away."""
    found = [wait.reason for wait in waits if _is_for_a_person(wait)]
    planning = any(wait.reason is Reason.PLANNING for wait in waits)
    if planning and not found and not board.plans(task, board.places[task.column_id]):
        return [Reason.PLANNING]
    return found


def _is_for_a_person(wait: Wait) -> bool:
    if wait.reason is Reason.CHILDREN:
        return bool(wait.detail)
    return wait.reason in NEEDS_A_PERSON or _is_on_a_cancelled_task(wait)


def _is_on_a_cancelled_task(wait: Wait) -> bool:
    return wait.reason in _ROOT_CAUSES and wait.detail == gates.CANCELLED


def before_an_agent(board: Board, task: TaskState, here: Place) -> list[Wait]:
    """A claim, or the dependencies or ancestor that its planning has to wait for."""
    blocked = gates.own_dependencies(board, task, here) or gates.holding_ancestor(board, task)
    if here.delivers and board.obligations(task, here).waits_to_merge:
        return []
    if claimable(
        task,
        here.column,
        board.has_steps(task, here),
        board.now,
        project_paused=board.config.paused,
        blocked=bool(blocked),
    ):
        whose = board.snapshot.spent_budget
        if whose and not board.obligations(task, here).needs_no_agent:
            return [Wait(Reason.BUDGET, detail=whose)]
        return [Wait(Reason.AGENT, detail=board.obligations(task, here).needs)]
    if blocked and task.planning and board.plans(task, here):
        return [blocked]
    return []


def _distinct(waits: list[Wait]) -> list[Wait]:
    distinct: dict[object, Wait] = {}
    for wait in waits:
        distinct.setdefault((wait.reason, wait.room), wait)
    return list(distinct.values())


class Explainer:
    """Explains a plan's tasks on demand. Each is worked out once, so a long chain stays cheap."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._moving = {move.task.id for move in plan.moves}
        self._waits: dict[int, list[Wait]] = {}
        self._roots: dict[int, int] = {}

    def waits(self, task_id: int) -> list[Wait]:
        if task_id in self._moving:
            return [Wait(Reason.NEXT_TICK)]
        if task_id not in self._waits:
            task = self.plan.board.tasks.get(task_id)
            self._waits[task_id] = reasons(self.plan.board, task) if task else []
        return self._waits[task_id]

    def blockers(self, task_id: int) -> Iterator[int]:
        """The tasks that it waits on, beginning with those that nothing else can make up for."""
        waits = self.waits(task_id)
        if len(waits) > 1:
            waits = sorted(waits, key=lambda wait: wait.reason not in _ROOT_CAUSES)
        for wait in waits:
            if wait.reason is Reason.DEPENDENCY and len(wait.on) > 1:
                yield from sorted(wait.on, key=lambda other: not self._needs_a_person(other))
            else:
                yield from wait.on

    def left_out(self, task_ids: Collection[int]) -> set[int]:
        """Of these tasks and all that decide their root blockers, those outside the window."""
        board = self.plan.board
        roots = (self.root_blocker(task_id) for task_id in task_ids)
        chains: set[int] = set()
        for task_id in task_ids:
            while task_id not in chains:
                chains.add(task_id)
                task_id = next(self.blockers(task_id), task_id)
        compared = (
            other
            for pk in chains
            for wait in self.waits(pk)
            if wait.reason is Reason.DEPENDENCY and not _is_on_a_cancelled_task(wait)
            for other in wait.on
        )
        needed = (*task_ids, *roots, *compared)
        return {pk for pk in needed if pk is not None and pk not in board.rank}

    def is_certain_of(self, task_id: int) -> bool:
        """False if a task outside the window may move first, or has reserved files it needs."""
        board = self.plan.board
        if task_id in self._moving or task_id not in board.rank:
            return True  # a window's moves are the full plan's; for the latter see `left_out`
        if not self.plan.complete:
            return False
        if self.plan.queue_tail is not QueueTail.RESERVING:
            return True
        for pk in self._chain(task_id):
            held = any(w.reason is Reason.FILES and not w.detail for w in self.waits(pk))
            if pk in board.tasks and pk not in board.slots and board.tasks[pk].files and not held:
                return False
        return True

    def _chain(self, task_id: int) -> Collection[int]:
        chain = {task_id: None}
        task_id = next(self.blockers(task_id), task_id)
        while task_id not in chain:
            chain[task_id] = None
            task_id = self._next_link(task_id)
        return chain

    def _needs_a_person(self, task_id: int) -> bool:
        board = self.plan.board
        task = board.tasks.get(task_id)
        return bool(task and for_a_person(board, task, self.waits(task_id)))

    def _next_link(self, task_id: int) -> int:
        """The task itself, if a chain ends at it."""
        if self._needs_a_person(task_id):
            return task_id
        return next(self.blockers(task_id), task_id)

    def root_blocker(self, task_id: int) -> int | None:
        """Follow what each task waits on first, to one that needs a person or waits on no task,
        or round a loop."""
        first = next(self.blockers(task_id), None)
        if first is None or any(map(_is_on_a_cancelled_task, self.waits(task_id))):
            return None
        last = task_id
        if self._needs_a_person(task_id):
            if not any(wait.reason in _ROOT_CAUSES for wait in self.waits(task_id)):
                return None  # room alone would not move it
            last = first
        chain: dict[int, None] = {}
        while last not in self._roots and last not in chain:
            chain[last] = None
            last = self._next_link(last)
        root = self._roots.get(last, last)
        self._roots.update(dict.fromkeys(chain, root))
        return root
