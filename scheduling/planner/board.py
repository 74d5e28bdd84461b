"""The planner's working copy of a snapshot: who stands where, and who holds what."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from scheduling.planner import paths
from scheduling.planner.file_index import FileIndex
from scheduling.planner.obligations import Obligations
from scheduling.planner.state import Outsider, Snapshot, TaskState
from workflows import limits
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec, locate
from workflows.exceptions import Invalid
from workflows.records import steps_chosen
from workflows.rules import URGENT, required_steps


@dataclass(eq=False, slots=True)
class Room:
    """Something that only so many tasks may take up at once."""

    name: str
    limit: int | None
    tasks: dict[int, None]

    @property
    def full(self) -> bool:
        return self.limit is not None and len(self.tasks) >= self.limit


@dataclass(eq=False, slots=True)
class Place(Room):
    """A column as one project has it: with its limit there, and the tasks in it."""

    workflow: WorkflowSpec
    column: ColumnSpec
    terminal: bool  # these two are the column's, and quicker to read from here
    reviews: bool
    takes_slot: bool
    following: ColumnSpec | None
    delivers: bool  # it has a merge or pull-request step, switched on or not
    only_merges: bool  # it has a merge step, and no other
    states: Mapping[int, TaskState]  # the board's

    @property
    def full(self) -> bool:
        """A paused task keeps no other from being merged."""
        if self.limit is None:
            return False
        if self.only_merges:
            return sum(not self.states[pk].paused for pk in self.tasks) >= self.limit
        return len(self.tasks) >= self.limit

    @property
    def may_ask(self) -> bool:
        """Whether a task here may be about to be merged or finished."""
        if self.delivers or self.column.active:
            return True
        return self.following is not None and self.following.terminal


class Places(dict[int, Place]):
    """Places by column id, made on first use."""

    def __init__(self, snapshot: Snapshot, states: Mapping[int, TaskState]) -> None:
        self._snapshot = snapshot
        self._states = states

    def __missing__(self, column_id: int) -> Place:
        workflow, column = locate(self._snapshot.workflows, column_id)
        limit = self._snapshot.config.column_limits.get(column_id, column.limit)
        steps = [step for step in workflow.steps if step.column == column.key]
        self[column_id] = place = Place(
            column.name,
            limit if column.active else None,
            {},
            workflow,
            column,
            column.terminal,
            column.kind is Kind.REVIEW,
            workflow.takes_slot(column),
            workflow.following(column),
            any(step.delivers for step in steps),
            bool(steps) and all(step.merges for step in steps),
            self._states,
        )
        return place


class Board:
    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.snapshot = snapshot
        self.config = snapshot.config
        self.now = now
        self.tasks: dict[int, TaskState] = {}  # those unfinished
        self.places = Places(snapshot, self.tasks)
        self.cancelled = {pk for pk, each in snapshot.outsiders.items() if each.column.terminal}
        self.rank = {task.id: rank for rank, task in enumerate(snapshot.tasks)}
        self.slots: dict[int, None] = {}  # the tasks that take one
        most = self.config.max_concurrent
        self.usual_slots = Room("The project", most, self.slots)
        self.all_slots = Room("The project", most + self.config.urgent_slots, self.slots)
        self.urgent_slots = self.all_slots if self.config.urgent_slots else self.usual_slots
        self.review = Room("Review", self.config.max_in_review, {})
        self.held = FileIndex()
        self.reserved = FileIndex()
        self.blockers: dict[int, dict[int, None]] = defaultdict(dict)  # unfinished dependencies
        # Those that a task's finish may free: its dependents, their descendants, and its epic.
        self.dependents: dict[int, list[int]] = defaultdict(list)
        self.epics: dict[int, None] = {}  # they take up no place
        self.children: dict[int, dict[int, None]] = defaultdict(dict)  # the unfinished ones
        self.cancelled_children: dict[int, list[int]] = defaultdict(list)
        self.with_a_done_child = set(snapshot.with_a_done_child)
        # These caches go when the board does.
        self._obligations: Obligations | None = None
        self._parse = lru_cache(maxsize=256)(paths.parse)
        self._required_steps = lru_cache(maxsize=256)(required_steps)
        for task in snapshot.tasks:
            self.put(task)
        for task_id, blocker_id in snapshot.dependencies:
            unfinished = blocker_id in self.tasks or blocker_id in snapshot.outsiders
            if unfinished and task_id in self.tasks:
                self.blockers[task_id][blocker_id] = None
                self.dependents[blocker_id].append(task_id)
        if self.children or snapshot.children:
            self._relate_families()

    def _relate_families(self) -> None:
        for epic_id, child_id in self.snapshot.children:
            if child_id in self.cancelled:
                self.cancelled_children[epic_id].append(child_id)
            elif child_id in self.snapshot.outsiders and child_id not in self.tasks:
                self.children[epic_id][child_id] = None
        for parent_id in [pk for pk in self.children if pk in self.tasks]:
            if parent_id in self.epics:
                self.children[parent_id] = dict.fromkeys(sorted(self.children[parent_id]))
                for child_id in self.children[parent_id]:
                    self.dependents[child_id].append(parent_id)
            for blocker_id in self.blockers_of_children(parent_id):
                self.dependents[blocker_id] += self.descendants(parent_id)

    def blockers_of_children(self, parent_id: int) -> Iterator[int]:
        """A parent's unfinished dependencies, other than its own parts."""
        for pk in self.blockers.get(parent_id, ()):
            if (self.tasks.get(pk) or self.snapshot.outsiders[pk]).parent_id != parent_id:
                yield pk

    def descendants(self, task_id: int) -> list[int]:
        found, level = [], [task_id]
        for _ in range(limits.PARENT_DEPTH):
            level = [child for pk in level for child in self.children.get(pk, ())]
            found += level
        return found

    def slots_for(self, task: TaskState) -> Room:
        return self.urgent_slots if task.priority == URGENT else self.usual_slots

    def put(self, task: TaskState) -> None:
        """Stand a task in its column. In a terminal one, it leaves the board."""
        place = self.places[task.column_id]
        if place.terminal:
            del self.tasks[task.id]
            self.epics.pop(task.id, None)
            self.forget_blocker(task.id)
            if task.parent_id:
                self.children[task.parent_id].pop(task.id, None)
                self.with_a_done_child.add(task.parent_id)
            return
        self.tasks[task.id] = task
        if task.parent_id:
            self.children[task.parent_id][task.id] = None
        if task.epic:
            self.epics[task.id] = None
            return
        place.tasks[task.id] = None
        if place.takes_slot:
            self.slots[task.id] = None
        if task.awaiting_approval or place.reviews:
            self.count_in_review(task)
        if task.files and place.column.active and not self.damage(task):
            self.held.add(task.id, self.patterns(task))

    def forget_blocker(self, finished_id: int) -> None:
        for dependent in self.dependents.get(finished_id, ()):
            self.blockers[dependent].pop(finished_id, None)

    def count_in_review(self, task: TaskState) -> None:
        """Work that awaits approval counts wherever it stands. A proposal or a plan does not."""
        if self.places[task.column_id].reviews or (task.awaiting_approval and task.started):
            self.review.tasks[task.id] = None
        else:
            self.review.tasks.pop(task.id, None)

    def lift(self, task: TaskState) -> None:
        """Give up the task's place, slot and files."""
        self.places[task.column_id].tasks.pop(task.id, None)
        self.slots.pop(task.id, None)
        self.review.tasks.pop(task.id, None)
        self.held.remove(task.id)

    def workflow_of(self, task: TaskState) -> WorkflowSpec:
        """The workflow that the task should follow, which it may not stand in yet."""
        selection = self.snapshot.selections[task.id]
        workflow_id = selection.workflow_id if selection else self.config.default_workflow_id
        return self.snapshot.workflows[workflow_id]

    def in_wrong_workflow(self) -> list[int]:
        """The tasks that stand in another workflow than their own, in release order."""
        default, selections = self.config.default_workflow_id, self.snapshot.selections
        found = []
        for place in self.places.values():
            standing = place.workflow.id
            for task_id in place.tasks:
                selection = selections[task_id]
                if standing != (selection.workflow_id if selection else default):
                    found.append(task_id)
        for epic in map(self.tasks.__getitem__, self.epics):
            if self.workflow_of(epic) is not self.places[epic.column_id].workflow:
                found.append(epic.id)
        return sorted(found, key=self.rank.__getitem__)

    def awaited_home(self, task: TaskState, here: Place) -> Place | None:
        """The new home of a task that a rule has taken over in mid-work, until it gets there."""
        selection = self.snapshot.selections[task.id]
        if not here.column.active or not selection or not selection.rule:
            return None
        workflow = self.workflow_of(task)
        if workflow is here.workflow or workflow.fault:
            return None
        return self.places[workflow.home_for(here.column).id]

    def has_steps(self, task: TaskState, place: Place) -> bool:
        """Whether the place has a step that is switched on for this task."""
        step_ids = steps_chosen(self.snapshot.selections[task.id], place.workflow.id)
        required = self._required_steps(task.required)
        return bool(place.workflow.steps_in(place.column, step_ids, required))

    def obligations(self, task: TaskState, place: Place) -> Obligations:
        """Several gates ask in turn, so the last answer is kept."""
        last = self._obligations
        if not (last and last.task is task and last.column is place.column):
            followed, selection = self.workflow_of(task), self.snapshot.selections[task.id]
            last = Obligations(task, place.workflow, place.column, followed, selection)
            self._obligations = last
        return last

    def plans(self, task: TaskState, place: Place) -> bool:
        """Whether the place has a planning step that is switched on for this task."""
        return place.column.parking and not task.epic and self.has_steps(task, place)

    def whereabouts(self, task_id: int) -> Outsider:
        """The key and column of any task that another can wait on."""
        if task_id in self.tasks:
            task = self.tasks[task_id]
            return Outsider(task.key, self.places[task.column_id].column)
        return self.snapshot.outsiders[task_id]

    def patterns(self, task: TaskState) -> list[paths.Pattern]:
        return self._parse(task.files)

    def damage(self, task: TaskState) -> str:
        selection = self.snapshot.selections[task.id]
        return damage(task, selection and selection.step_ids, self._parse)


def damage(task: TaskState, step_ids: object, parse: Callable[[str], object] = paths.parse) -> str:
    """What is wrong with a task's own rows, or "". Only raw SQL can cause any."""
    if step_ids is not None and not isinstance(step_ids, list):
        return "its selection's step_ids are not a list"
    try:
        parse(task.files)
    except Invalid as error:
        return str(error)
    return ""
