"""Finished tasks in groups, and each group's figures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import ceil
from statistics import median
from typing import Any, NamedTuple

from scheduling.flow.journey import Journey, Position
from scheduling.flow.reading import FinishedJourney


class By(StrEnum):
    WORKFLOW = "workflow"
    REVISION = "revision"
    RULE = "rule"


class Spread(NamedTuple):
    """Both are None for no values."""

    median: float | None
    p85: float | None

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        if not ordered:
            return cls(None, None)
        return cls(round(median(ordered), 3), round(ordered[ceil(0.85 * len(ordered)) - 1], 3))


class Stay(NamedTuple):
    """The mean seconds that a group's timed tasks spent in one column."""

    place: Position
    work: float
    wait: float


class GroupKey(NamedTuple):
    workflow: str
    revision: int | None = None
    rule: str = ""


@dataclass(frozen=True)
class Group:
    key: GroupKey
    finished: Sequence[FinishedJourney]

    @cached_property
    def journeys(self) -> list[Journey]:
        return [each.journey for each in self.finished]

    @cached_property
    def timed(self) -> list[Journey]:
        """Those whose start is known."""
        return [journey for journey in self.journeys if journey.cycle_seconds is not None]

    @cached_property
    def cycle(self) -> Spread:
        return Spread.of(journey.cycle_seconds or 0.0 for journey in self.timed)

    @cached_property
    def work(self) -> Spread:
        return Spread.of(journey.work_seconds for journey in self.timed)

    @cached_property
    def wait(self) -> Spread:
        return Spread.of(journey.wait_seconds for journey in self.timed)

    @cached_property
    def planning(self) -> Spread:
        return Spread.of(journey.planning_seconds for journey in self.timed)

    @cached_property
    def costs(self) -> list[float]:
        return [journey.cost for journey in self.journeys if journey.cost is not None]

    @property
    def cost(self) -> float:
        return round(sum(self.costs), 6)

    @property
    def send_backs(self) -> int:
        return sum(journey.send_backs for journey in self.journeys)

    @property
    def failures(self) -> int:
        return sum(journey.failures for journey in self.journeys)

    @property
    def before_upgrade(self) -> int:
        return sum(journey.before_upgrade for journey in self.journeys)

    def stays(self) -> list[Stay]:
        work: dict[Position, float] = defaultdict(float)
        wait: dict[Position, float] = defaultdict(float)
        for journey in self.timed:
            for place, seconds in journey.work.items():
                work[place] += seconds
            for place, seconds in journey.wait.items():
                wait[place] += seconds
        count = len(self.timed)
        return [Stay(place, work[place] / count, wait[place] / count) for place in work | wait]


def grouped(finished: Iterable[FinishedJourney], by: By) -> list[Group]:
    """By workflow, and within it by revision or rule if asked; in the order of their keys."""
    members = defaultdict(list)
    for each in finished:
        members[_key(each, by)].append(each)
    order = sorted(members, key=lambda key: (key.workflow, key.revision or 0, key.rule))
    return [Group(key, members[key]) for key in order]


def _key(finished: FinishedJourney, by: By) -> GroupKey:
    if by is By.REVISION:
        return GroupKey(finished.workflow, revision=finished.revision)
    if by is By.RULE:
        return GroupKey(finished.workflow, rule=finished.rule)
    return GroupKey(finished.workflow)


def describe(group: Group, by: By) -> dict[str, Any]:
    """The group as the command and the API give it."""
    names: dict[str, Any] = {"workflow": group.key.workflow}
    if by is By.REVISION:
        names["revision"] = group.key.revision
    if by is By.RULE:
        names["rule"] = group.key.rule or None
    return names | {
        "finished": len(group.finished),
        "timed": len(group.timed),
        "cycle_seconds": group.cycle._asdict(),
        "work_seconds": group.work._asdict(),
        "wait_seconds": group.wait._asdict(),
        "planning_seconds": group.planning._asdict(),
        "send_backs": group.send_backs,
        "failures": group.failures,
        "cost": group.cost,
        "costed": len(group.costs),
        "before_upgrade": group.before_upgrade,
    }
