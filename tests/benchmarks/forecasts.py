"""How right and how quick the forecast is. It sees only the database of each made-up team."""

import os
import time
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil, inf
from random import Random
from statistics import fmean, median

from django.db import connection, transaction
from django.utils import timezone

from scheduling.demo.clock import simulated_clock
from scheduling.forecast import serving
from scheduling.forecast.model.future import Play
from scheduling.forecast.questions import ForecastQuestion, prepare
from scheduling.models import StoredForecast
from scheduling.tick import run_tick
from tests.benchmarks.live import wake_delay
from tests.factories import configure, keys, make_project, select
from tests.installation import eventually
from tests.teams_at_work import MONDAY, Habits, Team
from workflows.models import Task

# The model was tuned on seeds below 1,000.
SEEDS = range(*map(int, os.environ.get("FORECAST_SEEDS", "5000,5100").split(",")))
HISTORY_DAYS = 28
OTHER_WORKFLOW = {"starter-simple": "starter-agent", "starter-agent": "starter-simple"}
LARGE_EFFECT = 0.2


def draw_habits(dice):
    habits = Habits(
        workflow=dice.choice(["starter-simple", "starter-agent", "starter-agent"]),
        slots=dice.randint(1, 6),
        agents=dice.randint(1, 5),
        office_hours=dice.random() < 0.3,
        minutes=dice.choice([15, 30, 60, 120]),
        spread=dice.uniform(0.2, 0.9),
        dependencies=dice.choice([0, 0.2, 0.5]),
        shared_files=dice.choice([0, 0.2, 0.5]),
        failures=dice.choice([0, 0.05, 0.15]),
        send_backs=dice.choice([0, 0.1, 0.3]),
        reviewer=dice.choice(["twice a day", "all day"]),
    )
    habits.most_reviews = dice.randint(2, 3 if habits.reviewer == "all day" else 8)
    if dice.random() < 0.15:
        people = {"agents": 0, "minutes": dice.choice([120, 240]), "slots": dice.randint(2, 3)}
        return replace(habits, workflow="starter-kanban", **people)
    return habits


def with_history(seed, clock):
    """A team after four weeks, with a backlog just added.

    Half always had more work than they could do, which is where throughput forecasts best.
    """
    dice = Random(seed)
    habits, busy = draw_habits(dice), seed % 2
    if busy and habits.agents:  # tasks so long that about four are done in a day
        hours = 8 if habits.office_hours else 24
        habits.minutes = min(habits.slots, habits.agents) * hours * dice.uniform(8, 16)
    team = Team(f"team-{seed}", habits, clock)
    a_day = dice.choice([1.5, 2.5, 4])
    for day in range(HISTORY_DAYS):
        team.run(MONDAY + timedelta(days=day, hours=dice.uniform(9, 17)))
        number = round(dice.uniform(0, 2 * a_day))
        if busy:
            number = 14 - team.open_tasks().count()
        if day % 7 < 5 and number > 0:
            other = habits.agents and dice.random() < 0.25
            team.add(number, workflow=OTHER_WORKFLOW[habits.workflow] if other else None)
            team.take_work()
    team.run(MONDAY + timedelta(days=HISTORY_DAYS + dice.randrange(5), hours=dice.uniform(9, 17)))
    team.add(dice.randint(15, 45))
    team.take_work()
    return team


def answered(question):
    """The first answer, of 50 futures."""
    forecaster = prepare(question)
    while not forecaster.has_answer:
        forecaster.step()
    return forecaster.answer()


def seconds_to(outcome, percentile, now):
    if not outcome["finish"]:
        return inf
    return (datetime.fromisoformat(outcome["finish"][percentile]) - now).total_seconds()


def by_throughput(team, now, count):
    """The 50% and 85% times for that many finishes: past days', resampled by weekday."""
    ends = team.project.tasks.filter(finished=True).values_list("entered_at", flat=True)
    finishes = Counter(at.date() for at in ends)
    days = [now.date() - timedelta(days=n) for n in range(1, HISTORY_DAYS + 1)]
    pools = [[finishes[day] for day in days if day.weekday() == n] for n in range(7)]
    dice, runs = Random(0), []
    for _ in range(500):
        left, elapsed, day, share = count, 0, now.weekday(), 1 - now.hour / 24
        while (done := dice.choice(pools[day % 7]) * share) < left and elapsed < 730:
            left, elapsed, day, share = left - done, elapsed + share, day + 1, 1
        runs.append((elapsed + share * left / max(done, left)) * 86_400)
    return [sorted(runs)[ceil(500 * n) - 1] for n in (0.5, 0.85)]


def draw_change(seed, team):
    habits = team.habits
    if seed % 3 == 0 or not habits.agents:
        return {"max_concurrent": 1 if habits.slots > 2 else 3 * habits.slots}
    if seed % 3 == 1:
        return {"agents": 1 if habits.agents > 2 else 3 * habits.agents}
    return {"workflow": OTHER_WORKFLOW[habits.workflow]}


def really(team, change):
    """When each open task finishes, and what more it costs. Nothing is kept."""
    clock = team.clock
    team, now = deepcopy(team, {id(clock): clock}), clock.now
    before, keys = team.cost.copy(), list(team.open_tasks().values_list("key", flat=True))
    with transaction.atomic():
        if "workflow" in change:
            unstarted = team.open_tasks().filter(started=False).values_list("key", flat=True)
            select(team.project, list(unstarted), change["workflow"])
        if "max_concurrent" in change:
            configure(team.project, max_concurrent=change["max_concurrent"])
        team.habits.agents = change.get("agents", team.habits.agents)
        team.tick()
        team.take_work()
        team.run()
        ends = dict(team.project.tasks.values_list("key", "entered_at"))
        transaction.set_rollback(True)
    clock.now = now
    return {key: ((ends[key] - now).total_seconds(), team.cost[key] - before[key]) for key in keys}


