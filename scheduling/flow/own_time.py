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

_LIFTED = ("resumed", "approved", "planning ended", "cleared")  # how `tasks/flags.py` begins these
_FLAGS = ("paused", "awaiting_approval", "planning")
_ANSWERS = (Event.Kind.ANSWER, Event.Kind.NOTE)
_BY_THE_TICK = frozenset(Why)


class Happening(NamedTuple):
    moment: Moment
    text: str  # its first words
    values: Mapping[str, Any]


def own_seconds(history: Sequence[Happening], columns: Columns) -> float:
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


def _own_until(happening: Happening, since: float, column: ColumnSpec | None) -> float | None:
    """Up to when the wait that this ends was the task's own. None: it ends no wait."""
    moment, text, values = happening
    release = column.release if column else None
    flags = [values[name][1] for name in _FLAGS if name in values]
    if moment.kind == Event.Kind.CLAIMED:
        return since
    if moment.kind == Event.Kind.MOVED and text in _BY_THE_TICK:
        if text == Why.MERGED:
            return moment.at
        if text != Why.RELEASED:
            return None
        if column and column.hold and release is Release.TIMER:
            return min(moment.at, column.hold.due(datetime.fromtimestamp(since, UTC)).timestamp())
        return since
    edited = moment.kind == Event.Kind.EDITED
    if moment.kind in _ANSWERS or (edited and (text.startswith(_LIFTED) or "no" in flags)):
        return moment.at
    stopped = edited and (text == "paused" or "yes" in flags)
    if release in (Release.CAPACITY, Release.DEPENDENCY) and (stopped or moment.target):
        return since  # a person took it out of a queue
    if moment.target:
        return moment.at
    return None
