"""What an edit does to one project's tasks: the plan with it, compared with the plan without."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from scheduling.planner.gates import Reason, holding_ancestor
from scheduling.planner.moves import home_in
from scheduling.planner.plan import make_plan
from scheduling.planner.progress import Stage, reviews_on_the_way, stage
from scheduling.planner.state import Snapshot, TaskState
from scheduling.planner.takeover import RuleBook
from scheduling.planner.waiting import reasons
from scheduling.readers.explain import in_words
from scheduling.tick.rules import SelectionNames
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec, locate
from workflows.records import Selection
from workflows.rules import Requirement, read_requirements


class Impact(StrEnum):
    """What an edit does to a task, gravest first. Each value follows a number of tasks."""

    LOSES_AGENT = "would lose their agent"
    REDONE = "would be done again"
    SKIPS_REVIEW = "would skip a review"
    SHEDS = "would be freed of a requirement"
    FINISHES = "would finish"
    LOSES_STEPS = "would lose optional steps"
    REQUIRED = "would get a new requirement from a rule"
    PLANNING_ENDS = "would skip the planning step"
    PLANNING_BEGINS = "would get a planning step"
    GAINS_REVIEW = "would gain a review"
    STARTS = "would start"
    HELD_BACK = "would be held back in their present column"
    WAITS = "would wait in the old workflow"
    RESELECTED = "would get other steps, or have another rule or a person choose their workflow"
    MOVES = "would move to another column"
    QUEUES = "would then wait in their new column"
    UNCLAIMABLE = "could no longer be claimed by an agent"
    CLAIMABLE = "could be claimed by an agent"
    REROUTED = "would need another kind of agent"
    LEFT_ALONE = "would be left alone"

    def said_of(self, effects: "Sequence[Effect]") -> str:
        if self is Impact.RESELECTED and any(effect.switches for effect in effects):
            some = "" if all(effect.switches for effect in effects) else ", or other steps"
            return f"would get another workflow{some}"
        if len(effects) == 1:
            return self.replace("their", "its")
        return self.value


GRAVITY = {impact: rank for rank, impact in enumerate(Impact)}


class NamedColumn(NamedTuple):
    """A column, with its workflow."""

    workflow: WorkflowSpec
    column: ColumnSpec

    @property
    def keys(self) -> tuple[str, str]:
        return self.workflow.key, self.column.key

    def __str__(self) -> str:
        return f'the column "{self.column.name or self.column.key}" of {self.workflow.key}'


class Effect(NamedTuple):
    project: str  # its key
    task_id: int
    key: str
    origin: NamedColumn  # where it stands now
    target: (
        NamedColumn | None
    )  # where it stands after the next tick; None: finished, in no known column
    old: str  # its selection, in words
    new: str
    impacts: tuple[Impact, ...]
    lost_steps: tuple[str, ...] = ()
    waits: str = ""  # why it then waits
    gained: tuple[Requirement, ...] = ()
    switches: bool = False  # it is to follow another workflow

    def notable(self) -> Iterator[tuple[Impact, str]]:
        """In words, the impacts that its columns, selections and waits do not show."""
        for impact in self.impacts:
            if impact is Impact.LOSES_STEPS:
                yield impact, f"would lose {', '.join(self.lost_steps)}"
            elif impact is Impact.REQUIRED:
                for each in self.gained:
                    yield impact, f'would need {each.demands()}, by the rule "{each.name}"'
            elif impact not in (Impact.QUEUES, Impact.MOVES, Impact.RESELECTED):
                yield impact, impact.said_of([self])


class _NamedColumns(dict[int, NamedColumn]):
    """By id, made on first use: a small project stands in few of the site's columns."""

    def __init__(self, workflows: Mapping[int, WorkflowSpec]) -> None:
        self._workflows = workflows

    def __missing__(self, column_id: int) -> NamedColumn:
        self[column_id] = NamedColumn(*locate(self._workflows, column_id))
        return self[column_id]


