"""Finding an agent its next task."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from hashlib import blake2b
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, Count, Min, OuterRef, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Concat, Right
from django.utils import timezone

from scheduling import history
from scheduling.agents.candidates import Candidates, ahead_of, kinds_for
from scheduling.agents.tokens import Agent, note_offer
from scheduling.agents.work import describe_dependencies, describe_work
from scheduling.budgets import whose_budget_is_spent
from scheduling.history import Entry, Stamp
from scheduling.models import Event, Lease, SchedulerState
from scheduling.planner.board import damage
from scheduling.planner.claimable import claimable
from scheduling.planner.routing import Offer
from scheduling.readers.explain import describe_facts
from scheduling.readers.obligations import obligations_of
from scheduling.tick.wakes import set_alarm
from workflows.locks import locked_project
from workflows.models import Project, Task
from workflows.repository import among
from workflows.selection import SelectionCache

_PLAIN = Offer()
_NEVER = datetime.min.replace(tzinfo=UTC)
_DRAINED_FOR = 1_300  # characters: a hundred digests


@dataclass(frozen=True)
class Claim:
    lease: Lease
    project: str
    task: dict[str, Any]
    dependencies: list[dict[str, Any]]


@dataclass(frozen=True)
class ClaimRequest:
    """What an agent asks for."""

    seconds: int
    columns: Collection[str] = ()
    follows: UUID | None = None  # the lease whose `finish` asked
    offer: Offer = _PLAIN

    @cached_property
    def digest(self) -> str:
        """The same for all claims that would find the same tasks."""
        asked = ascii((sorted(self.columns), self.offer))
        return blake2b(asked.encode(), digest_size=6).hexdigest() + " "

    def worth_a_look(self, agent: Agent) -> list[int]:
        """A project where such a claim found nothing is left until something happens in it."""
        return [
            pk for pk in agent.projects_with_work if self.digest not in agent.drained.get(pk, "")
        ]


def claim(agent: Agent, wanted: ClaimRequest) -> Claim | None:
    """Lease the first task in release order that the agent can do. An idle one costs no query."""
    note_offer(agent, wanted.offer)
    project_ids = wanted.worth_a_look(agent)
    if len(project_ids) > 1:
        project_ids = _in_turn(project_ids, wanted)
    for project_id in project_ids:
        selections = SelectionCache()
        with locked_project(project_id) as project:
            lease = take(project, agent, wanted, selections)
        if lease:
            return describe(lease, selections)
    return None


def claim_that_followed(lease: Lease) -> Claim | None:
    """What the first `finish` of this lease claimed, for an agent that never got the answer."""
    held = Lease.held().filter(follows=lease.pk, token=lease.token_id)
    following = held.select_related("task", "project").first()
    if following is None or following.task is None:
        return None
    return describe(following, SelectionCache())


def candidates(selections: SelectionCache, now: datetime) -> QuerySet[Task]:
    """The tasks of all projects that could be claimed, as nearly as SQL can tell."""
    return Candidates(selections.workflows(), now).all()


@transaction.atomic
def _in_turn(project_ids: Sequence[int], wanted: ClaimRequest) -> list[int]:
    """The projects that have candidates. The others are marked as drained, all at once.

    They come by priority, then by the fewest agents at work, then by who was served longest ago.
    """
    projects = Project.objects.filter(id__in=among(project_ids)).order_by()
    # Somebody may be making work in a project that is locked, so that one is not marked.
    ours = projects.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True)
    locked = set(ours)
    found = Candidates(SelectionCache().workflows(), timezone.now(), wanted.columns)
    heads = []
    for needs in kinds_for(wanted.offer, project_ids):
        heads += _heads(found, projects, needs)
    shares = _shares({project_id for _, _, project_id in heads})
    heads.sort(key=lambda head: (head[0], shares.get(head[2], (0, _NEVER)), *head[1:]))
    ranked = list(dict.fromkeys(project_id for _, _, project_id in heads))
    _mark_drained(locked.difference(ranked), wanted)
    return ranked


def _shares(project_ids: Collection[int]) -> dict[int, tuple[int, datetime]]:
    """By project, how many agents are at work in it, and when it was last served."""
    if len(project_ids) < 2:
        return {}
    held = Lease.held().filter(project__in=among(project_ids)).exclude(task=None)
    at_work = dict(held.values_list("project").annotate(Count("id")))
    states = SchedulerState.objects.filter(project__in=among(project_ids))
    served = dict(states.values_list("project", "served_at"))
    return {pk: (at_work.get(pk, 0), served.get(pk) or _NEVER) for pk in project_ids}


def _heads(
    found: Candidates, projects: QuerySet[Project], needs: str
) -> list[tuple[int, datetime, int]]:
    """The priority, age and project of the first few candidates in each project."""
    first_plan = found.to_plan().filter(project=OuterRef("pk"), claim_needs=needs)
    first_id = Subquery(first_plan.order_by(*Task.RELEASE_ORDER).values("id")[:1])
    # Read apart: as a subquery, PostgreSQL would join these to a scan of every task.
    first_plans = set(projects.values_list(first_id, flat=True))
    plans = Task.objects.filter(id__in=among(first_plans - {None}))
    work = found.at_work().filter(project__in=projects, claim_needs=needs)
    oldest = work.values_list("priority", "project").annotate(Min("created_at"))
    heads = [(priority, at, pk) for priority, pk, at in oldest]
    return [*heads, *plans.values_list("priority", "created_at", "project")]


def _mark_drained(project_ids: Collection[int], wanted: ClaimRequest) -> None:
    """The caller holds their locks."""
    earlier = Case(When(drained=True, then=Right("drained_for", _DRAINED_FOR)), default=Value(""))
    digests = Concat(earlier, Value(wanted.digest), output_field=TextField())
    SchedulerState.objects.filter(project__in=among(project_ids)).update(
        drained=True, drained_for=digests
    )


def take(
    project: Project, agent: Agent, wanted: ClaimRequest, selections: SelectionCache
) -> Lease | None:
    """Lease the project's first task that the agent can do. The caller holds the lock."""
    now, scheduler_state = timezone.now(), SchedulerState.of(project.pk)
    task = _Search(project.pk, scheduler_state, wanted, selections, now).first()
    if task is None:
        _mark_drained([project.pk], wanted)
        return None
    obligations = obligations_of(task, selections)
    lease = Lease.objects.create(
        project=project,
        task=task,
        token_id=agent.token_id,
        seconds=wanted.seconds,
        claimed_at=now,
        expires_at=now + timedelta(seconds=wanted.seconds),
        follows=wanted.follows,
        offer=str(wanted.offer),
        steps=[step.key for step in obligations.steps_due],
    )
    workflow, column = obligations.workflow, obligations.column
    stamp = Stamp.of(task.version, workflow, selections.selection(task.pk), at_work=True)
    entry = Entry(task.pk, Event.Kind.CLAIMED, column=column)
    history.record([entry], actor=agent.name, stamps={task.pk: stamp})
    set_alarm(scheduler_state, lease.expires_at, now)
    scheduler_state.served_at = now
    scheduler_state.save(update_fields=["alarm_at", "served_at"])
    return lease


