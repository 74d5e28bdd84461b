from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from scheduling.api.auth import CAN_READ, AgentRequest
from scheduling.api.schemas import ERRORS, Key
from scheduling.forecast import serving
from scheduling.forecast.questions import ForecastQuestion
from workflows.exceptions import Conflict

router = Router(auth=CAN_READ, tags=["history"])

Percentile = Literal["p50", "p85", "p95"]


class ForecastQuery(BaseModel):
    task: Key | None = Field(None, description="Only this task or epic.")
    label: Key | None = Field(None, description="Only the tasks with this label.")


class WouldHelp(BaseModel):
    change: Literal["slot", "agent", "reviewing"]
    seconds_sooner: int


class ForecastOut(BaseModel):
    at: datetime = Field(description="When it was made.")
    tasks: int
    learned_from: int
    futures: int
    finish: dict[Percentile, datetime] | None
    cost: dict[Percentile, float] | None
    left_out: list[str] = Field(description="The tasks in question that have no date.")
    why_left_out: str | None
    why_not: str | None
    would_help: list[WouldHelp] = Field(description="The best first. Empty in a first answer.")
    what_if: None


class ForecastPending(BaseModel):
    progress: float = Field(description="From 0 to 1.")


@router.get(
    "/projects/{project}/forecast", response={200: ForecastOut, 202: ForecastPending, **ERRORS}
)
def get_forecast(request: AgentRequest, project: str, query: Query[ForecastQuery]) -> Status[Any]:
    """When open work will be done. 202 while the first answer is being made: ask again."""
    found = request.auth.project(project)
    stored = serving.ask(ForecastQuestion(found, query.task or None, query.label or None))
    if stored.answer:
        return Status(200, stored.answer)
    if stored.pending:
        return Status(202, {"progress": stored.progress})
    raise Conflict(stored.refusal)
