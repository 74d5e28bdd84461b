"""A workflow as a value: its columns and steps, and the routes between its columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from workflows.column_checks import check_columns
from workflows.columns import ColumnSpec, Kind, ParkedColumns
from workflows.exceptions import Invalid
from workflows.traits import Release


class Action(StrEnum):
    """What the runner does for a step. Any other agent follows the step's prompt."""

    PROMPT = "prompt"
    MERGE = "merge"
    PULL_REQUEST = "pull-request"


@dataclass(frozen=True)
class StepSpec:
    key: str
    column: str
    prompt: str = ""
    name: str = ""
    optional: bool = False
    default_on: bool = True
    action: str = Action.PROMPT.value
    needs: str = ""  # see `needs.py`

    @property
    def merges(self) -> bool:
        return self.action == Action.MERGE

    @property
    def delivers(self) -> bool:
        """Whether it takes code to the base: by a merge, or by a pull request."""
        return self.action in (Action.MERGE, Action.PULL_REQUEST)

    def is_on(self, step_ids: Collection[str] | None, required: Collection[str] = ()) -> bool:
        """Whether the step runs, given the optional steps switched on (None: the defaults)."""
        if not self.optional or self.key in required:
            return True
        return self.key in step_ids if isinstance(step_ids, Collection) else self.default_on


@dataclass(frozen=True)
class WorkflowSpec:
    key: str
    name: str
    columns: tuple[ColumnSpec, ...]
    steps: tuple[StepSpec, ...] = ()
    description: str = ""
    id: int = field(default=0, compare=False)
    revision: int = field(default=0, compare=False)

    @cached_property
    def title(self) -> str:
        return workflow_title(self.name, self.key)

    @cached_property
    def parked(self) -> ParkedColumns:
        return ParkedColumns.of(self.columns)

    @cached_property
    def fault(self) -> str:
        """Why tasks cannot follow this workflow, or "" if they can."""
        try:
            check_columns(self.columns)
        except Invalid as error:
            return f'workflow "{self.key}": {error}'
        return ""

    def column(self, name: str) -> ColumnSpec:
        return by_name(self.columns, name, "column", f' in workflow "{self.key}"', "it has")

    def steps_in(
        self, column: ColumnSpec, step_ids: Collection[str] | None, required: Collection[str] = ()
    ) -> list[StepSpec]:
        return [s for s in self.steps if s.column == column.key and s.is_on(step_ids, required)]

    def has_steps(self, column: ColumnSpec) -> bool:
        """Whether the column has a step at all, switched on or not."""
        return any(step.column == column.key for step in self.steps)

    def plans_in(self, column: ColumnSpec, step_ids: Collection[str] | None) -> bool:
        """Whether an agent has planning to do for a task that arrives in the column."""
        return column.parking and bool(self.steps_in(column, step_ids))

    def awaits_merge(self, column: ColumnSpec) -> bool:
        """Whether a pull request matters here: in review, and from there to the finish."""
        reviewed = first_of(Kind.REVIEW, (column, *self.before(column))) is not None
        return reviewed and not column.terminal

    @cached_property
    def start(self) -> ColumnSpec:
        """Where new tasks start."""
        if self.fault:
            raise Invalid(self.fault)
        unfinished = [c for c in self.columns if not c.terminal]
        return next((c for c in unfinished if "intake" in c.trait_names), unfinished[0])

    @cached_property
    def finish(self) -> ColumnSpec | None:
        """The complete column, or else the first terminal one."""
        complete = (c for c in self.columns if "complete" in c.trait_names)
        return next(complete, first_of(Kind.TERMINAL, self.columns))

    @cached_property
    def reviews(self) -> list[ColumnSpec]:
        """Those on a new task's way."""
        if self.fault:
            return []
        return [column for column in self.way_from(self.start) if column.kind is Kind.REVIEW]

    @cached_property
    def final_review(self) -> ColumnSpec | None:
        """The first review by a person that has no working column after it."""
        for column in self.reviews:
            if column.asks_a_person and not first_of(Kind.WORKING, self.after(column)):
                return column
        return None

    def is_past_review(self, column: ColumnSpec) -> bool:
        return self.final_review is not None and column in self.after(self.final_review)

    def before(self, column: ColumnSpec) -> tuple[ColumnSpec, ...]:
        """The columns before this one, nearest first."""
        return self.columns[: self.columns.index(column)][::-1]

    def after(self, column: ColumnSpec) -> tuple[ColumnSpec, ...]:
        return self.columns[self.columns.index(column) + 1 :]

    def queue_before(self, column: ColumnSpec) -> ColumnSpec | None:
        """It has no limit, so a task there cannot block the work that it waits for."""
        idle = [each for each in self.before(column) if not each.active and not each.terminal]
        return first_of(Kind.HOLD, idle) or next(iter(idle), None)

    def following(self, column: ColumnSpec) -> ColumnSpec | None:
        """Where a task goes when it is released from `column`."""
        later: Iterable[ColumnSpec] = self.after(column)
        if column.release is Release.CAPACITY:
            later = (c for c in later if c.trait_names & {"hold", "wip"} and not c.terminal)
        return next(iter(later), None)

    def way_from(self, column: ColumnSpec) -> list[ColumnSpec]:
        """This column, and each that ticks take a task through from there, up to the finish."""
        way = [column]
        while not way[-1].terminal and (following := self.following(way[-1])):
            way.append(following)
        return way

    def inbox(self, key: str) -> ColumnSpec | None:
        """Where tasks wait to be cleared before any work. Of several, the one with this key."""
        before_work = takewhile(lambda column: not column.active, self.way_from(self.start))
        inboxes = [column for column in before_work if column.needs_clearing]
        return next((column for column in inboxes if column.key == key), next(iter(inboxes), None))

    def optional_steps(self, keys: Sequence[str] | None) -> tuple[str, ...] | None:
        """These optional steps, in any letter case, in the order of running; or raise Invalid."""
        if keys is None:
            return None
        optional = [
            s.key for c in self.columns for s in self.steps if s.optional and s.column == c.key
        ]
        spellings = {key.casefold(): key for key in optional} | {key: key for key in optional}
        keys = [spellings.get(key) or spellings.get(key.casefold(), key) for key in keys]
        unknown = [key for key in keys if key not in optional]
        if unknown:
            raise Invalid(
                f'no optional step "{unknown[0]}" in workflow "{self.key}" '
                f"(it has: {', '.join(optional) or 'none'})"
            )
        return tuple(key for key in optional if key in keys)

    def steps_carried_from(self, old: "WorkflowSpec", step_ids: object) -> list[str] | None:
        """A choice of `old`'s optional steps stands for those in both. None: the defaults."""
        if not isinstance(step_ids, list):
            return None
        shared = {step.key for step in old.steps if step.optional}
        optional = [step for step in self.steps if step.optional]
        if shared.isdisjoint(step.key for step in optional):
            return None
        return [
            step.key for step in optional if step.is_on(step_ids if step.key in shared else None)
        ]

    def takes_slot(self, column: ColumnSpec) -> bool:
        """A review before more work keeps its slot, or the two could deadlock."""
        if column.kind is Kind.REVIEW:
            return first_of(Kind.WORKING, self.after(column)) is not None
        return column.kind is Kind.WORKING

    def home_for(self, foreign: ColumnSpec) -> ColumnSpec:
        """Where a task goes that comes from this column of another workflow."""
        same_key = (c for c in self.columns if c.key == foreign.key)
        return (
            first_of(foreign.kind, same_key)
            or first_of(foreign.kind, self.columns)
            or first_of(Kind.HOLD, self.columns)
            or self.start
        )


