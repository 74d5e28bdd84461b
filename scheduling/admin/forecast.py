"""The Forecast tab, and the parts that other pages load once they are on screen."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import Count, Max
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.text import slugify

from scheduling.admin.common.access import find
from scheduling.admin.common.pages import page, parse_id, url
from scheduling.forecast import serving, words
from scheduling.forecast.questions import MAX_AGENTS, MAX_REVIEWING, ForecastQuestion
from scheduling.models import StoredForecast
from workflows import limits
from workflows.exceptions import Refused
from workflows.locks import consistent_reads
from workflows.models import Project, Task
from workflows.selection import SelectionCache
from workflows.titles import workflow_choices

SHORTEST_PAST, LONGEST_PAST = timedelta(days=3), timedelta(days=28)
MAX_EPICS = 50
_WAITS = {
    "": "Nothing: an agent is at work",
    "agent": "An agent, or a person to do the work",
    "approval": "An approval",
    "backoff": "Its next try",
    "broken-workflow": "A repair",
    "budget": "The budget",
    "children": "Its children",
    "column-full": "Room in a column",
    "dependency": "A dependency",
    "event": "An external event",
    "files": "Another task's files",
    "manual": "A person",
    "parent": "Its parent",
    "paused": "Being resumed",
    "planning": "Its plan",
    "project-full": "A slot",
    "project-paused": "The project to be resumed",
    "pull-request": "A pull request",
    "question": "An answer",
    "review-full": "Room in review",
    "timer": "A timer",
    "unmerged": "A merge by hand",
}


class ForecastForm(forms.Form):
    task = forms.CharField(label="Only the task", max_length=limits.KEY, required=False)
    label = forms.CharField(label="Only the label", max_length=limits.LABEL, required=False)
    max_concurrent = forms.IntegerField(label="Slots", min_value=1, required=False)
    agents = forms.IntegerField(min_value=1, max_value=MAX_AGENTS, required=False)
    reviewing = forms.FloatField(
        label="Reviewing, as a multiple of today's",
        min_value=0.1,
        max_value=MAX_REVIEWING,
        required=False,
    )
    workflow = forms.ChoiceField(label="Workflow for unstarted tasks", required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data, label_suffix="")
        field: Any = self.fields["workflow"]
        field.choices = {"": "As it is"} | workflow_choices(SelectionCache().workflows().values())


def forecast(request: HttpRequest, pk: int) -> HttpResponse:
    project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
    form = ForecastForm(request.GET)
    context: dict[str, Any] = {"project": project, "tab": "forecast", "form": form}
    if form.is_valid():
        asked = {name: value or None for name, value in form.cleaned_data.items()}
        try:
            stored = serving.ask(ForecastQuestion(project, **asked))
            context |= _context(stored, "answer")
        except Refused as error:
            context["refusal"] = str(error)
    return page(request, "scheduling/forecast/page.html", "Forecast", **context)


def stored_part(request: HttpRequest, pk: int) -> HttpResponse:
    """What forecast.js asks for again and again, while a forecast is being made.

    It is found by its question's digest, which only whoever asked that question has.
    """
    project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
    rows = StoredForecast.objects.filter(project=project).defer("state", "question")
    part = "price" if request.GET.get("part") == "price" else "answer"
    context = _context(get_object_or_404(rows, key=slugify(request.GET.get("id", ""))), part)
    return render(request, f"scheduling/forecast/{part}.html", context)


def task_date(request: HttpRequest, pk: int) -> HttpResponse:
    """The date that the forecast of all open work gives the task."""
    project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
    task = get_object_or_404(project.tasks, pk=parse_id(request.GET.get("id", "")))
    stored = serving.ask(ForecastQuestion(project), fresh_for=serving.FRESH_IF_QUIET)
    dates = stored.details.get("dates", {}).get(str(task.pk))
    context = {"task": task, "stored": stored, "when": dates and words.when(dates)}
    return render(request, "scheduling/forecast/task_date.html", context)


def _context(stored: StoredForecast, part: str) -> dict[str, Any]:
    answer, details = stored.answer, stored.details
    context: dict[str, Any] = {
        "stored": stored,
        "again": url(
            "workflows_project_forecast_part", stored.project_id, id=stored.key, part=part
        ),
        "refusal": stored.refusal,
    }
    if answer is None:
        return context
    context |= {
        "made_at": datetime.fromisoformat(answer["at"]),
        "sentences": words.sentences(answer),
        "left_out": words.left_out(answer),
        "what_if": answer["what_if"] and answer["futures"] and words.what_if(answer),
        "basis": words.basis(answer),
    }
    if part == "answer":
        waits = Counter(details.get("waits", {})).most_common()
        spent = details.get("budget_spent")
        context |= {
            "waits": [(_WAITS.get(reason, reason), count) for reason, count in waits],
            "budget_spent": spent and words.moment(spent["p50"]),
            "epics": _epics(stored),
            "chart": answer["finish"] and _chart(stored, context["made_at"]),
        }
    return context


def _epics(stored: StoredForecast) -> list[tuple[Task, str]]:
    """Each open epic with its date, the soonest first."""
    dates = stored.details.get("dates")
    if not dates or not stored.details["all_open"]:
        return []
    epics = Task.objects.filter(project=stored.project_id, epic=True, finished=False)
    dated = [(epic, dates.get(str(epic.pk))) for epic in epics.only("key", "title")]
    dated.sort(key=lambda pair: (not pair[1], pair[1] and pair[1]["p50"], pair[0].pk))
    return [(epic, words.when(at) if at else "No date.") for epic, at in dated[:MAX_EPICS]]


def _chart(stored: StoredForecast, made_at: datetime) -> dict[str, Any]:
    """Tasks finished, over time in milliseconds. The past is drawn only for all open work."""
    past = []
    if stored.details["all_open"]:
        ahead = timedelta(seconds=max((point[3] for point in stored.details["band"]), default=0))
        span = min(max(2 * ahead, SHORTEST_PAST), LONGEST_PAST)  # so that the band has room
        past = _finished_between(stored.project_id, made_at - span, made_at)
    done, now = past[-1][1] if past else 0, made_at.timestamp() * 1_000
    early, middle, late = (
        [
            [now, done],
            *([now + point[n] * 1_000, done + point[0]] for point in stored.details["band"]),
        ]
        for n in (1, 2, 3)
    )
    zone = timezone.get_current_timezone_name()
    return {"past": past, "early": early, "middle": middle, "late": late, "zone": zone}


def _finished_between(project_id: int, since: datetime, until: datetime) -> list[list[float]]:
    with consistent_reads():
        workflows = SelectionCache().workflows().values()
        terminal = [c.id for workflow in workflows for c in workflow.columns if c.terminal]
        tasks = Task.objects.filter(
            project=project_id, column__in=terminal, started=True, cancelled_at=None
        )
        days = tasks.filter(entered_at__range=(since, until)).values_list(TruncDate("entered_at"))
        counts = list(days.annotate(Count("id"), last=Max("entered_at")).order_by("last"))
    points = [[since.timestamp() * 1_000, 0]]
    for _, count, last in counts:
        points.append([last.timestamp() * 1_000, points[-1][1] + count])
    return [*points, [until.timestamp() * 1_000, points[-1][1]]]
