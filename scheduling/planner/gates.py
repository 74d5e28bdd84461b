"""Everything that can keep a task where it is. A gate returns its waiting reason, or None.

A new gate goes in `LEAVING` or `ENTERING`. The tick, manual moves and explanations all use them.
"""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from scheduling.planner.board import Board, Place, Room
from scheduling.planner.state import TaskState
from workflows import limits
from workflows.columns import Kind
from workflows.records import MUST_MERGE
from workflows.traits import Release

MAX_NAMED_TASKS = 50  # of the tasks behind one reason
CANCELLED = "cancelled"  # as the detail of a wait for a dependency, a parent or children
ABSENT = "absent"  # the same: the tracker has them, and they are no task here
CHILDLESS = "childless"


class Reason(StrEnum):
    PAUSED = "paused"
    PLANNING = "planning"
    APPROVAL = "approval"
    QUESTION = "question"
    DEPENDENCY = "dependency"
    PARENT = "parent"
    CHILDREN = "children"
    FILES = "files"
    COLUMN_FULL = "column-full"
    PROJECT_FULL = "project-full"
    REVIEW_FULL = "review-full"
    PROJECT_PAUSED = "project-paused"
    BACKOFF = "backoff"
    PULL_REQUEST = "pull-request"
    UNMERGED = "unmerged"
    TIMER = "timer"
    MANUAL = "manual"
    EVENT = "event"
    AGENT = "agent"
    BUDGET = "budget"
    BROKEN = "broken-workflow"
    NEXT_TICK = "next-tick"


class Wait(NamedTuple):
    reason: Reason
    on: Collection[int] = ()  # the tasks behind it
    room: Room | None = None  # that is full
    until: datetime | None = None
    detail: str = ""


class ResourcesNeeded(NamedTuple):
    """What a task needs in order to enter a column."""

    slot: bool
    files: bool  # it begins or resumes work, so its dependencies must be finished too


# Gates on leaving a column.


def broken_workflow(board: Board, task: TaskState, here: Place) -> Wait | None:
    fault = here.workflow.fault or board.workflow_of(task).fault
    return Wait(Reason.BROKEN, detail=fault) if fault else None


def project_paused(board: Board, task: TaskState, here: Place) -> Wait | None:
    return Wait(Reason.PROJECT_PAUSED) if board.config.paused else None


def paused(board: Board, task: TaskState, here: Place) -> Wait | None:
    return Wait(Reason.PAUSED) if task.paused else None


def planning(board: Board, task: TaskState, here: Place) -> Wait | None:
    return Wait(Reason.PLANNING) if task.planning else None


def approval(board: Board, task: TaskState, here: Place) -> Wait | None:
    why = approval_due(board, task, here)
    if not why and (not task.awaiting_approval or merged(task, here)):
        return None
    if here.column == here.workflow.final_review and not task.required:
        return Wait(Reason.APPROVAL)  # where it stands says why
    return Wait(Reason.APPROVAL, detail=why)


def approval_due(board: Board, task: TaskState, here: Place) -> str:
    """Why the task owes an approval, if its review, its merge or its finish is what comes next."""
    if not here.may_ask or here.workflow.fault or task.epic:
        return ""
    if (task.approved or merged(task, here)) and not task.required:
        return ""
    if here.delivers or here.column.asks_a_person:
        obligations = board.obligations(task, here)
        if obligations.waits_to_merge or obligations.waits_for_review:
            return obligations.owed
    if not _is_about_to_finish(board, task, here):
        return ""
    return board.obligations(task, here).owed


def _is_about_to_finish(board: Board, task: TaskState, here: Place) -> bool:
    there = destination(board, task, here)
    if not there or not there.column.terminal or task.planning:
        return False
    return not (hold(board, task, here) or pull_request(board, task, here))


def unmerged(board: Board, task: TaskState, here: Place) -> Wait | None:
    """Done means merged."""
    if task.code_state in MUST_MERGE and _is_about_to_finish(board, task, here):
        return Wait(Reason.UNMERGED)
    return None


def cancelled_dependency(board: Board, task: TaskState, here: Place) -> Wait | None:
    if not board.cancelled:
        return None
    cancelled = [pk for pk in board.blockers.get(task.id, ()) if pk in board.cancelled]
    return Wait(Reason.DEPENDENCY, cancelled, detail=CANCELLED) if cancelled else None


def cancelled_parent(board: Board, task: TaskState, here: Place) -> Wait | None:
    if task.parent_id and task.parent_id in board.cancelled:
        return Wait(Reason.PARENT, [task.parent_id], detail=CANCELLED)
    return None


def question(board: Board, task: TaskState, here: Place) -> Wait | None:
    return Wait(Reason.QUESTION) if task.question else None