def judge(seed):
    """One row for each question, and the true and the foretold effect of one change."""
    with simulated_clock(MONDAY) as clock, transaction.atomic():
        team = with_history(seed, clock)
        now, project, change = clock.now, team.project, draw_change(seed, team)
        while team.open_tasks().filter(paused=True).exists():  # it would get no date
            team.visit(1)
        tasks = list(team.open_tasks().order_by(*Task.RELEASE_ORDER))
        one = Random(seed).choice(tasks[len(tasks) // 3 :])
        questions = [
            (change, tasks),
            ({"label": "launch"}, [task for task in tasks if task.labels]),
            ({"task": one.key}, [one]),
        ]
        truth, changed = really(team, {}), really(team, change)
        rows, answers = [], []
        for asked, some in filter(lambda question: question[1], questions):
            answers.append(answer := answered(ForecastQuestion(project, **asked)))
            rows.append(
                {
                    "time": max(truth[task.key][0] for task in some),
                    "ours": [seconds_to(answer, name, now) for name in ("p50", "p85")],
                    "theirs": by_throughput(team, now, tasks.index(some[-1]) + 1),
                    "cost": sum(truth[task.key][1] for task in some),
                    "most": answer["cost"]["p85"] if answer["cost"] else 0,
                }
            )
        transaction.set_rollback(True)
    effect = max(end for end, _ in changed.values()) / rows[0]["time"] - 1
    foretold = seconds_to(answers[0]["what_if"], "p50", now) - rows[0]["ours"][0]
    return rows, (effect, foretold)


def median_error(rows, whose):
    return 100 * median(abs(row[whose][0] / row["time"] - 1) for row in rows)


def figures(judged):
    rows = [row for some, _ in judged for row in some]
    error = {whose: median_error(rows, whose) for whose in ("ours", "theirs")}
    groups = {
        "light": [row for some, _ in judged[0::2] for row in some],
        "busy": [row for some, _ in judged[1::2] for row in some],
        "people": [row for row in rows if not row["cost"]],
    }
    large = [(effect, told) for _, (effect, told) in judged if abs(effect) > LARGE_EFFECT]
    return {
        "forecast_questions": len(rows),
        "forecast_undated": sum(row["ours"][0] == inf for row in rows),
        "forecast_error": error["ours"],
        "throughput_error": error["theirs"],
        "forecast_error_ratio": error["ours"] / error["theirs"],
        "forecast_date_holds": 100 * fmean(row["time"] <= row["ours"][1] < inf for row in rows),
        "throughput_date_holds": 100 * fmean(row["time"] <= row["theirs"][1] for row in rows),
        "forecast_cost_holds": 100 * fmean(r["cost"] <= r["most"] for r in rows if r["cost"]),
        **{
            f"errors_{name}": [median_error(some, whose) for whose in error]
            for name, some in groups.items()
            if some
        },
        "what_if_worlds": len(large),
        "what_if_sign": 100 * fmean(effect * told > 0 for effect, told in large),
    }


def accuracy(site):
    if connection.vendor != "sqlite":
        return {}  # the answers do not depend on the database
    return figures([judge(seed) for seed in SEEDS])


def best_of(times, work):
    seconds = []
    for number in range(times):
        began = time.perf_counter()
        work(number)
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def with_backlog(key, size, clock, workflow):
    habits = Habits(workflow, 4, 4, spread=0.5, dependencies=0.2, shared_files=0.2)
    team = Team(key, replace(habits, failures=0.05, send_backs=0.1, reviewer="all day"), clock)
    team.add(60)
    team.run()
    team.add(size)
    team.take_work()
    return team.project


def speed(site):
    found = {}
    for name, workflow in (("simple", "starter-simple"), ("reviewed", "starter-agent")):
        futures = {}
        for size in (300, 3_000):
            with simulated_clock(MONDAY) as clock:
                project = with_backlog(f"{name}-{size}", size, clock, workflow)
                world = prepare(ForecastQuestion(project)).world
                futures[size] = best_of(5, lambda number, world=world: Play(world, number))
                if size == 300:
                    tick = best_of(9, lambda _, project=project: run_tick(project.pk))
        found[f"future_{name}_s"] = futures[300]
        found[f"future_{name}_ticks"] = futures[300] / tick
        found[f"future_{name}_growth"] = futures[3_000] / futures[300]
    return found


def beside_a_wake(site):
    began = timezone.now() - timedelta(days=30)
    with simulated_clock(began.replace(hour=0, minute=0)) as clock:
        small, large = (with_backlog(f"p{n}", n, clock, "starter-agent") for n in (100, 3_000))
    probe = make_project("probe")
    site.up()
    alone = median(wake_delay(probe, key) for key in keys(21))
    began = time.perf_counter()
    stored = StoredForecast.objects.filter(pk=serving.ask(ForecastQuestion(small)).pk)
    eventually(stored.filter(answer__isnull=False).exists, every=0.02)
    first = time.perf_counter() - began
    serving.ask(ForecastQuestion(large))
    beside = median(wake_delay(probe, key) for key in keys(21, "W"))
    assert StoredForecast.objects.filter(pending=True).exists()
    return {"first_forecast_s": first, "wake_beside_forecast": beside / alone}
