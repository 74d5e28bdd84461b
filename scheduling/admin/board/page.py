"""A project's board: a band for each workflow, and the head of each column."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from scheduling.admin.board.cards import Card, make_cards
from scheduling.admin.board.lanes import Filter, count_by_column, first_in_each, latest_finished
from scheduling.admin.common.access import find, seen_tasks
from scheduling.admin.common.filters import recent_labels
from scheduling.admin.common.pages import page, refreshed, url
from scheduling.models import SchedulerState
from scheduling.planner.warnings import TaskWarning
from scheduling.readers.explain import Explanation
from scheduling.teams import ProjectAccess
from scheduling.tick.snapshot import open_column_ids
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.locks import consistent_reads
from workflows.models import Column, Project, Task, TaskWorkflowSelection
from workflows.repository import among
from workflows.selection import SelectionCache

HEAD = 6
FINISHED_HEAD = 4
BAND_STAYS = timedelta(days=1)
MAX_COUNTED = 1_000  # finished tasks in a column; there can be millions


@dataclass(frozen=True)
class Lane:
    column: ColumnSpec
    count: int
    matching: int  # of those, how many the filter lets through
    limit: int | None
    cards: list[Card]
    href: str

    @property
    def uncounted(self) -> bool:
        return self.column.terminal and self.count >= MAX_COUNTED

    @property
    def rest(self) -> int:
        return self.matching - len(self.cards)


def board(request: HttpRequest, pk: int) -> HttpResponse:
    wanted = Filter(*(request.GET.get(name, "").strip() for name in ("label", "q", "parent")))
    here = url("workflows_project_board", pk, **wanted.query())
    with consistent_reads():
        project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
        context = _contents(project, wanted, seen_tasks(request))
    context |= {"project": project, "here": here, "filter": wanted}
    if "refresh" in request.GET:
        return refreshed(request, ["scheduling/bands.html"], context)
    labels = recent_labels(project.tasks.all())
    return page(request, "scheduling/board.html", "Board", tab="board", labels=labels, **context)


def _contents(project: Project, wanted: Filter, access: ProjectAccess) -> dict[str, Any]:
    explanation = Explanation(project.pk, access)
    cache = explanation.selections
    config = cache.config(project.pk)
    unfinished = project.tasks.filter(column__in=open_column_ids(cache.workflows()))
    standing = count_by_column(unfinished)
    workflows = _bands(project, cache, {*standing, *_lately_finished_in(project, cache)})
    columns = [column for workflow in workflows for column in workflow.columns]
    finished = latest_finished(project, [c for c in columns if c.terminal], MAX_COUNTED)
    counts = standing | count_by_column(finished)
    matching = counts
    if wanted:
        matching = count_by_column(wanted.apply(unfinished))
        matching |= count_by_column(wanted.apply(finished))
    shown = _heads(project, [column for column in columns if column.id in matching], wanted)
    cards = defaultdict(list)
    for card in make_cards(shown, explanation):
        cards[card.column.id].append(card)

    def lane(column: ColumnSpec) -> Lane:
        query = {"project": project.key, "column": column.id} | wanted.query()
        limit = None
        if column.active:
            limit = config.column_limits.get(column.id, column.limit)
        count, matches = counts.get(column.id, 0), matching.get(column.id, 0)
        href = url("workflows_task_changelist", **query)
        return Lane(column, count, matches, limit, cards[column.id], href)

    slots = [c.id for workflow in workflows for c in workflow.columns if workflow.takes_slot(c)]
    state = SchedulerState.objects.filter(project=project).first()
    return {
        "bands": [(w, list(map(lane, w.columns))) for w in workflows],
        "config": config,
        "working": sum(standing.get(column_id, 0) for column_id in slots),
        "open": sum(standing.values()),
        "scheduler_state": state,
        "warnings": _standing_warnings(state.warnings if state else []),
    }


def _standing_warnings(warnings: list[TaskWarning]) -> list[TaskWarning]:
    """Those of the last full tick, but for tasks that have been deleted or finished since."""
    tasks = Task.objects.filter(pk__in=among([each.task_id for each in warnings]), finished=False)
    standing = set(tasks.values_list("pk", flat=True))
    return [warning for warning in warnings if warning.task_id in standing]


def _lately_finished_in(project: Project, cache: SelectionCache) -> list[int]:
    """Those columns keep their band, so that its last card does not vanish as it finishes."""
    terminal = [c.id for w in cache.workflows().values() for c in w.columns if c.terminal]
    latest = project.tasks.filter(column=OuterRef("pk")).order_by("-entered_at")
    columns = Column.objects.filter(id__in=terminal).alias(last=latest.values("entered_at")[:1])
    return list(columns.filter(last__gt=timezone.now() - BAND_STAYS).values_list("id", flat=True))


def _bands(project: Project, cache: SelectionCache, occupied: set[int]) -> list[WorkflowSpec]:
    """The default workflow, then each that has an occupied column, or that a task is to follow."""
    default = cache.config(project.pk).default_workflow_id
    selections = TaskWorkflowSelection.objects.filter(project=project, finished=False)
    wanted = {default, *selections.order_by().values_list("workflow", flat=True).distinct()}
    shown = [
        workflow
        for workflow in cache.workflows().values()
        if workflow.id in wanted or any(column.id in occupied for column in workflow.columns)
    ]
    return sorted(shown, key=lambda workflow: (workflow.id != default, workflow.name))


def _heads(project: Project, columns: list[ColumnSpec], wanted: Filter) -> list[Task]:
    """The first in release order of each open column, and the last to finish in the others."""
    queues = wanted.apply(project.tasks.order_by(*Task.RELEASE_ORDER))
    unfinished = first_in_each(queues, [c for c in columns if not c.terminal], HEAD)
    terminal = [column for column in columns if column.terminal]
    arrivals: QuerySet[Task] = project.tasks.all()
    if wanted:
        arrivals = wanted.apply(latest_finished(project, terminal, MAX_COUNTED))
    finished = first_in_each(arrivals.order_by("-entered_at"), terminal, FINISHED_HEAD)
    return [
        *unfinished.defer("description").order_by(*Task.RELEASE_ORDER),
        *finished.defer("description", "files").order_by("-entered_at", "-id"),
    ]
