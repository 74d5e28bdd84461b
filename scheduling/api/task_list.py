"""`GET /tasks`: a filtered page of the tasks of one project, or of all of a token's."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import quote

from django.db.models import Q, QuerySet
from django.http import HttpResponse, JsonResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from scheduling.api.auth import CAN_READ, AgentRequest
from scheduling.api.cutting import cut_tasks
from scheduling.api.schemas import ERRORS, Cancelled, TaskQuery, Waiting
from scheduling.planner.gates import Reason
from scheduling.readers import search
from scheduling.readers.attention import tasks_needing_a_person
from scheduling.readers.explain import Explanation, Json
from scheduling.readers.listing import describe_lines, read_lines
from scheduling.teams import ProjectAccess
from scheduling.tick.snapshot import open_column_ids
from workflows import limits
from workflows.locks import consistent_reads
from workflows.lookup import find_workflow
from workflows.models import Task
from workflows.repository import among
from workflows.selection import SelectionCache

MAX_NAMED_PARAMETERS = 10

router = Router(auth=CAN_READ, tags=["tasks"])


class LineQuery(TaskQuery):
    limit: int = Field(100, ge=1, le=limits.ROWS)


class LineOut(BaseModel):
    project: str
    key: str
    title: str
    workflow: str
    column: str
    finished: bool
    cancelled: Cancelled | None
    priority: str
    paused: bool
    awaiting_approval: bool
    question: str
    waiting: list[Waiting]
    cut: list[str] = []


class LinePage(BaseModel):
    items: list[LineOut]
    count: int


@router.get("/projects/{project}/task-lines", response={200: LinePage, **ERRORS})
def list_lines(request: AgentRequest, project: str, query: Query[LineQuery]) -> JsonResponse:
    """A few fields of each task. Every page plans the project, so ask for a long list at once."""
    return _page(request, project, query)


@router.get("/task-lines", response={200: LinePage, **ERRORS})
def list_all_lines(request: AgentRequest, query: Query[LineQuery]) -> JsonResponse:
    """The same for all the token's projects."""
    return _page(request, None, query)


def list_tasks(request: AgentRequest, project: str, query: Query[TaskQuery]) -> JsonResponse:
    return _page(request, project, query)


def list_all_tasks(request: AgentRequest, query: Query[TaskQuery]) -> JsonResponse:
    """The tasks of all the token's projects."""
    return _page(request, None, query)


def _page(request: AgentRequest, project: str | None, query: TaskQuery) -> JsonResponse:
    """Checking a page against its schema would take a quarter of its time, so a test does that."""
    if project is None:
        project_keys = {pk: key for key, pk in request.auth.projects.items()}
    else:
        project_keys = {request.auth.project(project).pk: project}
    page = _read_page(project_keys, query, request.auth.access)
    response = JsonResponse(page, content_type="application/json; charset=utf-8")
    _warn_of_unknown_parameters(request, response)
    return response


def _read_page(project_keys: dict[int, str], query: TaskQuery, access: ProjectAccess) -> Json:
    window = slice(query.offset, query.offset + query.limit)
    with consistent_reads():
        explain = cache(partial(Explanation, access=access))
        tasks = _filtered(Task.objects.filter(project__in=among(project_keys)), query)
        read: Callable[[QuerySet[Task]], Sequence[Any]] = list
        describe: Callable[[Explanation, Any], list[Json]] = Explanation.describe
        if isinstance(query, LineQuery):
            read, describe = read_lines, describe_lines
        if query.reason:
            ids = _waiting_for(query.reason, tasks, explain)
            page, count = read(tasks.filter(id__in=among(ids[window]))), len(ids)
        else:
            page = read(tasks[window])
            count = query.offset + len(page)
            if not 0 < len(page) < query.limit:  # only a short page is surely the last
                count = tasks.count()
        by_project = defaultdict(list)
        for task in page:
            by_project[task.project_id].append(task)
        described = {}
        for project_id, ours in by_project.items():
            for task, fields in zip(ours, describe(explain(project_id), ours), strict=True):
                described[task.id] = {"project": project_keys[project_id], **fields, "cut": []}
    items = [described[task.id] for task in page]
    if not query.whole:
        cut_tasks(items)
    return {"items": items, "count": count}


def _filtered(tasks: QuerySet[Task], query: TaskQuery) -> QuerySet[Task]:
    tasks, selections = tasks.order_by("id"), SelectionCache()
    if query.needs_person:
        tasks = tasks.filter(pk__in=(tasks_needing_a_person(selections) & tasks).values("pk"))
    if query.column:
        tasks = tasks.filter(column__key=query.column)
    if query.finished:
        tasks = tasks.exclude(column__in=open_column_ids(selections.workflows()))
    elif query.finished is False or query.reason:
        tasks = tasks.filter(column__in=open_column_ids(selections.workflows()))
    if query.parent:
        tasks = tasks.filter(parent__key=query.parent)
    if query.label:
        tasks = search.labelled(tasks, query.label)
    if query.q:
        tasks = search.matching(tasks, query.q)
    if query.workflow:
        workflow = find_workflow(selections.workflows().values(), query.workflow)
        by_default = Q(selection=None, project__config__default_workflow=workflow.id)
        tasks = tasks.filter(Q(selection__workflow=workflow.id) | by_default)
    return tasks


def _waiting_for(
    reason: Reason, tasks: QuerySet[Task], explain: Callable[[int], Explanation]
) -> list[int]:
    return [
        task_id
        for task_id, project_id in tasks.values_list("id", "project")
        if any(wait.reason is reason for wait in explain(project_id).explainer.waits(task_id))
    ]


def _warn_of_unknown_parameters(request: AgentRequest, response: HttpResponse) -> None:
    unknown = [name for name in request.GET if name not in TaskQuery.model_fields]
    if unknown:
        names = ", ".join(quote(name[:50]) for name in unknown[:MAX_NAMED_PARAMETERS])
        response["Warning"] = f'299 - "unknown parameter ignored: {names}"'
