"""What an edit does to date and cost. A preview asks for it once the rest is on screen."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling.admin.common.pages import url
from scheduling.edits import Edit
from scheduling.forecast import serving
from scheduling.forecast.questions import ForecastQuestion
from scheduling.teams import visible_to
from scheduling.tick.snapshot import open_column_ids
from workflows.models import Project, Task
from workflows.selection import SelectionCache

MAX_PROJECTS = 3  # those with the most open work


def respond(request: HttpRequest, edit: Edit) -> HttpResponse:
    scope = edit.scope()
    unfinished = Task.objects.filter(column__in=open_column_ids(SelectionCache().workflows()))
    tasks = visible_to(request.user, "workflows.view_task").narrow(unfinished)
    if not scope.site:
        tasks = tasks.filter(project__in=scope.projects)
    busiest = tasks.values_list("project").annotate(size=Count("id")).order_by("-size", "project")
    parts = []
    for project_id, _ in busiest[:MAX_PROJECTS]:
        stored = serving.ask(ForecastQuestion(Project.objects.get(pk=project_id), edit=edit))
        parts.append(
            url("workflows_project_forecast_part", project_id, id=stored.key, part="price")
        )
    return render(request, "scheduling/forecast/prices.html", {"parts": parts})
