from datetime import timedelta

import pytest

from scheduling.demo.clock import simulated_clock
from scheduling.forecast.questions import ForecastQuestion, prepare
from tests.teams_at_work import MONDAY, Habits, Team


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr("scheduling.forecast.model.answer.MOST_FUTURES", 8)
    monkeypatch.setattr("scheduling.forecast.model.answer.FIRST_FUTURES", 4)


@pytest.fixture
def clock(db):
    with simulated_clock(MONDAY) as clock:
        yield clock


def experienced(clock, key="shop", **habits):
    """A team that has finished twelve tasks, and has nothing to do."""
    team = Team(key, Habits(**habits), clock)
    team.add(12)
    team.take_work()
    team.run()
    team.run(clock.now + timedelta(minutes=1))
    return team


@pytest.fixture
def team(clock):
    """Two agents and two slots. Each task takes half an hour, and costs 1.5."""
    return experienced(clock)


def forecast(project, **asked):
    forecaster = prepare(ForecastQuestion(project, **asked))
    while forecaster.progress < 1:
        forecaster.step()
    return forecaster.answer()
