"""A task's own time: from its first claim or start, less the time that it queued.

A wait is known by what ends it. A claim, or a release by the tick, ends queueing. A person, an
event, a timer or a merge ends a wait that the workflow asked for.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from scheduling.flow.journey import ACTIVE, Moment
from scheduling.models import Event
from scheduling.planner.moves import Why
from workflows.columns import ColumnSpec
from workflows.traits import Release

Columns = Mapping[tuple[str, str], ColumnSpec]  # by their workflow's key and their own

_STOPPING = ("paused", "awaiting_approval")  # not `planning`, which waits for an agent
_PASSING = ("cleared", "approved")
_ANSWERS = (Event.Kind.ANSWER, Event.Kind.NOTE)
_BY_THE_TICK = frozenset(Why)


class TimedEvent(NamedTuple):
    moment: Moment
    why: str  # of a move that the tick made, its `Why`
    values: Mapping[str, Any]

    def turns(self, flags: Sequence[str], to: str) -> bool:
        edited = self.moment.kind == Event.Kind.EDITED
        return edited and any(self.values[name][1] == to for name in flags if name in self.values)


def own_seconds(history: Sequence[TimedEvent], columns: Columns) -> float:
    total, at_work = 0.0, False
    since: float | None = None  # up to here, its time is accounted for
    column = None
    for happening in history:
        moment = happening.moment
        if since is None:
            if moment.at_work or moment.column_kind in ACTIVE:
                since = moment.at
        elif at_work:
            total, since = total + moment.at - since, moment.at
        elif (until := _own_until(happening, since, column)) is not None:
            total, since = total + max(0.0, until - since), moment.at
        at_work = bool(moment.at_work)
        if moment.target or moment.column:
            column = columns.get((moment.workflow, moment.target or moment.column))
    return total


def _own_until(happening: TimedEvent, since: float, column: ColumnSpec | None) -> float | None:
    """Up to when the wait that this ends was the task's own. None: it ends no wait."""
    moment, why, _ = happening
    release = column.release if column else None
    if moment.kind == Event.Kind.CLAIMED:
        return since
    if moment.kind == Event.Kind.MOVED and why in _BY_THE_TICK:
        if why == Why.MERGED:
            return moment.at
        if why != Why.RELEASED:
            return None
        if column and column.hold and release is Release.TIMER:
            return min(moment.at, column.hold.due(datetime.fromtimestamp(since, UTC)).timestamp())
        return since
    if moment.kind in _ANSWERS or happening.turns(_STOPPING, "no"):
        return moment.at
    if release in (Release.CAPACITY, Release.DEPENDENCY):
        if moment.target or happening.turns(_STOPPING, "yes"):
            return since  # a person took it out of a queue
    elif moment.target or happening.turns(_PASSING, "yes"):
        return moment.at
    return None
