"""One task's history, replayed: its attempts, its waits, and what people decided."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from scheduling.planner.moves import Why
from workflows.columns import ColumnSpec, Kind
from workflows.definition import StepSpec, WorkflowSpec
from workflows.traits import Release


class PastEvent(NamedTuple):
    """The fields of an Event that matter here."""

    task_id: int
    at: float
    kind: str
    actor: str
    column: str
    target: str
    workflow: str
    at_work: bool | None
    cost: float | None
    values: Mapping[str, Any] | None
    why: str  # of a move


class AttemptEnd(StrEnum):
    """Each value is the kind of the event that says so."""

    FINISHED = "output"
    ASKED = "question"
    SENT_BACK = "note"
    FAILED = "failed"
    DEFERRED = "deferred"


class PastAttempt(NamedTuple):
    """One step's share of an attempt. Steps that were claimed together share it evenly."""

    seconds: float
    cost: float
    end: AttemptEnd


class PastClaim(NamedTuple):
    agent: str
    ready: float  # since when the work had waited for an agent
    start: float
    end: float


class OutsideWait(StrEnum):
    """The waits that neither an agent nor a reviewer's visit ends."""

    PERSON_AT_WORK = "person"
    EVENT = "event"
    PULL_REQUEST = "pull-request"


@dataclass
class PastTask:
    id: int
    project_id: int
    steps_done: frozenset[str]
    changed_files: str
    has_dependencies: bool
    workflow: str = ""
    attempts: dict[str, list[PastAttempt]] = field(default_factory=lambda: defaultdict(list))
    waits: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    verdicts: list[bool] = field(default_factory=list)  # True let it go on; False sent it back
    claims: list[PastClaim] = field(default_factory=list)
    decisions: list[tuple[float, float]] = field(default_factory=list)  # from when, and when
    since: float = 0  # it has stood as it does now
    claim: PastEvent | None = None  # of the attempt under way
    complete: bool = False  # it was seen both to start and to finish

    def claims_until(self, now: float) -> list[PastClaim]:
        """With the one under way."""
        if self.claim is None:
            return self.claims
        return [*self.claims, PastClaim(self.claim.actor, self.claim.at, self.claim.at, now)]

    @property
    def seconds(self) -> float:
        work = sum(each.seconds for some in self.attempts.values() for each in some)
        return work + sum(map(sum, self.waits.values()))


def step_keys(steps: Iterable[StepSpec], column: ColumnSpec) -> list[str]:
    """What an attempt is known by. A working column may have work and no step."""
    return [step.key for step in steps] or [column.key]


_ENDS = {end.value: end for end in AttemptEnd}
_LETS_GO = {"awaiting_approval": "no", "approved": "yes", "cleared": "yes"}
_BY_THE_TICK = frozenset(Why)


class TaskReplay:
    def __init__(self, task: PastTask, workflows: Mapping[str, WorkflowSpec]) -> None:
        self._task, self._workflows = task, workflows
        self._workflow: WorkflowSpec | None = None
        self._column: ColumnSpec | None = None
        self._ready = 0.0
        self._started = self._claimed_here = self._done_here = self._failed = False

    def run(self, events: Iterable[PastEvent]) -> PastTask:
        for event in events:
            if self._workflow and self._column and not self._note(event, self._column):
                continue
            self._task.since = event.at
            if event.target or self._column is None:
                self._arrive(event)
        return self._task

    def _note(self, event: PastEvent, column: ColumnSpec) -> bool:
        """False if the event changes nothing that the task waits for."""
        task, turned = self._task, _turned(event)
        if event.kind == "claimed":
            task.claim, self._claimed_here = event, True
            self._ready = task.since
            if self._failed or (column.parking and task.has_dependencies):
                self._ready = event.at  # it may have waited for something other than an agent
        elif task.claim:
            if event.at_work:
                return False
            self._end_attempt(task.claim, event, column)
        elif event.kind == "moved" and event.why in _BY_THE_TICK:
            if event.why == Why.MERGED:
                task.waits[OutsideWait.PULL_REQUEST].append(event.at - task.since)
        elif event.kind in ("moved", "note") or not turned.isdisjoint(_LETS_GO.items()):
            self._let_go(event, column)
        elif event.kind == "answer" or (self._failed and ("paused", "no") in turned):
            task.decisions.append((task.since, event.at))
        else:
            return bool(turned & {("paused", "no"), ("awaiting_approval", "yes")})
        return True

    def _end_attempt(self, claim: PastEvent, event: PastEvent, column: ColumnSpec) -> None:
        task = self._task
        task.claim = None
        task.claims.append(PastClaim(claim.actor, self._ready, claim.at, event.at))
        end = _ENDS.get(event.kind)
        self._failed = end in (AttemptEnd.FAILED, AttemptEnd.DEFERRED)
        if end is None:
            return  # a person took the task from its agent
        keys = step_keys(self._steps_claimed(column), column)
        seconds, cost = round(event.at - claim.at, 1), event.cost or 0
        for key in keys:
            task.attempts[key].append(PastAttempt(seconds / len(keys), cost / len(keys), end))
        self._done_here = self._done_here or end is AttemptEnd.FINISHED

    def _steps_claimed(self, column: ColumnSpec) -> list[StepSpec]:
        assert self._workflow
        steps = self._workflow.steps_in(column, self._task.steps_done)
        others = [step for step in steps if not step.merges]
        if others and not self._done_here:
            return others
        return [step for step in steps if step.merges] or others

    def _let_go(self, event: PastEvent, column: ColumnSpec) -> None:
        task = self._task
        self._done_here = self._done_here and event.kind != "note"
        if column.release is Release.EVENT:
            task.waits[OutsideWait.EVENT].append(event.at - task.since)
        elif column.kind is Kind.WORKING and not self._claimed_here:
            task.waits[OutsideWait.PERSON_AT_WORK].append(event.at - task.since)
            self._claimed_here = True
        elif self._started and not column.terminal:
            task.decisions.append((task.since, event.at))
            task.verdicts.append(event.kind != "note" and not self._goes_back(event, column))

    def _goes_back(self, event: PastEvent, column: ColumnSpec) -> bool:
        assert self._workflow
        return any(each.key == event.target for each in self._workflow.before(column))

    def _arrive(self, event: PastEvent) -> None:
        self._workflow = self._workflows.get(event.workflow)
        columns = self._workflow.columns if self._workflow else ()
        key = event.target or event.column
        self._column = next((column for column in columns if column.key == key), None)
        self._claimed_here = self._done_here = False
        if self._column:
            self._started = self._started or self._column.active
            self._task.workflow = event.workflow
            worked_on = bool(self._task.attempts or self._task.waits or self._task.verdicts)
            self._task.complete = self._column.terminal and self._started and worked_on


def _turned(event: PastEvent) -> set[tuple[str, str]]:
    return {(name, str(pair[1])) for name, pair in (event.values or {}).items()}
