"""What a token can choose among: its projects, and the site's workflows."""

from typing import Annotated

from django.db.models import F
from ninja import Router
from pydantic import BaseModel, BeforeValidator

from scheduling.api.auth import ANY_TOKEN, CAN_READ, AgentRequest
from scheduling.api.schemas import ERRORS
from scheduling.models import Scope
from scheduling.readers.explain import Json
from workflows.models import Project
from workflows.selection import SelectionCache

router = Router(auth=CAN_READ, tags=["projects and workflows"])


class ProjectOut(BaseModel):
    key: str
    name: str
    default_workflow: str | None
    max_concurrent: int | None
    paused: bool | None
    repository: str | None


class ProjectPage(BaseModel):
    items: list[ProjectOut]
    count: int


class ColumnOut(BaseModel):
    key: str
    name: str
    kind: str


def _lines(value: object) -> object:
    return value.splitlines() if isinstance(value, str) else value


class StepOutline(BaseModel):
    key: str
    name: str
    column: str
    optional: bool
    default_on: bool
    action: str
    needs: Annotated[list[str], BeforeValidator(_lines)]


class WorkflowOut(BaseModel):
    key: str
    name: str
    revision: int
    columns: list[ColumnOut]
    steps: list[StepOutline]


class WorkflowPage(BaseModel):
    items: list[WorkflowOut]
    count: int


class TokenOut(BaseModel):
    name: str
    scopes: list[Scope]


@router.get("/token", response={200: TokenOut, **ERRORS}, auth=ANY_TOKEN)
def get_token(request: AgentRequest) -> Json:
    """What this token may do."""
    return {"name": request.auth.name, "scopes": list(filter(request.auth.can, Scope))}


@router.get("/projects", response={200: ProjectPage, **ERRORS})
def list_projects(request: AgentRequest) -> Json:
    """The token's projects."""
    projects = Project.objects.filter(pk__in=request.auth.projects.values()).values(
        "key",
        "name",
        default_workflow=F("config__default_workflow__key"),
        max_concurrent=F("config__max_concurrent"),
        paused=F("config__paused"),
        repository=F("config__repository"),
    )
    return {"items": list(projects), "count": len(projects)}


@router.get("/workflows", response={200: WorkflowPage, **ERRORS})
def list_workflows(request: AgentRequest) -> Json:
    """Every workflow, without its prompts."""
    workflows = sorted(SelectionCache().workflows().values(), key=lambda workflow: workflow.key)
    items = [WorkflowOut.model_validate(workflow, from_attributes=True) for workflow in workflows]
    return {"items": items, "count": len(items)}
