"""An interval for the difference between two arms' means, which holds at every look at once.

See Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, "Time-uniform central limit theory and
asymptotic confidence sequences".
"""

from math import log, sqrt

MIN_TASKS = 8  # in each arm; the method is asymptotic
_TIGHTEST_AT = 100  # tasks


class DifferenceOfMeans:
    """Inside less outside. `odds` is any task's chance of being inside."""

    def __init__(self, odds: float, risk: float) -> None:
        self._weights = (-1 / (1 - odds), 1 / odds)
        self._risk = risk
        self._tuning = (log(1 - 2 * log(risk)) - 2 * log(risk)) / _TIGHTEST_AT
        self._count = self._insiders = 0
        self._mean = self._total = self._squares = 0.0
        # As if one task of the smaller arm had been off by 1, so that equal values prove little.
        self._expected_squares = 1 / min(odds, 1 - odds) ** 2

    def add(self, inside: bool, value: float) -> None:
        distance = value - self._mean
        if self._count:
            # Between equal arms, the draw says nothing of the distance, so this is 0 on average.
            term = distance * self._weights[inside]
            self._total += term
            self._squares += term * term
            self._expected_squares += distance * distance * (self._weights[1] - self._weights[0])
        self._count += 1
        self._insiders += inside
        self._mean += distance / self._count

    def bounds(self) -> tuple[float, float] | None:
        """None: there are too few."""
        if min(self._insiders, self._count - self._insiders) < MIN_TASKS:
            return None
        terms = self._count - 1
        centre = self._total / terms
        # A small arm may not yet have met the rare values that the other has shown.
        variance = max(self._squares, self._expected_squares) / terms
        growth = terms * self._tuning + 1
        access = sqrt(2 * variance * growth / self._tuning * log(sqrt(growth) / self._risk)) / terms
        return centre - access, centre + access