def first_of(kind: Kind, columns: Iterable[ColumnSpec]) -> ColumnSpec | None:
    return next((column for column in columns if column.kind is kind), None)


def locate(
    workflows: Mapping[int, WorkflowSpec], column_id: int
) -> tuple[WorkflowSpec, ColumnSpec]:
    """The column with this id, and its workflow."""
    for workflow in workflows.values():
        for column in workflow.columns:
            if column.id == column_id:
                return workflow, column
    raise KeyError(column_id)


Named = TypeVar("Named", ColumnSpec, WorkflowSpec)


def by_name(among: Collection[Named], name: str, noun: str, place: str, offer: str) -> Named:
    """The one with this key or else this name, in any letter case, or raise Invalid."""
    folded = _fold(name)
    matches = (
        [each for each in among if each.key == name]
        or [each for each in among if _fold(each.key) == folded]
        or [each for each in among if _fold(each.name) == folded]
    )
    if len(matches) == 1:
        return matches[0]
    problem = "more than one" if matches else "no"
    keys = ", ".join(each.key for each in matches or among)
    raise Invalid(f'{problem} {noun} "{name}"{place} ({offer}: {keys})')


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def workflow_title(name: str, key: str) -> str:
    """The name, with the key that commands and files know the workflow by."""
    if name.casefold() == key.casefold():
        return name
    return f"{name} ({key})"
