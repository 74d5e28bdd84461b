"""Many futures, made a few at a time, and what they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from math import ceil, inf
from statistics import fmean
from typing import Any

from scheduling.forecast.model.future import Play
from scheduling.forecast.model.obstacles import Obstacles, count_waits, find_obstacles
from scheduling.forecast.model.timeline import Future
from scheduling.forecast.model.work import ENOUGH
from scheduling.forecast.model.world import ProjectModel, World
from scheduling.planner.playback import after_a_tick

Json = dict[str, Any]

FIRST_FUTURES = 50  # for the first answer, and for each change that might help
MOST_FUTURES = 200
FEWEST_FUTURES = 20
TASKS_PLAYED = 60_000  # in all of an answer's futures, unless that makes them too few
PERCENTILES = (50, 85, 95)
BAND_POINTS = 30


@dataclass
class Series:
    """The futures of one world."""

    world: World
    wanted: int
    futures: list[Future] = field(default_factory=list)
    obstacles: Obstacles | None = None  # as the first future found them

    def add(self) -> None:
        play = Play(self.world, len(self.futures))
        self.futures.append(play.future)
        if self.obstacles is None:
            self.obstacles = find_obstacles(self.world, play)

    @property
    def dated(self) -> list[int]:
        """The tasks that get a date."""
        return list(self.futures[0].ends)

    def finishes(self) -> list[float]:
        dated = self.dated
        return [max((each.ends.get(pk, inf) for pk in dated), default=inf) for each in self.futures]

    def dates(self, seconds: Sequence[float], wanted: Sequence[int] = PERCENTILES) -> Json | None:
        found = _percentiles(seconds, wanted)
        if inf in found.values():
            return None
        return {name: _iso(self.world, value) for name, value in found.items()}

    def costs(self) -> Json:
        found = _percentiles([future.cost for future in self.futures], PERCENTILES)
        return {name: round(value, 2) for name, value in found.items()}


class Forecaster:
    def __init__(
        self,
        world: World,
        what_if: World | None = None,
        *,
        whole: bool = False,
    ) -> None:
        """`whole`: there is no date unless each task in question has one."""
        size = sum(len(project.snapshot.tasks) for project in world.projects)
        wanted = min(MOST_FUTURES, max(FEWEST_FUTURES, TASKS_PLAYED // max(size, 1)))
        self.world, self._whole, self._first = world, whole, min(wanted, FIRST_FUTURES)
        self._refusal = _why_none_is_possible(world)
        self._base = Series(world, 0 if self._refusal else wanted)
        self._what_if = Series(what_if, self._base.wanted) if what_if else None
        self._asked = [self._base, self._what_if] if self._what_if else [self._base]
        self._helps = {}
        if not what_if and not self._refusal:
            self._helps = {name: Series(w, self._first) for name, w in _changes(world).items()}

    @property
    def _series(self) -> list[Series]:
        return [*self._asked, *self._helps.values()]

    @property
    def progress(self) -> float:
        wanted = sum(series.wanted for series in self._series)
        return sum(len(series.futures) for series in self._series) / wanted if wanted else 1

    @property
    def has_answer(self) -> bool:
        return all(len(each.futures) >= min(self._first, each.wanted) for each in self._asked)

    def step(self) -> None:
        """Make one more future."""
        asked = sorted(self._asked, key=lambda series: len(series.futures))
        next(each for each in (*asked, *self._series) if len(each.futures) < each.wanted).add()
        if len(self._base.futures) == 1 and self._obstacle(self._base):
            self._base.wanted, self._helps = 1, {}

    def answer(self) -> Json:
        base, model = self._base, self.world.projects[0]
        answer: Json = {
            "at": _iso(self.world, 0),
            "tasks": len(self.world.asked),
            "learned_from": len(model.examples),
            "futures": len(base.futures),
            **self._outcome(base),
            "would_help": [],
            "what_if": self._what_if and self._outcome(self._what_if),
        }
        if answer["finish"]:
            answer["would_help"] = self._would_help()
        return answer

    def details(self) -> Json:
        """For the pages: a date for each task, the chart's band, and so on."""
        base, snapshot = self._base, self.world.projects[0].snapshot
        details: Json = {
            "waits": count_waits(self.world),
            "all_open": all(task.id in self.world.asked for task in snapshot.tasks),
        }
        if not base.futures or not base.dated:
            return details
        dates = {
            str(pk): base.dates([each.ends.get(pk, inf) for each in base.futures], (50, 85))
            for pk in base.dated
        }
        spent = [inf if each.budget_spent is None else each.budget_spent for each in base.futures]
        return details | {
            "dates": dates,
            "band": _band(base),
            "budget_spent": base.dates(spent, [50]),
        }

    def _obstacle(self, series: Series) -> str:
        obstacles = series.obstacles
        if obstacles and obstacles.undated and (self._whole or not series.dated):
            return obstacles.why
        return ""

    def _outcome(self, series: Series) -> Json:
        obstacles = series.obstacles or Obstacles([], "")
        why_not = self._refusal or self._obstacle(series)
        finish = None if why_not else series.dates(series.finishes())
        if not finish and not why_not:
            why_not = "The work may well take more than two years."
        return {
            "finish": finish,
            "cost": finish and series.costs(),
            "left_out": obstacles.undated,
            "why_left_out": obstacles.why or None,
            "why_not": why_not or None,
        }

    def _would_help(self) -> list[Json]:
        found = []
        for name, series in self._helps.items():
            if len(series.futures) < series.wanted:
                return []
            pairs = zip(self._base.finishes(), series.finishes(), strict=False)
            gains = [before - after for before, after in pairs if inf not in (before, after)]
            found.append({"change": name, "seconds_sooner": max(0, round(fmean(gains or [0])))})
        return sorted(found, key=lambda each: -each["seconds_sooner"])


