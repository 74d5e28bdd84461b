"""With no chance in the history, a future is the real run."""

from dataclasses import replace
from datetime import timedelta

import pytest

from scheduling.forecast.model.future import Play
from scheduling.forecast.model.visits import Reviewing
from scheduling.forecast.questions import ForecastQuestion, prepare
from scheduling.models import Event
from tests.factories import configure
from tests.integration.forecast.conftest import experienced


@pytest.mark.parametrize(
    ("workflow", "slots", "agents", "config"),
    [
        ("starter-simple", 3, 2, {}),
        ("starter-simple", 2, 3, {}),
        ("starter-agent", 2, 2, {}),
        ("starter-agent", 3, 3, {"max_in_review": 2}),
        ("starter-merge", 3, 2, {}),
    ],
)
def test_with_fixed_durations_a_future_makes_the_moves_of_the_real_run(
    clock, monkeypatch, workflow, slots, agents, config
):
    team = experienced(clock, workflow=workflow, slots=slots, agents=agents, minutes=35)
    team.habits = replace(team.habits, dependencies=0.4, shared_files=0.5)
    configure(team.project, **config)
    # The reviewer comes every 101 minutes, and decides one task.
    visits = [clock.now + timedelta(minutes=101 * n, seconds=7) for n in range(1, 200)]
    team.events = []
    for at in visits:
        team.schedule(at, "visit", 1)
    monkeypatch.setattr(Reviewing, "draw", lambda *_: ((at.timestamp(), 1) for at in visits))
    team.add(15)
    world = prepare(ForecastQuestion(team.project)).world
    began, last = clock.now, Event.objects.latest("id").pk

    play = Play(world, 0)
    team.take_work()
    team.run()

    real = Event.objects.filter(id__gt=last, kind="moved").values_list("task__key", "target")
    assert [(move.task.key, move.target.key) for move in play.runs[0].moves] == list(real)
    ends = team.project.tasks.filter(id__in=world.asked).values_list("id", "entered_at")
    seconds = {pk: (at - began).total_seconds() for pk, at in ends}
    assert play.future.ends == pytest.approx(seconds, abs=0.5)
    assert len(seconds) == 15
