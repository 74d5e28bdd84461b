"""`GET /tasks`: a filtered page of the tasks of one project, or of all of a token's."""

from collections.abc import Callable
from functools import cache
from urllib.parse import quote

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from ninja import Query

from scheduling.api.auth import AgentRequest
from scheduling.api.cutting import cut_tasks
from scheduling.api.schemas import TaskQuery
from scheduling.planner.gates import Reason
from scheduling.readers import search
from scheduling.readers.attention import tasks_needing_a_person
from scheduling.readers.explain import Explanation, Json
from scheduling.tick.snapshot import open_column_ids
from workflows.locks import consistent_reads
from workflows.lookup import find_workflow
from workflows.models import Task
from workflows.repository import among
from workflows.selection import SelectionCache

MAX_NAMED_PARAMETERS = 10


def list_tasks(
    request: AgentRequest, response: HttpResponse, project: str, query: Query[TaskQuery]
) -> Json:
    _warn_of_unknown_parameters(request, response)
    return _page({request.auth.project(project).pk: project}, query)


def list_all_tasks(request: AgentRequest, response: HttpResponse, query: Query[TaskQuery]) -> Json:
    """The tasks of all the token's projects."""
    _warn_of_unknown_parameters(request, response)
    return _page({pk: key for key, pk in request.auth.projects.items()}, query)


def _page(project_keys: dict[int, str], query: TaskQuery) -> Json:
    window = slice(query.offset, query.offset + query.limit)
    with consistent_reads():
        explain = cache(Explanation)
        tasks = _filtered(Task.objects.filter(project__in=among(project_keys)), query)
        if query.reason:
            ids = _waiting_for(query.reason, tasks, explain)
            page, count = tasks.filter(id__in=ids[window]), len(ids)
        else:
            page = tasks[window]
            count = query.offset + len(page)
            if not 0 < len(page) < query.limit:  # only a short page is surely the last
                count = tasks.count()
        described: dict[Task, Json] = {}
        for project_id in {task.project_id for task in page}:
            ours = [task for task in page if task.project_id == project_id]
            described |= dict(zip(ours, explain(project_id).describe(ours), strict=True))
    items = [described[task] | {"project": project_keys[task.project_id]} for task in page]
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