def backoff(board: Board, task: TaskState, here: Place) -> Wait | None:
    if task.retry_at and task.retry_at > board.now:
        return Wait(Reason.BACKOFF, until=task.retry_at)
    return None


def hold(board: Board, task: TaskState, here: Place) -> Wait | None:
    """The task is neither cleared nor released by its hold."""
    release = here.column.release
    if task.cleared or merged(task, here):
        return None
    if here.delivers and board.obligations(task, here).merge_is_held:
        return Wait(Reason.AGENT)
    if here.column.asks_a_person and board.obligations(task, here).waits_for_review:
        return Wait(Reason.APPROVAL)
    if release is Release.CAPACITY:
        return None
    if release is Release.DEPENDENCY:
        return own_dependencies(board, task, here)
    if release is Release.TIMER and here.column.hold and task.entered_at:
        due = here.column.hold.due(task.entered_at)
        return Wait(Reason.TIMER, until=due) if due > board.now else None
    if release is Release.EVENT:
        return Wait(Reason.EVENT)
    return Wait(Reason.AGENT if _cleared_by_agent(board, task, here) else Reason.MANUAL)


def pull_request(board: Board, task: TaskState, here: Place) -> Wait | None:
    """Only a merge, or a person's own move, finishes a task whose pull request is unmerged."""
    if not task.pr_url or task.pr_state == "merged":
        return None
    if task.pr_state == "unrelated" and not task.awaiting_approval:
        return None  # its merge did not stand for approval, and a person has given that
    watched = here.workflow.awaits_merge(here.column)
    there = destination(board, task, here)
    return Wait(Reason.PULL_REQUEST) if watched and there and there.column.terminal else None


def dead_end(board: Board, task: TaskState, here: Place) -> Wait | None:
    if here.following or destination(board, task, here) or hold(board, task, here):
        return None
    return Wait(Reason.BROKEN, detail=f'there is no column to go to after "{here.column.name}"')


# What holds a task's start, and an epic's finish.


def own_dependencies(board: Board, task: TaskState, here: Place) -> Wait | None:
    if blockers := board.blockers.get(task.id):
        return Wait(Reason.DEPENDENCY, blockers)
    return Wait(Reason.DEPENDENCY, detail=ABSENT) if task.absent_blockers else None


def holding_ancestor(board: Board, task: TaskState) -> Wait | None:
    """The nearest that is paused, cancelled, or waits for a task other than its own parts."""
    for _ in range(limits.PARENT_DEPTH):
        if not task.parent_id:
            return None
        if task.parent_id in board.cancelled:
            return Wait(Reason.PARENT, [task.parent_id], detail="was cancelled")
        if task.parent_id not in board.tasks:
            return None
        task = board.tasks[task.parent_id]
        if task.paused:
            return Wait(Reason.PARENT, [task.id], detail="is paused")
        if task.absent_blockers or next(board.blockers_of_children(task.id), None) is not None:
            return Wait(Reason.PARENT, [task.id], detail="has an unfinished dependency")
    return None


def children(board: Board, task: TaskState, here: Place) -> Wait | None:
    """An epic finishes with its last child, unless that leaves something for a person to judge."""
    if unfinished := board.children.get(task.id):
        return Wait(Reason.CHILDREN, unfinished)
    if cancelled := board.cancelled_children.get(task.id):
        return Wait(Reason.CHILDREN, cancelled, detail=CANCELLED)
    if task.absent_children:
        return Wait(Reason.CHILDREN, detail=ABSENT)
    return None if task.id in board.with_a_done_child else Wait(Reason.CHILDREN, detail=CHILDLESS)


def no_finish(board: Board, task: TaskState, here: Place) -> Wait | None:
    if here.workflow.finish:
        return None
    return Wait(Reason.BROKEN, detail="its workflow has no column to finish in")


# Gates on entering a column.


def dependencies(
    board: Board, task: TaskState, there: Place, needed: ResourcesNeeded
) -> Wait | None:
    return own_dependencies(board, task, there) if needed.files else None


def ancestors(board: Board, task: TaskState, there: Place, needed: ResourcesNeeded) -> Wait | None:
    return holding_ancestor(board, task) if task.parent_id and needed.files else None


def column_limit(
    board: Board, task: TaskState, there: Place, needed: ResourcesNeeded
) -> Wait | None:
    return Wait(Reason.COLUMN_FULL, there.tasks, there) if there.full else None


def slots(board: Board, task: TaskState, there: Place, needed: ResourcesNeeded) -> Wait | None:
    room = board.slots_for(task)
    return Wait(Reason.PROJECT_FULL, room.tasks, room) if needed.slot and room.full else None


