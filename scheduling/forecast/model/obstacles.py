"""Which tasks never finish in a future, and what they wait for."""

from collections import Counter, defaultdict
from typing import NamedTuple

from scheduling.forecast.model.future import Play
from scheduling.forecast.model.project import only_a_person_can_free
from scheduling.forecast.model.world import World
from scheduling.planner import waiting
from scheduling.planner.board import Board
from scheduling.planner.gates import Reason
from scheduling.planner.playback import Playback
from scheduling.planner.state import TaskState
from scheduling.texts import first_few, task_named

MAX_NAMED = 10

# Each ends with the keys of the tasks.
_LEFT_OUT = "A person must act on {} first."
_CAUSES = {
    Reason.PROJECT_PAUSED: "The project is paused.",
    Reason.BROKEN: "A repair is needed for {}.",
    Reason.BUDGET: "The budget does not cover {} within two years.",
    Reason.AGENT: "No agent that worked here in the last 60 days could take {}.",
    Reason.APPROVAL: "Nobody has reviewed a task here in the last 60 days, and {} would need a "
    "review.",
    Reason.PULL_REQUEST: "No pull request was merged in the last 60 days, and {} would need that.",
    Reason.EVENT: "No external event came in the last 60 days, and {} would need one.",
    Reason.UNMERGED: _LEFT_OUT,
    Reason.TIMER: "A timer holds {} for more than two years.",
}
_CAUSES[Reason.MANUAL] = _CAUSES[Reason.QUESTION] = _CAUSES[Reason.APPROVAL]
_ELSEWHERE = "A task in another project, which has no date, holds up {}."


class Obstacles(NamedTuple):
    undated: list[str]  # the keys of the tasks in question that get no date
    why: str


def find_obstacles(world: World, play: Play) -> Obstacles:
    """It names only tasks of the project in question."""
    board = play.runs[0].board
    undated = [task for task in board.tasks.values() if task.id in world.asked]
    keys = defaultdict(list)
    pending, seen = undated[::-1], {task.id for task in undated}
    while pending:
        task = pending.pop()
        cause, blockers = _cause(board, task)
        if cause:
            keys[cause].append(task_named(task.key))
        pending += [board.tasks[pk] for pk in sorted(blockers - seen)]
        seen |= blockers
    sentences = [cause.format(first_few(some, MAX_NAMED)) for cause, some in keys.items()]
    why = " ".join(sentences)
    if undated and not why:
        why = "The tasks wait for each other, or take more than two years."
    return Obstacles([task.key for task in undated], why)


def _cause(board: Board, task: TaskState) -> tuple[str, set[int]]:
    """The task's own, or else the tasks that it waits on."""
    if only_a_person_can_free(task, board.obligations(task, board.places[task.column_id])):
        return _LEFT_OUT, set()
    waits = waiting.reasons(board, task)
    for wait in waits:
        if wait.reason in _CAUSES:
            return _CAUSES[wait.reason], set()
    blockers = {pk for wait in waits for pk in wait.on}
    if any(not board.whereabouts(pk).project_id for pk in blockers & board.cancelled):
        return "A cancelled task holds up {}.", set()
    if waits and not blockers:  # such as an epic with no children
        return _LEFT_OUT, set()
    ours = blockers & board.tasks.keys()
    return ("" if ours == blockers else _ELSEWHERE), ours


def count_waits(world: World) -> Counter[str]:
    """The tasks in question, by the first thing that each waits for now. "": an agent has it."""
    board = Playback(world.projects[0].snapshot, world.now).board
    counts: Counter[str] = Counter()
    for task in board.tasks.values():
        if task.id in world.asked:
            reasons = [wait.reason.value for wait in waiting.reasons(board, task)]
            counts[reasons[0] if reasons else ""] += 1
    return counts
