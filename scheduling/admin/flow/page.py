from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from scheduling.admin.common.access import (
    TeamChoice,
    find,
    require,
)
from scheduling.admin.common.pages import page
from scheduling.admin.flow import charts
from scheduling.admin.flow.names import Names
from scheduling.admin.flow.spend import spend_panel
from scheduling.admin.flow.timeline import timeline
from scheduling.admin.flow.trials import trial_panels
from scheduling.demo.marks import simulated_projects
from scheduling.flow.figures import By, Group, GroupKey, grouped
from scheduling.flow.in_progress import oldest
from scheduling.flow.reading import DEFAULT_DAYS, MAX_DAYS, FinishedJourney, Period
from scheduling.flow.units import amount, duration
from scheduling.teams import ProjectAccess
from workflows.locks import consistent_reads
from workflows.models import Project

MAX_OLDEST = 10


class FlowForm(forms.Form):
    days = forms.IntegerField(label="Last days", min_value=1, max_value=MAX_DAYS)
    by = forms.ChoiceField(label="Group by", choices=[(by.value, by.value) for by in By])


def site_flow(request: HttpRequest) -> HttpResponse:
    access = require(request, "workflows.view_task")
    team = TeamChoice.of(request, access)
    context = _context(request, None, access & team.access) | {"team": team}
    return page(request, "scheduling/flow/site.html", "Flow", **context)


def project_flow(request: HttpRequest, pk: int) -> HttpResponse:
    project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
    context = _context(request, project, ProjectAccess(frozenset([pk]))) | {
        "project": project,
        "tab": "flow",
    }
    return page(request, "scheduling/flow/project.html", "Flow", **context)


def _context(
    request: HttpRequest, project: Project | None, access: ProjectAccess
) -> dict[str, Any]:
    form = FlowForm({"days": DEFAULT_DAYS, "by": By.WORKFLOW.value} | request.GET.dict())
    if not form.is_valid():
        return {"form": form}
    with consistent_reads():
        period = Period.last(form.cleaned_data["days"], project, access)
        return {"form": form} | _figures(period, By(form.cleaned_data["by"]))


def _figures(period: Period, by: By) -> dict[str, Any]:
    finished = period.finished()
    started = {journey.task_id: journey for journey in period.journeys(period.started_tasks())}
    aged, in_progress = oldest(period, started, MAX_OLDEST)
    names = Names(period.workflows.values(), by)
    groups = sorted(grouped(finished, by), key=lambda group: -len(group.finished))
    cancelled, their_cost = period.cancelled()
    return {
        "cancelled": cancelled and {"count": cancelled, "cost": amount(their_cost)},
        "simulated": period.access.narrow(simulated_projects()).exists(),
        "left_out": period.closed_tasks().count() - len(finished) - cancelled,
        "total": _total(finished),
        "in_progress": in_progress,
        "trials": trial_panels(period, period.access.ids),
        "spend": spend_panel(period.access),
        "timeline": timeline(groups, period, names),
        "cycle": charts.cycle_time(groups, names),
        "columns": charts.time_by_column(groups, names),
        "oldest": charts.oldest_work(aged, in_progress),
        "rework": charts.rework(groups, names),
        "cost": charts.cost(groups, names),
    }


def _total(finished: Sequence[FinishedJourney]) -> dict[str, Any]:
    group = Group(GroupKey(""), finished)
    return {
        "finished": len(finished),
        "timed": len(group.timed),
        "untimed": len(finished) - len(group.timed),
        "median": duration(group.cycle.median),
        "p85": duration(group.cycle.p85),
        "cost": amount(group.cost),
        "costed": len(group.costs),
        "before_upgrade": group.before_upgrade,
    }
