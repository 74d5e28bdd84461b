"""When people come to decide, and how much they decide at a time.

A *visit* is a run of decisions that are close together. Drawing each task's wait by itself would
give a reviewer no limit, and so promise that a hundred reviews take no longer than one.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from math import ceil
from random import Random
from typing import NamedTuple

from scheduling.forecast.model.hours import Hour, Span, by_hour, union, without

SAME_VISIT = 15 * 60  # seconds between two decisions, at most
UNSEEN = 3  # the largest visit, if it emptied the list, may have had room for this many times more
ENOUGH_GAPS = 10


class Visit(NamedTuple):
    start: float
    end: float
    size: int
    emptied: bool  # nothing was left waiting, so it might have decided more


@dataclass(frozen=True)
class Reviewing:
    visits: list[Visit]
    rates: dict[tuple[bool, int], float]  # visits a second, by `Hour.of_day`
    usual_rate: float
    rest: float  # seconds after a visit in which there never was another
    pace: float  # seconds from one decision to the next
    zone: tzinfo

    @classmethod
    def learn(cls, decided: Sequence[Span], waiting: Sequence[Span], zone: tzinfo) -> "Reviewing":
        """Each span runs from when a task began to wait, to its decision or else to now."""
        visits = _visits(decided, waiting)
        gaps = [b.start - a.end for a, b in pairwise(visits)]
        rest = SAME_VISIT
        if len(gaps) >= ENOUGH_GAPS:
            rest = max(SAME_VISIT, int(min(gaps) * 0.8))
        away = union((visit.start, visit.end + rest) for visit in visits)
        exposure: dict[tuple[bool, int], float] = defaultdict(float)
        for hour, seconds in by_hour(without(union([*decided, *waiting]), away), zone):
            exposure[hour.of_day] += seconds
        counts = Counter(Hour.at(visit.start, zone).of_day for visit in visits)
        rates = {key: counts[key] / max(exposure[key], 1) for key in {*exposure, *counts}}
        usual = len(visits) / max(sum(exposure.values()), 1)
        within = len(decided) - len(visits)
        pace = sum(visit.end - visit.start for visit in visits) / max(within, 1)
        return cls(visits, rates, usual, rest, pace, zone)

    def draw(self, dice: Random, start: float, until: float) -> Iterator[tuple[float, int]]:
        """The time of each future visit, and the most that it decides."""
        if not self.visits:
            return
        visits = sorted(dice.choices(self.visits, k=len(self.visits)), key=_smaller_first)
        doubt = dice.gammavariate(len(visits), 1 / len(visits))
        most = ceil(visits[-1].size * dice.uniform(1, UNSEEN))
        at = start
        if self.visits[-1].end + self.rest > start:
            at = self.visits[-1].end + self.rest
        while at < until:
            hour = Hour.at(at, self.zone)
            rate = self.rates.get(hour.of_day, self.usual_rate) * doubt
            wait = dice.expovariate(rate) if rate else hour.end
            if at + wait >= hour.end:
                at = hour.end
                continue
            size = _size(visits, dice) or most
            yield at + wait, size
            at += wait + self.rest


def _smaller_first(visit: Visit) -> tuple[int, bool]:
    return visit.size, not visit.emptied


def _size(visits: list[Visit], dice: Random) -> int | None:
    """A visit that emptied the list could have done more, so draw again from the larger ones."""
    position = dice.randrange(len(visits))
    while visits[position].emptied:
        larger = bisect_right(visits, _smaller_first(visits[position]), key=_smaller_first)
        if larger == len(visits):
            return None
        position = dice.randrange(larger, len(visits))
    return visits[position].size


def _visits(decided: Sequence[Span], waiting: Sequence[Span]) -> list[Visit]:
    began = sorted(start for start, _ in [*decided, *waiting])
    runs: list[list[float]] = []
    for at in sorted(end for _, end in decided):
        if not runs or at - runs[-1][-1] > SAME_VISIT:
            runs.append([])
        runs[-1].append(at)
    visits, done = [], 0
    for run in runs:
        done += len(run)
        # What came during the visit, such as what it set free, does not show that it was too short.
        left = bisect_right(began, run[0]) - done
        visits.append(Visit(run[0], run[-1], len(run), emptied=left <= 0))
    return visits
