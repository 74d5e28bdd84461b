"""Running totals of a project's ticks. They live in the database, so they span every machine."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence

from scheduling.models import Tick
from workflows.repository import WorkflowRepository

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


def add(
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
