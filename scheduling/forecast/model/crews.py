"""A future's agents and reviewers. Each takes tasks from a list, as fast as it is able to."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from math import ceil
from random import Random

from scheduling.forecast.model.hours import Hour
from scheduling.forecast.model.timeline import HORIZON, Timeline
from scheduling.forecast.model.world import ProjectModel, World


class Agents:
    def __init__(
        self,
        world: World,
        model: ProjectModel,
        timeline: Timeline,
        seed: str,
        claim: Callable[[int, int], None],
    ) -> None:
        """`claim` is given a task's id, and the number of the kind of agent that takes it."""
        self._zone, self._kinds = world.zone, model.agents
        self._timeline, self._claim = timeline, claim
        self._weeks = [kind.draw(Random(seed)) for kind in model.agents]
        if self._weeks and (model.agent_count or model.more_agents):
            first, *others = (max(week.values()) for week in self._weeks)
            count = max(1, (model.agent_count or first + sum(others)) - sum(others))
            count += model.more_agents
            self._weeks[0] = {hour: count * bool(n) for hour, n in self._weeks[0].items()}
        self.busy = [0] * len(self._kinds)
        self._lists: dict[str, list[tuple[int, int]]] = defaultdict(list)  # heaps, by needs
        self._takers: dict[str, list[int]] = {}
        self._listed: dict[int, str] = {}
        self._hour = Hour.at(timeline.at, world.zone)
        self._looks_again = False

    def kinds_for(self, needs: str) -> list[int]:
        if needs not in self._takers:
            self._takers[needs] = [n for n, kind in enumerate(self._kinds) if kind.covers(needs)]
        return self._takers[needs]

    def add(self, task_id: int, rank: int, needs: str) -> None:
        if self._listed.get(task_id) != needs and self.kinds_for(needs):
            self._listed[task_id] = needs
            heappush(self._lists[needs], (rank, task_id))

    def remove(self, task_id: int) -> None:
        self._listed.pop(task_id, None)

    def take_work(self) -> None:
        """Each free agent claims the first task in release order that it can do."""
        if not self._listed:
            return
        if self._timeline.at >= self._hour.end:
            self._hour = Hour.at(self._timeline.at, self._zone)
        for kind, week in enumerate(self._weeks):
            while self.busy[kind] < week[self._hour[1:]] and (first := self._first_for(kind)):
                _, task_id = heappop(first)
                self.remove(task_id)
                self._claim(task_id, kind)
        if self._listed and not self._looks_again:
            self._looks_again = True
            self._timeline.schedule(self._hour.end, self._next_hour)

    def _first_for(self, kind: int) -> list[tuple[int, int]] | None:
        """The list that begins with that task."""
        first = None
        for needs, tasks in self._lists.items():
            while tasks and self._listed.get(tasks[0][1]) != needs:
                heappop(tasks)
            if tasks and kind in self._takers[needs] and (not first or tasks[0] < first[0]):
                first = tasks
        return first

    def _next_hour(self) -> None:
        self._looks_again = False


class Reviewers:
    def __init__(
        self, model: ProjectModel, timeline: Timeline, seed: str, decide: Callable[[int], None]
    ) -> None:
        self._timeline, self._decide, self._pace = timeline, decide, model.reviewing.pace
        self._waiting: dict[int, None] = {}  # the oldest first
        # More reviewing is more people like those that there are, and the last only in part.
        self._idle = [
            self._visits(model, Random(f"{seed} {n}"), min(1, model.reviewers - n))
            for n in range(ceil(model.reviewers))
        ]

    def _visits(
        self, model: ProjectModel, dice: Random, share: float
    ) -> Iterator[tuple[float, int]]:
        began = self._timeline.began
        for visit in model.reviewing.draw(dice, began, began + HORIZON):
            if dice.random() < share:
                yield visit

    def add(self, task_id: int) -> None:
        self._waiting[task_id] = None
        while self._idle:
            self._await_visit(self._idle.pop())

    def remove(self, task_id: int) -> None:
        self._waiting.pop(task_id, None)

    def _await_visit(self, visits: Iterator[tuple[float, int]]) -> None:
        for at, size in visits:
            if at >= self._timeline.at:
                self._timeline.schedule(at, self._visit, visits, size)
                return

    def _visit(self, visits: Iterator[tuple[float, int]], most: int) -> None:
        """Decide the oldest task, and come back for the next."""
        if not self._waiting:
            self._idle.append(visits)
            return
        task_id = next(iter(self._waiting))
        self.remove(task_id)
        self._decide(task_id)
        if most > 1:
            self._timeline.schedule(self._timeline.at + self._pace, self._visit, visits, most - 1)
        else:
            self._await_visit(visits)
