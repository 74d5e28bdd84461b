"""A made-up team, working through the real claims, leases and ticks on a simulated clock."""

import heapq
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

from scheduling.agents import claims, leases, merge_check
from scheduling.agents.reports import Code, Report
from scheduling.agents.tokens import Agent, issue_token
from scheduling.tasks import flags, moves
from scheduling.tasks.approvals import Approver
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.tick import run_tick
from tests.factories import make_project

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
SHARE_OF_SIZE = {"plan": 0.2, "build": 1, "review": 0.3, "work": 1, "merge": 0.02}
ANYTHING = claims.ClaimRequest(30 * 86_400)


@dataclass
class Habits:
    workflow: str = "starter-simple"
    slots: int = 2
    agents: int = 2  # with none, people do the work
    office_hours: bool = False  # of the agents
    minutes: float = 30  # the median size of a task
    spread: float = 0
    dependencies: float = 0  # this and the next three are chances
    shared_files: float = 0
    failures: float = 0
    send_backs: float = 0
    reviewer: str = "twice a day"  # or "all day"
    most_reviews: int = 5  # in one visit


def in_office(at):
    return at.weekday() < 5 and 9 <= at.hour < 17


def after_office_time(at, minutes):
    while minutes > 0:
        step = min(minutes, 60 - at.minute)
        minutes -= step * in_office(at)
        at += timedelta(minutes=step)
    return at


class Team:
    """Each task has dice of its own, so two runs that differ in one habit differ in no luck."""

    def __init__(self, key, habits, clock):
        self.habits, self.clock, self.seed = habits, clock, key
        self.project = make_project(key, habits.workflow, max_concurrent=habits.slots)
        token, _ = issue_token(f"bot-{key}", [self.project])
        self.agent = Agent(token.pk, token.name, {key: self.project.pk}, [self.project.pk])
        self.dice = Random(key)
        self.events, self.order, self.made = [], 0, 0
        self.at_work, self.tries, self.cost = set(), Counter(), Counter()
        self.schedule(clock.now, "plan_day")

    def schedule(self, at, name, *args):
        self.order += 1
        heapq.heappush(self.events, (at, self.order, name, args))

    def run(self, until=None):
        """Until then, or else until all work is done."""
        while self.events[0][0] <= until if until else self.open_tasks().exists():
            self.clock.now, _, name, args = heapq.heappop(self.events)
            getattr(self, name)(*args)
            self.take_work()
        self.clock.now = until or self.clock.now

    def open_tasks(self):
        return self.project.tasks.filter(finished=False)

    def tick(self):
        run_tick(self.project.pk)

    def add(self, number, **fields):
        dice, edits = self.dice, []
        for n in range(self.made, self.made + number):
            linked = n > self.made and dice.random() < self.habits.dependencies
            shares = dice.random() < self.habits.shared_files
            edit = {
                "depends_on": [f"T{dice.randrange(max(self.made, n - 8), n)}"] if linked else [],
                "files": [f"src/{dice.randrange(4)}.py"] if shares else [],
                "labels": ["launch"] if dice.random() < 0.25 else [],
                "priority": dice.choice(["high", "normal", "normal", "low"]),
            }
            edits.append(TaskEdit(key=f"T{n}", title="Work", **edit | fields))
        self.made += number
        save_tasks(self.project, edits, actor="lead")
        if self.habits.workflow == "starter-kanban":
            flags.clear(self.project, [edit.key for edit in edits], actor="lead")
        self.tick()

    def luck(self, key, what):
        self.tries[key, what] += 1
        return Random(f"{self.seed} {key} {what} {self.tries[key, what]}")

    def minutes(self, key, dice, share):
        size = Random(f"{self.seed} {key}").lognormvariate(0, self.habits.spread)
        return self.habits.minutes * size * share * dice.lognormvariate(0, self.habits.spread / 2)

    def take_work(self):
        if not self.habits.agents:
            idle = self.open_tasks().filter(column__key="doing", cleared=False)
            for key in sorted(set(idle.values_list("key", flat=True)) - self.at_work):
                self.at_work.add(key)
                minutes = self.minutes(key, self.luck(key, "work"), 1)
                self.schedule(after_office_time(self.clock.now, minutes), "hand_in", key)
        elif in_office(self.clock.now) or not self.habits.office_hours:
            while len(self.at_work) < self.habits.agents and self.claim():
                pass

    def claim(self):
        free = self.open_tasks().filter(paused=False, awaiting_approval=False)
        if not free.exclude(key__in=self.at_work).exists():
            return False
        claim = claims.claim(self.agent, ANYTHING)
        if claim:
            key, steps = claim.task["key"], [step["key"] for step in claim.task["steps"]]
            dice = self.luck(key, steps[0])
            minutes = self.minutes(key, dice, sum(SHARE_OF_SIZE[step] for step in steps))
            ending = "finish"
            if dice.random() < self.habits.failures:
                ending, minutes = "fail", minutes / 2
            elif "review" in steps and dice.random() < self.habits.send_backs:
                ending = "send back"
            self.at_work.add(key)
            at = self.clock.now + timedelta(minutes=minutes)
            self.schedule(at, "report", claim.lease, key, ending, minutes / 20)
        return claim

    def report(self, lease, key, ending, cost):
        self.at_work.remove(key)
        self.cost[key] += cost
        how = {"actor": self.agent.name, "extras": leases.Extras(cost=cost)}
        if ending == "finish":
            if lease.steps == ["merge"]:
                merge_check.check_merge(lease, key, ["a.py"], actor=self.agent.name)
            code = Code(commit=key) if "build" in lease.steps else Code()
            leases.finish(lease, Report("Done.", code=code), **how)
            return
        if ending == "fail":
            leases.fail(lease, **how)
            self.schedule(self.project.tasks.get(key=key).retry_at or self.clock.now, "tick")
        else:
            leases.send_back(lease, note="Again.", **how)
        self.tick()

    def hand_in(self, key):
        self.at_work.remove(key)
        flags.clear(self.project, [key], actor="person")
        self.tick()

    def plan_day(self):
        today = self.clock.now
        self.schedule(today + timedelta(days=1), "plan_day")
        if today.weekday() >= 5:
            return
        self.schedule(today + timedelta(hours=9), "take_work")
        dice = Random(f"{self.seed} {today}")
        hours = [dice.gauss(9.5, 0.3), dice.gauss(15.5, 0.3)]
        if self.habits.reviewer == "all day":
            hours = [dice.uniform(9, 17) for _ in range(8)]
        for hour in hours:
            most = dice.randint(max(1, self.habits.most_reviews - 1), self.habits.most_reviews + 1)
            self.schedule(today + timedelta(hours=hour), "visit", most)

    def visit(self, most):
        tasks = self.open_tasks().order_by("entered_at", "id")
        task = (
            tasks.filter(paused=True).first()
            or tasks.filter(awaiting_approval=True).first()
            or tasks.filter(column__key="check", cleared=False).first()
        )
        if task is None:
            return
        if task.paused:
            flags.resume(self.project, [task.key], actor="lead")
        elif self.luck(task.key, "verdict").random() < self.habits.send_backs / 2:
            moves.send_back(self.project, task.key, "Again.", actor="lead")
        elif task.awaiting_approval:
            seen = Approver(versions={task.key: task.version})
            flags.approve(self.project, [task.key], actor="lead", approver=seen)
        else:
            flags.clear(self.project, [task.key], actor="lead")
        self.tick()
        if most > 1:
            self.schedule(self.clock.now + timedelta(minutes=3), "visit", most - 1)
