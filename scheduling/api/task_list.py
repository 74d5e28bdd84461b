"""`GET /tasks`: a page of a project's tasks, filtered."""

from urllib.parse import quote

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from ninja import Query

from scheduling.api.auth import AgentRequest
from scheduling.api.cutting import cut_tasks
from scheduling.api.schemas import TaskQuery
from scheduling.planner.gates import Reason
from scheduling.readers import search
from scheduling.readers.explain import Explanation, Json
from scheduling.tick.snapshot import open_column_ids
from workflows.locks import consistent_reads
from workflows.lookup import find_workflow
from workflows.models import Project, Task
from workflows.selection import SelectionCache

MAX_NAMED_PARAMETERS = 10


def list_tasks(
    request: AgentRequest, response: HttpResponse, project: str, query: Query[TaskQuery]
) -> Json:
    found = request.auth.project(project)
    _warn_of_unknown_parameters(request, response)
    window = slice(query.offset, query.offset + query.limit)
    with consistent_reads():
        explanation = Explanation(found.pk)
        tasks = _filtered(found, query, explanation.selections)
        if query.reason:
            ids = _waiting_for(query.reason, tasks, explanation)
            page, count = tasks.filter(id__in=ids[window]), len(ids)
        else:
            page = tasks[window]
            count = query.offset + len(page)
            if not 0 < len(page) < query.limit:  # only a short page is surely the last
                count = tasks.count()
        items = explanation.describe(list(page))
    if not query.whole:
        cut_tasks(items)
    return {"items": items, "count": count}


def _filtered(project: Project, query: TaskQuery, cache: SelectionCache) -> QuerySet[Task]:
    tasks: QuerySet[Task] = project.tasks.order_by("id")
    if query.column:
        tasks = tasks.filter(column__key=query.column)
    if query.finished:
        tasks = tasks.exclude(column__in=open_column_ids(cache.workflows()))
    elif query.finished is False or query.reason:
        tasks = tasks.filter(column__in=open_column_ids(cache.workflows()))
    if query.label:
        tasks = search.labelled(tasks, query.label)
    if query.q:
        tasks = search.matching(tasks, query.q)
    if query.workflow:
        workflow = find_workflow(cache.workflows().values(), query.workflow)
        follows = Q(selection__workflow=workflow.id)
        if workflow.id == cache.config(project.pk).default_workflow_id:
            follows |= Q(selection=None)
        tasks = tasks.filter(follows)
    return tasks


def _waiting_for(reason: Reason, tasks: QuerySet[Task], explanation: Explanation) -> list[int]:
    explainer = explanation.explainer
    return [
        task_id
        for task_id in tasks.values_list("id", flat=True)
        if any(wait.reason is reason for wait in explainer.waits(task_id))
    ]


def _warn_of_unknown_parameters(request: AgentRequest, response: HttpResponse) -> None:
    unknown = [name for name in request.GET if name not in TaskQuery.model_fields]
    if unknown:
        names = ", ".join(quote(name[:50]) for name in unknown[:MAX_NAMED_PARAMETERS])
        response["Warning"] = f'299 - "unknown parameter ignored: {names}"'
