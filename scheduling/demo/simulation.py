"""Made-up agents and a made-up person, working through the real scheduler on a simulated clock."""

import heapq
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from random import Random

from django.utils import timezone
from django_q.models import OrmQ

from scheduling.agents import claims, leases
from scheduling.agents.for_review import record_look
from scheduling.agents.reports import Code, Report
from scheduling.agents.tokens import Agent
from scheduling.demo import reports
from scheduling.demo.clock import simulated_clock
from scheduling.demo.code import COMMENTED_LINE
from scheduling.demo.marks import CAREFUL, PERSON
from scheduling.models import Token
from scheduling.patches import LineComment, with_comments
from scheduling.planner.routing import Offer
from scheduling.tasks import flags, moves
from scheduling.tasks.approvals import Approver
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.tick import run_tick
from workflows.models import Project

# The median minutes that an agent spends on a step.
_MINUTES = {"plan": 6, "build": 30, "review": 8, "work": 35}
_ANYTHING = claims.ClaimRequest(86_400, offer=Offer(CAREFUL))
_BACKOFF_IS_OVER = timedelta(minutes=1)


class Simulation:
    """One project's past. Whatever comes to need a person after `person_leaves` is left waiting.

    Each waiting review has been sent back once, and `visitor` is shown it as a second look.
    """

    def __init__(
        self, project: Project, token: Token, person_leaves: datetime, visitor: str
    ) -> None:
        self._visitor = visitor
        self._sent_back: set[str] = set()
        self._project = project
        self._agent = Agent(token.pk, token.name, {project.key: project.pk}, [project.pk])
        self._person_leaves = person_leaves
        self._dice = Random(project.key)
        self._agenda: list[tuple[datetime, int, Callable[[], object]]] = []
        self._order = count()
        self._at_work: set[str] = set()  # the keys of the tasks that are claimed
        self._now = person_leaves
        self._present = timezone.now()

    def add_tasks(self, at: datetime, tasks: Sequence[TaskEdit]) -> None:
        self._schedule(at, partial(self._add, tasks))

    def run(self) -> None:
        """Go on until nothing more happens by itself. Call it in a transaction."""
        earlier_jobs = list(OrmQ.objects.values_list("id", flat=True))
        with simulated_clock(self._now) as clock:
            while self._agenda:
                self._now, _, happen = heapq.heappop(self._agenda)
                clock.now = self._now
                happen()
                self._claim_all()
        # Their ticks have been run here, and the cluster would only repeat them.
        OrmQ.objects.exclude(id__in=earlier_jobs).delete()

    def _schedule(self, at: datetime, happen: Callable[[], object]) -> None:
        """What would happen in the future happens at present."""
        heapq.heappush(self._agenda, (min(at, self._present), next(self._order), happen))

    def _in_about(self, minutes: float) -> datetime:
        return self._now + timedelta(minutes=minutes * min(3, self._dice.lognormvariate(0, 0.5)))

    def _tick(self) -> None:
        run_tick(self._project.pk)

    def _add(self, tasks: Sequence[TaskEdit]) -> None:
        save_tasks(self._project, tasks, actor=PERSON)
        self._tick()

    def _claim_all(self) -> None:
        while self._may_have_work():
            claim = claims.claim(self._agent, _ANYTHING)
            if claim is None:
                return
            minutes = sum(_MINUTES.get(step["key"], 5) for step in claim.task["steps"])
            self._at_work.add(claim.task["key"])
            self._schedule(self._in_about(minutes), partial(self._report, claim))

    def _may_have_work(self) -> bool:
        """A claim that finds nothing costs far more than this, and most would."""
        tasks = self._project.tasks.filter(finished=False, paused=False, awaiting_approval=False)
        return tasks.exclude(key__in=self._at_work).exists()

    def _report(self, claim: claims.Claim) -> None:
        task, actor = claim.task, self._agent.name
        self._at_work.remove(task["key"])
        steps = [step["key"] for step in task["steps"]]
        brief = reports.SENT_BACK if task["key"] in self._sent_back else ""
        said = reports.make_up(task["key"], task["title"], steps, brief, self._dice)
        extras = leases.Extras(cost=said["cost"])
        if "error" in said:
            leases.fail(claim.lease, error=said["error"], extras=extras, actor=actor)
            self._tick()
            self._schedule(self._now + _BACKOFF_IS_OVER, self._tick)
        elif "send_back" in said:
            leases.send_back(claim.lease, note=said["send_back"], extras=extras, actor=actor)
            self._tick()
        else:
            code = Code(**{name: said[name] for name in reports.ABOUT_CODE if name in said})
            report = Report(said.get("output", ""), said.get("question", ""), code=code)
            leases.finish(claim.lease, report, extras, actor=actor)  # which ticks
            asks = self._project.tasks.filter(key=task["key"], awaiting_approval=True).exists()
            if asks and self._now < self._person_leaves:
                self._schedule(self._in_about(45), partial(self._approve, task["key"]))
            elif asks and not brief:
                self._schedule(self._in_about(45), partial(self._send_back, task["key"]))

    def _send_back(self, key: str) -> None:
        path, line, quote = COMMENTED_LINE
        said = "(simulated) An empty list is no error, so answer with 200."
        note = with_comments("", [LineComment(path, line, False, quote, said)])
        record_look(self._project.tasks.get(key=key).pk, self._visitor)
        moves.send_back(self._project, key, note, actor=self._visitor)
        self._sent_back.add(key)
        self._tick()

    def _approve(self, key: str) -> None:
        seen = dict(self._project.tasks.filter(key=key).values_list("key", "version"))
        flags.approve(self._project, [key], actor=PERSON, approver=Approver(versions=seen))
        self._tick()