def describe(lease: Lease, selections: SelectionCache) -> Claim:
    """Call it after giving up the lock: it only reads, so the next agent need not wait for it."""
    task = lease.task
    assert task is not None
    [facts] = describe_facts([task], selections)
    dependencies = []
    if facts["depends_on"]:
        dependencies = describe_dependencies(task)
    facts |= describe_work(task, selections, lease)
    return Claim(lease, lease.project.key, facts, dependencies)


@dataclass(frozen=True)
class _Search:
    """One project, under its lock."""

    project_id: int
    scheduler_state: SchedulerState
    wanted: ClaimRequest
    selections: SelectionCache
    now: datetime

    def first(self) -> Task | None:
        workflows = self.selections.workflows_of(self.project_id)
        found = Candidates(workflows, self.now, self.wanted.columns)
        kinds = kinds_for(self.wanted.offer, [self.project_id])
        firsts = filter(None, [self._first_that_needs(needs, found) for needs in kinds])
        return min(firsts, key=attrgetter(*Task.RELEASE_ORDER), default=None)

    def _first_that_needs(self, needs: str, found: Candidates) -> Task | None:
        work = found.first_at_work(self.project_id, needs)
        if work and not self._takes(work):
            work = self._first_of(found.at_work().filter(claim_needs=needs))
        if not found.planning_columns or self._budget_is_spent:
            return work
        plans = found.to_plan().filter(claim_needs=needs)
        if work:
            plans = plans.filter(ahead_of(work))
        return self._first_of(plans) or work

    @cached_property
    def _budget_is_spent(self) -> bool:
        return bool(whose_budget_is_spent(self.selections.config(self.project_id)))

    def _first_of(self, tasks: QuerySet[Task]) -> Task | None:
        ours = self._in_order(tasks.filter(project=self.project_id))
        return next(filter(self._takes, ours), None)

    def _in_order(self, tasks: QuerySet[Task]) -> Iterator[Task]:
        """The first task is nearly always the one, so read one and then ever larger pages."""
        start, size = 0, 1
        while True:
            page = list(tasks.order_by(*Task.RELEASE_ORDER)[start : start + size])
            self.selections.prime(page)
            yield from page
            if len(page) < size:
                return
            start, size = start + size, min(size * 20, 2_000)

    def _takes(self, task: Task) -> bool:
        obligations = obligations_of(task, self.selections)
        state, workflow, followed = obligations.task, obligations.workflow, obligations.followed
        selection = obligations.selection
        if workflow.fault or followed.fault or damage(state, selection and selection.step_ids):
            return False
        if workflow.id != followed.id and self.scheduler_state.queued_at:
            return False  # the tick that is on its way may re-home it
        if obligations.waits_to_merge or not self.wanted.offer.covers(obligations.needs):
            return False
        if self._budget_is_spent and not obligations.needs_no_agent:
            return False
        return claimable(state, obligations.column, bool(obligations.steps), self.now)