def _why_none_is_possible(world: World) -> str:
    model = world.projects[0]
    if not world.asked:
        return "There is no open work."
    if len(model.examples) < ENOUGH:
        return (
            f"A forecast needs {ENOUGH} tasks that finished in the last 60 days to learn from, "
            f"and there are {len(model.examples)}."
        )
    return ""


def with_model(world: World, model: ProjectModel) -> World:
    return replace(world, projects=[model, *world.projects[1:]])


def _changes(world: World) -> dict[str, World]:
    model = world.projects[0]
    config = model.snapshot.config
    roomier = replace(
        model.snapshot, config=replace(config, max_concurrent=config.max_concurrent + 1)
    )
    changes = {"slot": replace(model, snapshot=after_a_tick(roomier, world.now))}
    if model.agents:
        changes["agent"] = replace(model, more_agents=1)
    if model.reviewing.visits:
        changes["reviewing"] = replace(model, reviewers=2)
    return {name: with_model(world, changed) for name, changed in changes.items()}


def _band(series: Series) -> list[list[float]]:
    """For some counts of finished tasks: the seconds by which 15%, 50% and 85% of futures have."""
    dated = series.dated
    ordered = [sorted(each.ends.get(pk, inf) for pk in dated) for each in series.futures]
    counts = sorted({ceil(len(dated) * n / BAND_POINTS) for n in range(1, BAND_POINTS + 1)})
    points = [
        [count, *_percentiles([ends[count - 1] for ends in ordered], (15, 50, 85)).values()]
        for count in counts
    ]
    return [[round(value) for value in point] for point in points if inf not in point]


def _percentiles(values: Sequence[float], wanted: Sequence[int]) -> dict[str, float]:
    ordered = sorted(values)
    return {f"p{n}": ordered[ceil(len(ordered) * n / 100) - 1] for n in wanted}


def _iso(world: World, seconds: float) -> str:
    return f"{world.now + timedelta(seconds=round(seconds)):%Y-%m-%dT%H:%M:%SZ}"
