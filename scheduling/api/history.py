"""What the tasks' history tells: flow figures, trials, spend, and the feed of events."""

from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from scheduling.api.auth import CAN_READ, AgentRequest
from scheduling.api.schemas import ERRORS, Key
from scheduling.flow.comparison import Doubt, Verdict
from scheduling.flow.figures import By, describe, grouped
from scheduling.flow.reading import DEFAULT_DAYS, MAX_DAYS, Period
from scheduling.flow.spend import SpentBy, describe_spend, parse_month
from scheduling.flow.trials import describe_trials
from scheduling.readers import feed
from workflows.locks import consistent_reads

router = Router(auth=CAN_READ, tags=["history"])


class FlowQuery(BaseModel):
    days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS)
    by: By = By.WORKFLOW


class Seconds(BaseModel):
    median: float | None
    p85: float | None


class FlowGroup(BaseModel):
    workflow: str
    revision: int | None = Field(None, description="With by=revision. Null: not recorded.")
    rule: str | None = Field(None, description="With by=rule. Null: no rule chose.")
    finished: int
    timed: int = Field(description="Finished tasks whose start is known. Only they are timed.")
    cycle_seconds: Seconds
    work_seconds: Seconds
    wait_seconds: Seconds
    planning_seconds: Seconds = Field(description="The part of the work that precedes the cycle.")
    send_backs: int
    failures: int
    cost: float
    costed: int = Field(description="Tasks for which an agent reported a cost.")
    before_upgrade: int = Field(description="Tasks begun before revision and cost were recorded.")


class TrialArm(BaseModel):
    tasks: int
    finished: int
    unfinished: int = Field(description="Deleted, abandoned, or not finished in seven days.")
    counted: int = Field(description="The tasks that the measures rest on.")


class TrialMeasure(BaseModel):
    verdict: Verdict | None = Field(description="Of the share, against the rest.")
    low: float | None = Field(description="A ratio; for trouble, a difference. Null: too few.")
    high: float | None
    withheld: bool = Field(description="There is no verdict, whatever the interval says.")
    why_withheld: Doubt | None


class TrialResult(BaseModel):
    rule: str
    project: str | None = Field(description="Whose rule it is. Null: the site's.")
    share: int
    began: datetime
    ended: datetime | None
    restarted: bool = Field(description="It began afresh at an upgrade.")
    arms: dict[Literal["in", "out"], TrialArm]
    left_out: int = Field(description="Tasks that another share would have put in the other arm.")
    measures: dict[Literal["time", "work", "trouble", "cost"], TrialMeasure]
    summary: str


class SpendQuery(BaseModel):
    month: str | None = Field(None, description="As YYYY-MM. Default: this month.")
    by: SpentBy = SpentBy.PROJECT


class SpendRow(BaseModel):
    name: str
    spent: float
    budget: float | None = Field(description="The project's or the team's, as it is today.")


class FeedQuery(BaseModel):
    after: int = Field(0, ge=0, le=10**18, description="The last id seen, or a page's `next`.")
    limit: int = Field(100, ge=1, le=1_000)
    project: Key | None = None


class FeedEvent(BaseModel):
    id: int
    at: datetime
    project: str
    task: str
    kind: str
    actor: str
    text: str
    column: str | None = Field(description="Where the task stood.")
    target: str | None = Field(description="Where it went.")
    values: dict[str, Any] | None = Field(description="By field, its old and new value.")
    cost: float | None
    version: int | None
    workflow: str | None
    revision: int | None
    rule: str | None


class FeedPage(BaseModel):
    items: list[FeedEvent]
    next: int = Field(description="What to send as `after` next time.")
    more: bool = Field(description="Whether more events are there already.")


@router.get(
    "/projects/{project}/flow", response={200: list[FlowGroup], **ERRORS}, exclude_unset=True
)
def get_flow(request: AgentRequest, project: str, query: Query[FlowQuery]) -> list[dict[str, Any]]:
    """Figures over the tasks that finished in the last `days`."""
    found = request.auth.project(project)
    with consistent_reads():
        groups = grouped(Period.last(query.days, found).finished(without=["stays"]), query.by)
    return [describe(group, query.by) for group in groups]


@router.get("/projects/{project}/trials", response={200: list[TrialResult], **ERRORS})
def list_trials(request: AgentRequest, project: str) -> list[dict[str, Any]]:
    """The project's trials and the site's, ended ones included, over this project's tasks."""
    found = request.auth.project(project)
    with consistent_reads():
        return describe_trials([found.pk])


@router.get("/projects/{project}/spend", response={200: list[SpendRow], **ERRORS})
def get_spend(
    request: AgentRequest, project: str, query: Query[SpendQuery]
) -> list[dict[str, Any]]:
    """Every cost that was reported in a month, of failed and unfinished work too."""
    found = request.auth.project(project)
    return describe_spend(parse_month(query.month), [found.key], query.by)


@router.get("/events", response={200: FeedPage, **ERRORS})
def list_events(request: AgentRequest, query: Query[FeedQuery]) -> dict[str, Any]:
    """The events of the token's projects, oldest first. Following `next` misses none."""
    project_ids = list(request.auth.projects.values())
    if query.project is not None:
        project_ids = [request.auth.project(query.project).pk]
    return feed.read(project_ids, after=query.after, limit=query.limit)._asdict()
