"""One task's history, replayed: when it started and finished, and where its time went."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scheduling.models import Event
from workflows.columns import Kind

ACTIVE = (Kind.WORKING, Kind.REVIEW)

# Plain strings, because an enum's members are slow to look up and a page replays many events.
_CREATED = Event.Kind.CREATED.value
_SENT_BACK = Event.Kind.NOTE.value
_FAILED = Event.Kind.FAILED.value
_TERMINAL = Kind.TERMINAL.value


class Moment(NamedTuple):
    """The fields of an Event that matter here."""

    task_id: int
    at: float  # seconds since 1970
    kind: str
    column: str
    target: str
    column_kind: str  # empty if it names no column, or one that can no longer be found
    at_work: bool | None
    imported: bool
    workflow: str
    revision: int | None
    rule: str
    cost: float | None


class Position(NamedTuple):
    workflow: str
    column: str
    kind: str


@dataclass(slots=True)
class Journey:
    task_id: int
    start: Moment | None = None  # its first entry into a working or review column
    start_known: bool = True  # False: work may have begun before `start`
    finish: Moment | None = None  # None: unfinished, or finished elsewhere and imported
    before_upgrade: bool = False  # some of it was recorded without revision, rule and cost
    send_backs: int = 0
    failures: int = 0
    cost: float | None = None
    planning_seconds: float = 0.0  # the part of its work that came before its start
    # Seconds by place. Waiting counts from its start, and work includes the planning before it.
    work: dict[Position, float] = field(default_factory=lambda: defaultdict(float))
    wait: dict[Position, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def cycle_seconds(self) -> float | None:
        if not (self.start and self.finish and self.start_known):
            return None
        return max(0.0, self.finish.at - self.start.at)

    @property
    def work_seconds(self) -> float:
        return sum(self.work.values())

    @property
    def wait_seconds(self) -> float:
        return sum(self.wait.values())


def replay(task_id: int, moments: Iterable[Moment]) -> Journey:
    """`moments` are the task's events, in the order written."""
    journey = Journey(task_id)
    place, at_work, claimed = Position("", "", ""), False, False
    since = None
    closed: dict[Position, float] = defaultdict(float)  # waiting, but only if it is reopened
    for moment in moments:
        if since and moment.at > since:
            if place.kind == _TERMINAL:
                closed[place] += moment.at - since
            else:
                _spend(journey, place, at_work, moment.at - since)
        since = moment.at
        _count(journey, moment)
        column = moment.target or moment.column
        if moment.target or column not in ("", place.column):
            _arrive(journey, place, moment)
            place = Position(moment.workflow, column, moment.column_kind)
            while closed and place.kind != _TERMINAL:
                where, seconds = closed.popitem()
                if journey.start and journey.start is not moment:
                    journey.wait[where] += seconds
        if moment.at_work is not None:
            at_work = moment.at_work
            claimed = claimed or at_work
    if not claimed:
        _credit_people(journey)
    return journey


def _spend(journey: Journey, place: Position, at_work: bool, seconds: float) -> None:
    if at_work:
        journey.work[place] += seconds
        if not journey.start:
            journey.planning_seconds += seconds
    elif journey.start:
        journey.wait[place] += seconds


def _count(journey: Journey, moment: Moment) -> None:
    if moment.kind == _SENT_BACK:
        journey.send_backs += 1
    elif moment.kind == _FAILED:
        journey.failures += 1
    if moment.cost is not None:
        journey.cost = (journey.cost or 0.0) + moment.cost
    if moment.revision is None and not journey.finish:
        journey.before_upgrade = True


def _arrive(journey: Journey, origin: Position, moment: Moment) -> None:
    # With neither a move nor its creation on record, SQL has put the task here, who knows when.
    seen_arriving = not moment.imported and (moment.target != "" or moment.kind == _CREATED)
    if moment.column_kind != _TERMINAL:
        journey.finish = None
    elif origin.kind != _TERMINAL and moment.target and not moment.imported:
        journey.finish = moment
    if journey.start:
        return
    if moment.column_kind in ACTIVE:
        journey.start = moment
        journey.start_known = journey.start_known and seen_arriving
    elif not moment.column_kind:
        journey.start_known = False


def _credit_people(journey: Journey) -> None:
    """People claim nothing, so their time at work is the task's time in working columns."""
    for place in [place for place in journey.wait if place.kind == Kind.WORKING]:
        journey.work[place] = journey.wait.pop(place)