class Outcome:
    """A snapshot, and how the next tick leaves it."""

    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.names = SelectionNames(snapshot.workflows)
        self.columns = _NamedColumns(snapshot.workflows)
        self.given = {task.id: task for task in snapshot.tasks}
        unfinished = [t for t in snapshot.tasks if not self.columns[t.column_id].column.terminal]
        self.plan = make_plan(replace(snapshot, tasks=unfinished), now)
        self.board = self.plan.board
        self.ends = self.given | self.plan.changed | self.board.tasks
        self.visited: dict[int, list[NamedColumn]] = defaultdict(list)
        for move in self.plan.moves:
            # One that queues for a later column only waits where it stands.
            self.visited[move.task.id].append(
                self.columns[move.task.bound_for_id or move.target.id]
            )

    def selection(self, task_id: int) -> Selection | None:
        return self.board.snapshot.selections.get(task_id)

    def requirements(self, task_id: int) -> set[str]:
        """Each thing that is required of the task, so that asking for more frees it of nothing."""
        found: set[str] = set()
        for requirement in self.required(task_id):
            found.update(f"step {key}" for key in requirement.steps)
            found.update(f"need {need}" for need in requirement.needs)
            if requirement.approval:
                found.add("approval")
            if requirement.approvers:
                found.add(f"approvers {requirement.approvers}")
        return found

    def owes(self, task_id: int) -> bool:
        """Whether the task ends up owing an approval."""
        task = self.board.tasks.get(task_id)
        return bool(task and self.board.obligations(task, self.board.places[task.column_id]).owed)

    def steps_owed(self, task_id: int) -> set[str]:
        """The keys of the required steps that the task has yet to do."""
        required = {key for requirement in self.required(task_id) for key in requirement.steps}
        return required.difference(self.ends[task_id].steps_done.splitlines())

    def required(self, task_id: int) -> list[Requirement]:
        required = self.plan.required.get(task_id)
        if required is None:
            required = self.given[task_id].required if task_id in self.given else ""
        return read_requirements(required)

    def followed(self, task_id: int) -> WorkflowSpec:
        selection = self.selection(task_id)
        if selection is None:
            return self.board.snapshot.workflows[self.board.config.default_workflow_id]
        return self.board.snapshot.workflows[selection.workflow_id]

    def choice(self, task_id: int) -> str:
        selection = self.selection(task_id)
        if selection is None:
            return f"{self.names.workflow(self.followed(task_id).id)}, the default"
        return self.names.of(selection)

    def end(self, task_id: int) -> NamedColumn | None:
        task = self.ends.get(task_id)
        if task is None:
            return None
        return self.columns[task.column_id]

    def is_open(self, task_id: int) -> bool:
        return task_id in self.board.tasks

    def awaits_rehoming(self, task_id: int) -> bool:
        task = self.board.tasks.get(task_id)
        return task is not None and self.columns[task.column_id].workflow is not self.followed(
            task_id
        )

    def is_planning(self, task_id: int) -> bool:
        return self.is_open(task_id) and self.ends[task_id].planning

    def has_agent(self, task_id: int) -> bool:
        return self.is_open(task_id) and self.ends[task_id].leased_until is not None

    def course(self, task_id: int) -> list[NamedColumn]:
        """Each column that the task stands in, and the new home that it still waits for."""
        if task_id not in self.given:
            return []
        course = [self.columns[self.given[task_id].column_id], *self.visited.get(task_id, ())]
        workflow = self.followed(task_id)
        if self.awaits_rehoming(task_id) and not workflow.fault:
            course.append(self.columns[home_in(workflow, self.ends[task_id], course[-1].column).id])
        return course

    def reviews_left(self, task_id: int) -> tuple[int, int]:
        """How many it has yet to pass, and how many of those come after some work."""
        if not self.is_open(task_id):
            return 0, 0
        workflow, column = self.course(task_id)[-1]
        reviews = reviews_on_the_way(workflow, column, self.ends[task_id].cleared)
        return len(reviews), sum(stage(workflow, each) > Stage.BEFORE_WORK for each in reviews)

    def claim_facts(self, task_id: int) -> tuple[object, ...]:
        """All that an edit can change of what `claim_needs` depends on."""
        task, snapshot = self.ends[task_id], self.board.snapshot
        workflows = self.columns[task.column_id].workflow, self.followed(task_id)
        blocked = bool(self.board.blockers.get(task_id) or holding_ancestor(self.board, task))
        return task, workflows, blocked, snapshot.spent_budget, snapshot.config.paused

    def claim_needs(self, task_id: int) -> str | None:
        """What an agent needs to claim the task. None: no agent can."""
        task = self.board.tasks.get(task_id)
        if task is None or (self.columns[task.column_id].column.parking and not task.planning):
            return None
        waits = reasons(self.board, task)
        return next((wait.detail for wait in waits if wait.reason is Reason.AGENT), None)

    def waits(self, task_id: int) -> str:
        task = self.board.tasks.get(task_id)
        if task is None:
            return ""
        waits = [wait for wait in reasons(self.board, task) if wait.reason is not Reason.AGENT]
        return ". ".join(in_words(wait, self.board) for wait in waits)


def compare(before: Outcome, after: Outcome) -> Iterator[Effect]:
    """The tasks that the two treat differently, in release order."""
    project = before.board.snapshot.project_key
    for task in before.given.values():
        lost = lost_steps(
            before.selection(task.id),
            before.followed(task.id),
            after.selection(task.id),
            after.followed(task.id),
        )
        impacts = [*_harms(task, before, after), *_course_changes(task, before, after)]
        impacts += _requirement_changes(task.id, before, after)
        if lost:
            impacts.append(Impact.LOSES_STEPS)
        if _is_reselected(task.id, before, after):
            impacts.append(Impact.RESELECTED)
        impacts = impacts or list(_claim_changes(task.id, before, after))
        more_reviews = after.reviews_left(task.id)[0] > before.reviews_left(task.id)[0]
        if more_reviews and Impact.SKIPS_REVIEW not in impacts:
            impacts.append(Impact.GAINS_REVIEW)
        if not impacts:
            continue
        waits = ""
        if Impact.WAITS in impacts:
            waits = after.waits(task.id) or "An agent is working on it"
        elif Impact.STARTS not in impacts and (
            Impact.MOVES in impacts or Impact.HELD_BACK in impacts
        ):
            waits = after.waits(task.id)
            if waits and Impact.MOVES in impacts:
                impacts.append(Impact.QUEUES)
        yield Effect(
            project,
            task.id,
            task.key,
            before.columns[task.column_id],
            after.end(task.id),
            before.choice(task.id),
            after.choice(task.id),
            tuple(sorted(impacts, key=GRAVITY.__getitem__)),
            lost,
            waits,
            _gained(task.id, before, after) if Impact.REQUIRED in impacts else (),
            before.followed(task.id).id != after.followed(task.id).id,
        )