def review_limit(
    board: Board, task: TaskState, there: Place, needed: ResourcesNeeded
) -> Wait | None:
    """No new task starts while review is full, unless it may take an urgent slot."""
    if task.started or not needed.files or not board.review.full:
        return None
    if board.slots_for(task) is board.all_slots:
        return None
    return Wait(Reason.REVIEW_FULL, board.review.tasks, board.review)


def damaged_row(
    board: Board, task: TaskState, there: Place, needed: ResourcesNeeded
) -> Wait | None:
    damage = board.damage(task)
    return Wait(Reason.BROKEN, detail=damage) if damage else None


def held_files(board: Board, task: TaskState, there: Place, needed: ResourcesNeeded) -> Wait | None:
    if not (needed.files and task.files and board.held) or board.damage(task):
        return None
    holders = (other for other in board.held.overlapping(board.patterns(task)) if other != task.id)
    named = dict.fromkeys(islice(holders, MAX_NAMED_TASKS))
    return Wait(Reason.FILES, named) if named else None


LeavingGate = Callable[[Board, TaskState, Place], Wait | None]
EnteringGate = Callable[[Board, TaskState, Place, ResourcesNeeded], Wait | None]

LEAVING: tuple[LeavingGate, ...] = (
    broken_workflow, project_paused, paused, planning, approval, question, backoff,
    cancelled_dependency, cancelled_parent, hold, pull_request, unmerged, dead_end,
)  # fmt: skip
# An epic goes from wherever it stands straight to the finish, and needs no room.
FINISHING_AN_EPIC: tuple[LeavingGate, ...] = (
    broken_workflow, project_paused, paused, approval, question, cancelled_dependency,
    cancelled_parent, own_dependencies, children, no_finish,
)  # fmt: skip
# Files come last: a task that they stop first waits for nothing else, and so reserves them.
ENTERING: tuple[EnteringGate, ...] = (
    dependencies, ancestors, column_limit, slots, review_limit, damaged_row, held_files,
)  # fmt: skip


def reserved_files(
    board: Board, task: TaskState, there: Place, needed: ResourcesNeeded
) -> Wait | None:
    """A task ahead in the queue waits for the same files. This binds releases alone."""
    if not (needed.files and task.files and board.reserved) or board.damage(task):
        return None
    rank = board.rank[task.id]
    for other in board.reserved.overlapping(board.patterns(task)):
        if board.rank[other] < rank:
            return Wait(Reason.FILES, [other], detail="reserved")
    return None


RELEASING = (*ENTERING, reserved_files)


def on_leaving(task: TaskState) -> tuple[LeavingGate, ...]:
    return FINISHING_AN_EPIC if task.epic else LEAVING


def first_on_leaving(board: Board, task: TaskState, here: Place) -> Wait | None:
    for gate in on_leaving(task):
        if wait := gate(board, task, here):
            return wait
    return None


def bars(
    board: Board,
    task: TaskState,
    there: Place,
    needed: ResourcesNeeded,
    gates: tuple[EnteringGate, ...] = ENTERING,
) -> Iterator[Wait]:
    """Each reason why the task cannot enter `there`."""
    if task.epic:
        gates = ()
    return (wait for gate in gates if (wait := gate(board, task, there, needed)))


def starts_work(here: Place, there: Place) -> bool:
    """Whether a task that goes from `here` to `there` needs a slot that it does not have."""
    return there.takes_slot and not here.takes_slot


def needed_in(there: Place, has_slot: bool, has_files: bool) -> ResourcesNeeded:
    """What a task that has these already would take by entering `there`."""
    slot = there.takes_slot and not has_slot
    return ResourcesNeeded(slot, slot or (there.column.active and not has_slot and not has_files))


def needed_between(here: Place, there: Place) -> ResourcesNeeded:
    return needed_in(there, here.takes_slot, here.column.active)


def merged(task: TaskState, here: Place) -> bool:
    return task.pr_state == "merged" and here.column.kind is Kind.REVIEW and not task.bound_for_id


def destination(board: Board, task: TaskState, here: Place) -> Place | None:
    """Where the task goes when it is released."""
    if task.epic:
        return board.places[here.workflow.finish.id] if here.workflow.finish else None
    if task.bound_for_id and not board.places[task.bound_for_id].column.terminal:
        return board.places[task.bound_for_id]
    route = board.awaited_home(task, here) or here
    column = (merged(task, here) and route.workflow.finish) or route.following
    return board.places[column.id] if column else None


def _cleared_by_agent(board: Board, task: TaskState, here: Place) -> bool:
    match here.column.kind:
        case Kind.WORKING:
            return True
        case Kind.HOLD:
            return False
        case Kind.INTAKE:
            return task.planning and board.has_steps(task, here)
        case _:
            return board.has_steps(task, here)
