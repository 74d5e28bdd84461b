"""Two arms of a trial, measure by measure. In each, less is better."""

from enum import StrEnum
from math import exp, log
from operator import truediv
from typing import NamedTuple

from scheduling.flow.intervals import DifferenceOfMeans
from workflows.rules import EVERY_TASK

# Times and costs are compared by their logarithms, so anything less counts as this much.
_LEAST = {"time": 0.1, "work": 0.1, "cost": 0.0001}
MEASURES = ("time", "work", "trouble", "cost")
# Each measure is another chance of a false verdict, so they share the risk (Bonferroni).
_RISK = 0.05 / len(MEASURES)
_LARGEST_LOG = 50


class Observation(NamedTuple):
    inside: bool
    finished: bool
    time: float
    work: float | None
    trouble: bool
    cost: float | None


class Verdict(StrEnum):
    LOWER = "lower"
    HIGHER = "higher"


class Comparison(NamedTuple):
    """The share against the rest: a ratio or, for trouble, a difference. None: too few tasks."""

    low: float | None = None
    high: float | None = None
    verdict: Verdict | None = None
    withheld: bool = False  # the arm that looks better leaves more of its tasks unfinished


class Tally:
    """Takes observations in the order of enrolment, of the draws that it `keeps`."""

    def __init__(self, lowest_share: int, highest_share: int) -> None:
        self._changed_sides = range(lowest_share, highest_share)
        odds = lowest_share / (EVERY_TASK - len(self._changed_sides))
        self._differences = {measure: DifferenceOfMeans(odds, _RISK) for measure in MEASURES}
        self._tasks, self._unfinished = [0, 0], [0, 0]  # outside, and inside

    def keeps(self, draw: int) -> bool:
        """Whether it has been on one side all along. Such draws have the same odds at all times."""
        return draw not in self._changed_sides

    def add(self, observation: Observation) -> None:
        inside = observation.inside
        self._tasks[inside] += 1
        self._unfinished[inside] += not observation.finished
        self._differences["trouble"].add(inside, observation.trouble)
        for measure, least in _LEAST.items():
            value = getattr(observation, measure)
            if value is not None:
                self._differences[measure].add(inside, log(max(value, least)))

    def compare(self, measure: str) -> Comparison:
        bounds = self._differences[measure].bounds()
        if bounds is None:
            return Comparison()
        if measure in _LEAST:
            low, high = (exp(min(bound, _LARGEST_LOG)) for bound in bounds)
        else:
            low, high = (max(-1.0, min(bound, 1.0)) for bound in bounds)
        theirs, ours = map(truediv, self._unfinished, self._tasks)
        if bounds[1] < 0 and ours <= theirs:
            return Comparison(low, high, Verdict.LOWER)
        if bounds[0] > 0 and theirs <= ours:
            return Comparison(low, high, Verdict.HIGHER)
        return Comparison(low, high, withheld=not bounds[0] <= 0 <= bounds[1])
