"""What a tick cost and did. The totals live in the database, so they span every machine."""

import logging
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self

from django.db import DatabaseError, connection
from django.utils import timezone

from scheduling.models import SchedulerState, Tick
from scheduling.planner.moves import Move
from scheduling.planner.plan import Plan
from scheduling.planner.warnings import TaskWarning
from scheduling.tick.wakes import PendingWake
from workflows.exceptions import NotFound
from workflows.locks import is_lock_timeout, locked_project
from workflows.models import Project
from workflows.repository import WorkflowRepository
from workflows.selection import SelectionCache

logger = logging.getLogger(__name__)

_TRANSACTION_CONTROL = ("BEGIN", "SAVEPOINT", "RELEASE")
_RECORDING_QUERIES = 2

COUNTERS = {
    "ticks": "Ticks run, failed ones included.",
    "tick_failures": "Ticks that raised, and so moved nothing.",
    "selection_reads": "Tasks whose selection a tick fetched, found or not.",
    "selection_queries": "Queries that ticks made for selections.",
    "selection_cache_hits": "Selections that a tick's cache answered without a read.",
    "config_reads": "Reads of a project's config or prompts by ticks.",
    "wakes": "Wakes that ticks cleared.",
    "moves": "Moves that ticks made.",
}
HISTOGRAMS = {
    "tick_seconds": "How long ticks took.",
    "wake_delay_seconds": "From an edit to the end of the tick that observed it.",
}
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, float("inf"))


@dataclass(frozen=True)
class TickReport:
    project: str
    moves: Sequence[Move]
    warnings: Sequence[TaskWarning]  # those new in this tick
    selection_reads: int
    queries: int
    seconds: float

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "moves": [
                {"task": m.task.key, "from": m.origin.key, "to": m.target.key, "why": m.why}
                for m in self.moves
            ],
            "warnings": [
                {"kind": w.kind, "task": w.task, "text": w.text, "escalated": w.escalated}
                for w in self.warnings
            ],
        }


class Meter:
    """Wraps a tick. If the tick raises, the failure is recorded after its rollback."""

    def __init__(
        self, project_id: int, cause: Tick.Cause | None, selections: SelectionCache
    ) -> None:
        """A `cause` of None is a dry run, which leaves no record."""
        self._project_id, self._cause, self.selections = project_id, cause, selections
        self._moves: Sequence[Move] = ()
        self._warnings: Sequence[TaskWarning] = ()
        self._planned = False
        self._queries = 0

    def __enter__(self) -> Self:
        self._started = time.perf_counter()
        connection.execute_wrappers.append(self._count)
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        connection.execute_wrappers.remove(self._count)
        if error and self._cause and not isinstance(error, NotFound) and not is_lock_timeout(error):
            self._record_failure(error)

    def note(self, plan: Plan, new_warnings: Sequence[TaskWarning]) -> None:
        self._moves, self._warnings, self._planned = plan.moves, new_warnings, True

    def record(
        self, scheduler_state: SchedulerState, wakes: Sequence[PendingWake], described: str
    ) -> None:
        """Store the tick's record, and add it to the project's totals, which the caller saves."""
        self._record(scheduler_state, wakes, wakes=described, planned=self._planned)

    def report(self, project: Project) -> TickReport:
        return TickReport(
            project.key,
            self._moves,
            self._warnings,
            self.selections.repository.selection_reads,
            self._queries,
            round(time.perf_counter() - self._started, 6),
        )

    def _count(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        self._queries += not sql.startswith(_TRANSACTION_CONTROL)
        return execute(sql, *rest)

    def _record_failure(self, error: BaseException) -> None:
        self._moves = ()
        try:
            with locked_project(self._project_id):
                scheduler_state = SchedulerState.of(self._project_id)
                scheduler_state.error = f"{type(error).__name__}: {error}"[:1000]
                self._record(scheduler_state, (), error=scheduler_state.error)
                scheduler_state.save()
        except DatabaseError as second:
            logger.warning("Could not record a failed tick: %s", second)

    def _record(
        self, scheduler_state: SchedulerState, cleared: Sequence[PendingWake], **fields: Any
    ) -> None:
        repository = self.selections.repository
        now = timezone.now()
        scheduler_state.ticked_at = now
        tick = Tick.objects.create(
            project_id=self._project_id,
            at=now,
            cause=str(self._cause),
            moves=len(self._moves),
            seconds=time.perf_counter() - self._started,
            queries=self._queries + _RECORDING_QUERIES,
            selection_reads=repository.selection_reads,
            cache_hits=self.selections.hits,
            **fields,
        )
        delays = [(now - wake.created_at).total_seconds() for wake in cleared]
        scheduler_state.totals = _add_to_totals(scheduler_state.totals, tick, repository, delays)


def _add_to_totals(
    totals: Mapping[str, float], tick: Tick, repository: WorkflowRepository, delays: Sequence[float]
) -> dict[str, float]:
    more: dict[str, float] = {
        "ticks": 1,
        "tick_failures": bool(tick.error),
        "selection_reads": repository.selection_reads,
        "selection_queries": repository.selection_queries,
        "selection_cache_hits": tick.cache_hits,
        "config_reads": repository.config_reads,
        "wakes": len(delays),
        "moves": tick.moves,
        **_observed("tick_seconds", [tick.seconds]),
        **_observed("wake_delay_seconds", delays),
    }
    return {**totals, **{name: totals.get(name, 0) + amount for name, amount in more.items()}}


def _observed(name: str, values: Sequence[float]) -> dict[str, float]:
    buckets = Counter(f"{name}:{BOUNDS[bisect_left(BOUNDS, value)]}" for value in values)
    return {**buckets, f"{name}:sum": sum(values)}
