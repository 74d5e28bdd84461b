"""All that the futures are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from scheduling.forecast.model.staffing import AgentKind
from scheduling.forecast.model.visits import Reviewing
from scheduling.forecast.model.work import Examples
from scheduling.planner.state import Snapshot


@dataclass(frozen=True)
class Budget:
    spent: float  # this month
    limit: float


@dataclass(frozen=True)
class ProjectModel:
    snapshot: Snapshot  # as a tick leaves it
    examples: Examples
    agents: Sequence[AgentKind]  # the kind that claimed the most comes first
    reviewing: Reviewing
    since: Mapping[int, float]  # by task, since when it has stood as it does, or been claimed
    budgets: Sequence[Budget] = ()
    agent_count: int | None = None  # these three ask what if
    more_agents: int = 0
    reviewers: float = 1  # times as much reviewing


@dataclass(frozen=True)
class World:
    now: datetime
    zone: tzinfo
    projects: Sequence[ProjectModel]  # the one in question, and then those that it depends on
    asked: frozenset[int]  # the tasks in question
