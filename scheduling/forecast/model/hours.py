"""Times are seconds since 1970. People and agents keep the hours of the site's time zone."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from math import inf
from typing import NamedTuple

HOUR = 3_600
DAY = 24 * HOUR

Span = tuple[float, float]


class Hour(NamedTuple):
    start: float
    weekday: int  # Monday is 0
    hour: int

    @classmethod
    def at(cls, moment: float, zone: tzinfo) -> "Hour":
        local = datetime.fromtimestamp(int(moment), zone)
        return cls(int(moment) - local.minute * 60 - local.second, local.weekday(), local.hour)

    @property
    def end(self) -> float:
        return self.start + HOUR

    @property
    def of_day(self) -> tuple[bool, int]:
        """The same for all weekdays, and for both days of the weekend."""
        return self.weekday >= 5, self.hour


def by_hour(spans: Iterable[Span], zone: tzinfo) -> Iterator[tuple[Hour, float]]:
    """Each hour that a span touches, with the seconds of the span in it."""
    for start, end in spans:
        while start < end:
            hour = Hour.at(start, zone)
            yield hour, min(end, hour.end) - start
            start = hour.end


def union(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        elif start < end:
            joined.append((start, end))
    return joined


def includes(spans: list[Span], moment: float) -> bool:
    """The spans are in order, and have no overlaps."""
    position = bisect_right(spans, (moment, inf))
    return position > 0 and moment < spans[position - 1][1]


def without(spans: list[Span], holes: list[Span]) -> Iterator[Span]:
    """Both lists are in order, and have no overlaps."""
    left = holes[::-1]
    for start, end in spans:
        while left and left[-1][0] < end:
            if start < left[-1][0]:
                yield start, left[-1][0]
            start = max(start, left[-1][1])
            if start >= end:
                break
            left.pop()
        if start < end:
            yield start, end
