"""The plan that a reader needs to explain a few tasks, from as little of the project as will do."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from scheduling.planner.plan import make_plan
from scheduling.planner.state import QueueTail
from scheduling.planner.waiting import Explainer
from scheduling.tick.snapshot import load_snapshot
from scheduling.tick.window import load_window, read_queue_tail
from workflows.selection import SelectionCache

MAX_WINDOWS = 5  # each follows the chains of blockers one step further


class PlanView:
    def __init__(self, project_id: int, selections: SelectionCache, now: datetime) -> None:
        self._project_id, self._selections, self._now = project_id, selections, now
        self._explainer: Explainer | None = None
        self._named: set[int] = set()
        self._vouched: set[int] = set()  # the present window says of these what the full plan would
        self._windows = 0

    def of(self, task_ids: Collection[int]) -> Explainer:
        """An explainer that says of these tasks and their blockers what the full plan would."""
        while True:
            if self._explainer is None:
                self._named.update(task_ids)
                self._explainer = self._window() or self.full
            if self._vouched.issuperset(task_ids) or self._explainer.plan.board.snapshot.whole:
                return self._explainer
            if not all(map(self._explainer.is_certain_of, task_ids)):
                return self.full
            missing = self._explainer.left_out(task_ids) - self._named
            if not missing:
                self._vouched.update(task_ids)
                return self._explainer
            self._named |= missing
            self._vouched.clear()
            self._explainer = None

    @cached_property
    def full(self) -> Explainer:
        if self._explainer is None or not self._explainer.plan.board.snapshot.whole:
            snapshot = load_snapshot(self._project_id, self._selections)
            self._explainer = Explainer(make_plan(snapshot, self._now))
        return self._explainer

    def _window(self) -> Explainer | None:
        """None if no window can tell what the next tick will do."""
        self._windows += 1
        if self._windows > MAX_WINDOWS or self._queue_tail is QueueTail.REHOMING:
            return None
        snapshot = load_window(self._project_id, self._selections, self._named)
        return Explainer(make_plan(replace(snapshot, queue_tail=self._queue_tail), self._now))

    @cached_property
    def _queue_tail(self) -> QueueTail:
        return read_queue_tail(self._project_id, self._now)
