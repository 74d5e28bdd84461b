"""Finished tasks in groups, and each group's figures."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import ceil
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple

from scheduling.flow.journey import Position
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
    def timed(self) -> list[FinishedJourney]:
        """Those whose start is known."""
        return [journey for journey in self.finished if journey.cycle_seconds is not None]

    @cached_property
    def cycle(self) -> Spread:
        return Spread.of(map(attrgetter("cycle_seconds"), self.timed))

    @cached_property
    def work(self) -> Spread:
        return Spread.of(map(attrgetter("work_seconds"), self.timed))

    @cached_property
    def wait(self) -> Spread:
        return Spread.of(map(attrgetter("wait_seconds"), self.timed))

    @cached_property
    def planning(self) -> Spread:
        return Spread.of(map(attrgetter("planning_seconds"), self.timed))

    @cached_property
    def costs(self) -> list[float]:
        return [journey.cost for journey in self.finished if journey.cost is not None]

    @property
    def cost(self) -> float:
        return round(sum(self.costs), 6)

    @property
    def send_backs(self) -> int:
        return sum(map(attrgetter("send_backs"), self.finished))

    @property
    def failures(self) -> int:
        return sum(map(attrgetter("failures"), self.finished))

    @property
    def before_upgrade(self) -> int:
        return sum(map(attrgetter("before_upgrade"), self.finished))

    def stays(self) -> list[Stay]:
        work: dict[tuple[str, str, str], float] = defaultdict(float)
        wait: dict[tuple[str, str, str], float] = defaultdict(float)
        for stays in json.loads(f"[{','.join(journey.stays for journey in self.timed)}]"):
            for workflow, column, kind, worked, waited in stays:
                if worked is not None:
                    work[workflow, column, kind] += worked
                if waited is not None:
                    wait[workflow, column, kind] += waited
        count = len(self.timed)
        return [Stay(Position(*at), work[at] / count, wait[at] / count) for at in work | wait]


def grouped(finished: Iterable[FinishedJourney], by: By) -> list[Group]:
    """By workflow, and within it by revision or rule if asked; in the order of their keys."""
    members = defaultdict(list)
    by_revision, by_rule = by is By.REVISION, by is By.RULE
    for each in finished:
        revision = each.revision if by_revision else None
        members[each.workflow, revision, each.rule if by_rule else ""].append(each)
    order = sorted(members, key=lambda key: (key[0], key[1] or 0, key[2]))
    return [Group(GroupKey(*key), members[key]) for key in order]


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
