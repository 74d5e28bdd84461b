"""A future's clock, with its heap of events."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappop, heappush
from itertools import count
from typing import Any

from scheduling.forecast.model.hours import DAY

HORIZON = 730 * DAY


class Timeline:
    def __init__(self, start: datetime) -> None:
        self._start, self.began = start, start.timestamp()
        self.at = self.began
        self.now = start
        self._events: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = count()

    def schedule(self, at: float, happen: Callable[..., None], *args: Any) -> None:
        if at <= self.began + HORIZON:
            heappush(self._events, (max(at, self.at), next(self._order), happen, args))

    def advance(self) -> bool:
        """Have the next event happen. False if there is none."""
        if not self._events:
            return False
        self.at, _, happen, args = heappop(self._events)
        self.now = self._start + timedelta(seconds=self.at - self.began)
        happen(*args)
        return True

    def when(self, moment: datetime) -> float:
        """Just after that moment, so that no rounding leaves the clock short of it."""
        return moment.timestamp() + 1e-5


@dataclass
class Future:
    """How it came out. Times are seconds from the start."""

    ends: dict[int, float] = field(default_factory=dict)  # of the tasks in question that finish
    cost: float = 0
    budget_spent: float | None = None  # when that first stopped the project
