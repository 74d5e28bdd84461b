"""Two arms of a trial, measure by measure. In each, less is better."""

from dataclasses import dataclass
from enum import StrEnum
from math import exp, log, sqrt
from operator import truediv
from typing import NamedTuple

from scheduling.flow.intervals import MIN_TASKS, DifferenceOfMeans
from workflows.rules import EVERY_TASK

# Times and costs are compared by their logarithms, so anything less counts as this much.
_LEAST = {"time": 0.1, "work": 0.1, "cost": 0.0001}
MEASURES = ("time", "work", "trouble", "cost")
# Each measure is another chance of a false verdict, so they share the risk (Bonferroni).
_RISK = 0.05 / len(MEASURES)
_LARGEST_LOG = 50
_UNCOSTED_GAP = 0.1  # by which the arms' parts of tasks with no cost may differ
# An arm in which one task in ten is costly shows none among this many in under 2% of trials.
MIN_COSTED = 40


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


class Doubt(StrEnum):
    """Why a measure has no verdict, whatever its interval says."""

    UNFINISHED = "unfinished"  # the arm that looks better leaves more of its tasks unfinished
    UNCOSTED = "uncosted"  # the arms differ in how often cost is missing or zero
    FEW_COSTS = "few-costs"
    TOTALS = "totals"  # the arm whose typical task is cheaper is not clearly cheaper in all


@dataclass
class _Costs:
    """Of one arm's finished tasks."""

    missing: int = 0  # or zero
    count: int = 0
    total: float = 0
    squares: float = 0

    def add(self, cost: float | None) -> None:
        if not cost:
            self.missing += 1
            return
        self.count += 1
        self.total += cost
        self.squares += cost * cost

    @property
    def part_missing(self) -> float:
        return self.missing / max(1, self.missing + self.count)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance_of_mean(self) -> float:
        return max(0, self.squares / self.count - self.mean**2) / (self.count - 1)


class Comparison(NamedTuple):
    """The share against the rest: a ratio or, for trouble, a difference. None: too few tasks."""

    low: float | None = None
    high: float | None = None
    verdict: Verdict | None = None
    withheld: bool = False
    why_withheld: Doubt | None = None


class Tally:
    """Takes observations in the order of enrolment, of the draws that it `keeps`."""

    def __init__(self, lowest_share: int, highest_share: int) -> None:
        self._changed_sides = range(lowest_share, highest_share)
        odds = lowest_share / (EVERY_TASK - len(self._changed_sides))
        self._differences = {measure: DifferenceOfMeans(odds, _RISK) for measure in MEASURES}
        self._tasks, self._unfinished = [0, 0], [0, 0]  # outside, and inside
        self._costs = [_Costs(), _Costs()]

    def keeps(self, draw: int) -> bool:
        """Whether it has been on one side all along. Such draws have the same odds at all times."""
        return draw not in self._changed_sides

    def add(self, observation: Observation) -> None:
        inside = observation.inside
        self._tasks[inside] += 1
        self._unfinished[inside] += not observation.finished
        self._differences["trouble"].add(inside, observation.trouble)
        if observation.finished:
            self._costs[inside].add(observation.cost)
        observation = observation._replace(cost=observation.cost or None)
        for measure, least in _LEAST.items():
            value = getattr(observation, measure)
            if value is not None:
                self._differences[measure].add(inside, log(max(value, least)))

    def compare(self, measure: str) -> Comparison:
        if measure == "cost" and self._differ_in_missing_costs():
            return Comparison(withheld=True, why_withheld=Doubt.UNCOSTED)
        bounds = self._differences[measure].bounds()
        if bounds is None:
            return Comparison()
        if measure in _LEAST:
            low, high = (exp(min(bound, _LARGEST_LOG)) for bound in bounds)
        else:
            low, high = (max(-1.0, min(bound, 1.0)) for bound in bounds)
        if bounds[0] <= 0 <= bounds[1]:
            return Comparison(low, high)
        inside_is_better = bounds[1] < 0
        doubt = self._doubt(measure, better=inside_is_better)
        if doubt:
            return Comparison(low, high, withheld=True, why_withheld=doubt)
        return Comparison(low, high, Verdict.LOWER if inside_is_better else Verdict.HIGHER)

    def _differ_in_missing_costs(self) -> bool:
        theirs, ours = self._costs
        if min(arm.missing + arm.count for arm in self._costs) < MIN_TASKS:
            return False
        return abs(ours.part_missing - theirs.part_missing) > _UNCOSTED_GAP

    def _doubt(self, measure: str, better: bool) -> Doubt | None:
        """`better` is the arm that looks so: True for the one inside the share."""
        unfinished = list(map(truediv, self._unfinished, self._tasks))
        if unfinished[better] > unfinished[not better]:
            return Doubt.UNFINISHED
        if measure != "cost":
            return None
        cheap, dear = self._costs[better], self._costs[not better]
        if cheap.count < MIN_COSTED:
            return Doubt.FEW_COSTS
        if dear.mean - cheap.mean < 2 * sqrt(cheap.variance_of_mean):
            return Doubt.TOTALS
        return None
