from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from scheduling.admin.common.access import find
from scheduling.admin.common.base import RecordAdmin
from scheduling.admin.common.filters import ProjectFilter
from scheduling.admin.common.pages import page, url, way_back
from scheduling.admin.common.previews import routes
from scheduling.models import Tick
from scheduling.texts import counted
from scheduling.tick import dry_run, run_tick
from workflows.models import Project

CHARTED = 120
CHART_HEIGHT = 60


class TickAdmin(RecordAdmin[Tick]):
    list_display = [
        "time", "project", "cause", "duration", "queries", "selection_reads", "cache_hits",
        "moves", "remarks",
    ]  # fmt: skip
    fields = [
        "project", "time", "cause", "wakes", "planned", "moves", "duration", "queries",
        "selection_reads", "cache_hits", "error",
    ]  # fmt: skip
    list_filter = [ProjectFilter, "cause"]
    list_select_related = ["project"]
    change_list_template = "scheduling/ticks.html"

    @admin.display(ordering="id")
    def time(self, tick: Tick) -> str:
        return f"{timezone.localtime(tick.at):%b %d, %H:%M:%S}"

    @admin.display(ordering="seconds")
    def duration(self, tick: Tick) -> str:
        return f"{tick.seconds * 1000:,.1f} ms"

    @admin.display(description="Wakes")
    def remarks(self, tick: Tick) -> str:
        if tick.error:
            return format_html('<span class="tb-tag bad">failed</span> {}', tick.error)
        return Truncator(tick.wakes).chars(80) + ("" if tick.planned else " (nothing to plan)")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        context = response.context_data if isinstance(response, TemplateResponse) else None
        if context and "cl" in context:
            ticks = list(context["cl"].queryset.order_by("-id")[:CHARTED])[::-1]
            context["charts"] = [
                _chart("Selection reads", "", ticks, [tick.selection_reads for tick in ticks]),
                _chart("Duration", " ms", ticks, [tick.seconds * 1000 for tick in ticks]),
            ]
        return response


def _chart(title: str, unit: str, ticks: Sequence[Tick], values: Sequence[float]) -> dict[str, Any]:
    """One bar for each tick, oldest first."""
    peak = max(values, default=0)
    heights = [max(1, round(CHART_HEIGHT * value / (peak or 1))) for value in values]
    return {
        "title": title,
        "peak": f"{peak:,.0f}{unit}",
        "ticks": ticks,
        "box": f"0 0 {len(ticks) * 4} {CHART_HEIGHT}",
        "bars": "".join(f"M{4 * n} {CHART_HEIGHT}v-{h}h3v{h}z" for n, h in enumerate(heights)),
    }


@require_POST
def tick_now(request: HttpRequest, pk: int) -> HttpResponse:
    find(request, Project.objects.all(), "scheduling.add_tick", pk=pk)
    report = run_tick(pk)
    moves = counted(len(report.moves), "move")
    messages.success(
        request, f"Ticked {report.project}: {moves} in {report.seconds * 1000:,.0f} ms."
    )
    fallback = url("scheduling_tick_changelist", project=report.project)
    return HttpResponseRedirect(way_back(request, fallback))


def rehearse(request: HttpRequest, pk: int) -> HttpResponse:
    permissions = "scheduling.view_tick", "workflows.view_task"
    project = find(request, Project.objects.all(), *permissions, pk=pk)
    report = dry_run(pk)
    return page(
        request,
        "scheduling/dry_run.html",
        "Dry run",
        tab="tick",
        project=project,
        report=report,
        routes=routes(report.moves),
        milliseconds=report.seconds * 1000,
    )