def passed_over(before: Outcome, after: Outcome) -> Iterator[Effect]:
    """The started tasks that stay as they are, though edited rules would choose otherwise."""
    if before.board.snapshot.rules == after.board.snapshot.rules:
        return
    old, new = RuleBook.of(before.board.snapshot), RuleBook.of(after.board.snapshot)
    for task in filter(old.has_started, before.given.values()):
        current, wanted = after.selection(task.id), new.selection_for(task)
        by_a_person = current is not None and not current.rule
        if not by_a_person and wanted not in (current, old.selection_for(task)):
            named = before.columns[task.column_id]
            choices = after.names.of(current), after.names.of(wanted)
            yield Effect(old.project_key, task.id, task.key, named, named, *choices, impacts=())


def lost_steps(
    old: Selection | None, old_flow: WorkflowSpec, new: Selection | None, new_flow: WorkflowSpec
) -> tuple[str, ...]:
    """The names of the optional steps that were switched on for a task, and no longer run."""
    if old is None or not isinstance(old.step_ids, list):
        return ()
    step_ids = new.step_ids if new else None
    kept = {step.key for step in new_flow.steps if step.is_on(step_ids)}
    chosen = [step for step in old_flow.steps if step.optional and step.is_on(old.step_ids)]
    return tuple(step.name or step.key for step in chosen if step.key not in kept)


def _is_reselected(task_id: int, before: Outcome, after: Outcome) -> bool:
    if before.selection(task_id) != after.selection(task_id):
        return True
    return before.followed(task_id).id != after.followed(task_id).id


def _harms(task: TaskState, before: Outcome, after: Outcome) -> Iterator[Impact]:
    if before.has_agent(task.id) and not after.has_agent(task.id):
        yield Impact.LOSES_AGENT
    if task.started or before.columns[task.column_id].column.active:
        origin = before.columns[task.column_id]
        if _goes_back(origin, after.course(task.id)) and not _goes_back(
            origin, before.course(task.id)
        ):
            yield Impact.REDONE
    reviews = zip(after.reviews_left(task.id), before.reviews_left(task.id), strict=True)
    if any(left < otherwise for left, otherwise in reviews):
        yield Impact.SKIPS_REVIEW
    if before.is_open(task.id) and not after.is_open(task.id):
        yield Impact.FINISHES
    elif before.is_planning(task.id) and not after.is_planning(task.id):
        yield Impact.PLANNING_ENDS
    elif after.is_planning(task.id) and not before.is_planning(task.id):
        yield Impact.PLANNING_BEGINS


def _requirement_changes(task_id: int, before: Outcome, after: Outcome) -> Iterator[Impact]:
    old, new = before.requirements(task_id), after.requirements(task_id)
    if old - new:
        yield Impact.SHEDS
    if new - old:
        yield Impact.REQUIRED


def _gained(task_id: int, before: Outcome, after: Outcome) -> tuple[Requirement, ...]:
    earlier = {each.demands() for each in before.required(task_id)} | {""}  # as a waiver's are
    return tuple(each for each in after.required(task_id) if each.demands() not in earlier)


def _claim_changes(task_id: int, before: Outcome, after: Outcome) -> Iterator[Impact]:
    """For a task that the edit leaves as it is in every other way."""
    if before.claim_facts(task_id) == after.claim_facts(task_id):
        return  # as for nearly every task, and asking is slow
    old, new = before.claim_needs(task_id), after.claim_needs(task_id)
    if old == new:
        return
    if new is None:
        yield Impact.UNCLAIMABLE
    else:
        yield Impact.CLAIMABLE if old is None else Impact.REROUTED


def _goes_back(origin: NamedColumn, course: list[NamedColumn]) -> bool:
    reached = stage(origin.workflow, origin.column)
    return any(stage(named.workflow, named.column) < reached for named in course)


def _course_changes(task: TaskState, before: Outcome, after: Outcome) -> Iterator[Impact]:
    if after.awaits_rehoming(task.id) and _is_reselected(task.id, before, after):
        yield Impact.WAITS
    end, otherwise = after.end(task.id), before.ends[task.id].column_id
    if end is None or end.column.id == otherwise:
        return
    if end.column.id == task.column_id:
        yield Impact.HELD_BACK
        return
    yield Impact.MOVES
    origin = before.columns[task.column_id]
    if task.id in after.board.slots and not origin.workflow.takes_slot(origin.column):
        yield Impact.STARTS
