"""What an operator should hear of: fan-outs, stalls, cycles, and blockers that need a person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from scheduling.planner import cycles, gates
from scheduling.planner.board import Board
from scheduling.planner.plan import Plan
from scheduling.planner.state import TaskState
from scheduling.planner.waiting import for_a_person, reasons
from workflows.exceptions import Invalid

FAN_OUT = 5
ESCALATE_AFTER = timedelta(hours=2)
MAX_BLOCKERS = 20


class TaskWarning(NamedTuple):
    kind: str  # fan-out, stalled or cycle
    task_id: int
    task: str
    text: str
    since: str  # ISO 8601
    mark: str = ""  # the warning is given again when this changes

    @property
    def escalated(self) -> bool:
        return self.mark == "escalated"


class Blocker(NamedTuple):
    task_id: int
    task: str
    blocks: int
    needs: list[str]


class Findings(NamedTuple):
    warnings: list[TaskWarning]  # all that stand
    new_warnings: list[TaskWarning]
    blockers: list[Blocker]


def survey(plan: Plan, earlier: Sequence[TaskWarning]) -> Findings:
    """Look over the board after its moves. `earlier` are the warnings that stood before."""
    board = plan.board
    blocking = _blocking(board)
    given = {(warning.kind, warning.task_id): warning for warning in earlier}
    warnings = [*_fan_outs(board, blocking, given), *_stalls(board), *_cycles(board, given)]
    new = [
        warning
        for warning in warnings
        if not (old := given.get((warning.kind, warning.task_id))) or old.mark != warning.mark
    ]
    return Findings(warnings, new, _blockers(board, blocking | Counter(plan.queued_behind)))


Given = dict[tuple[str, int], TaskWarning]


def _blocking(board: Board) -> Counter[int]:
    """How many tasks each one blocks, by dependency or by files."""
    counts = Counter(blocker for blockers in board.blockers.values() for blocker in blockers)
    for outsider in board.snapshot.outsiders:
        del counts[outsider]
    if not board.held:
        return counts
    for task in board.tasks.values():
        if task.files and task.id not in board.slots and _meets_held_files(board, task):
            here = board.places[task.column_id]
            there = gates.destination(board, task, here)
            wait = there and gates.held_files(board, task, there, gates.needed_between(here, there))
            if wait:
                counts.update(set(wait.on).difference(board.blockers.get(task.id, ())))
    return counts


def _meets_held_files(board: Board, task: TaskState) -> bool:
    """Most tasks do not, which is quicker to tell than where each would go."""
    try:
        return next(board.held.overlapping(board.patterns(task)), None) is not None
    except Invalid:
        return False


def _since(board: Board, given: Given, kind: str, task_id: int) -> str:
    return old.since if (old := given.get((kind, task_id))) else board.now.isoformat()


def _fan_outs(board: Board, blocking: Counter[int], given: Given) -> Iterator[TaskWarning]:
    for task_id, count in blocking.items():
        if count >= FAN_OUT:
            since = _since(board, given, "fan-out", task_id)
            escalated = board.now - datetime.fromisoformat(since) >= ESCALATE_AFTER
            text = f"blocks {count} tasks" + (", for over two hours" if escalated else "")
            mark = "escalated" if escalated else ""
            yield TaskWarning("fan-out", task_id, board.tasks[task_id].key, text, since, mark)


def _stalls(board: Board) -> Iterator[TaskWarning]:
    for place in board.places.values():
        if patience := place.column.stall_after:
            for task in (board.tasks[task_id] for task_id in place.tasks):
                if task.entered_at and board.now - task.entered_at > patience:
                    since = (task.entered_at + patience).isoformat()
                    text = f"has stood too long in {place.column.name}"
                    yield TaskWarning("stalled", task.id, task.key, text, since, since)


def _cycles(board: Board, given: Given) -> Iterator[TaskWarning]:
    families = [(pk, children) for pk, children in board.children.items() if pk in board.tasks]
    parents = {child: pk for pk, children in families for child in children}
    graph = cycles.with_families(board.blockers, parents)
    for group in cycles.cyclic_groups(graph):
        first = min((node for node in group if node >= 0), default=None)
        if first is None:
            continue
        loop = cycles.some_loop(graph, group, first)
        spelled = cycles.spell([board.tasks[task_id].key for task_id in loop])
        text = f"is in a dependency cycle: {spelled}"
        since = _since(board, given, "cycle", first)
        yield TaskWarning("cycle", first, board.tasks[first].key, text, since, spelled)


def _blockers(board: Board, blocking: Counter[int]) -> list[Blocker]:
    """The tasks that hold up the most others and will not move until a person acts."""
    found = []
    for task_id, count in blocking.most_common():
        task = board.tasks[task_id]
        if not gates.first_on_leaving(board, task, board.places[task.column_id]):
            continue  # it is simply queued, as most blockers are
        needs = [reason.value for reason in for_a_person(board, task, reasons(board, task))]
        if needs:
            found.append(Blocker(task_id, task.key, count, needs))
        if len(found) == MAX_BLOCKERS:
            break
    return found
