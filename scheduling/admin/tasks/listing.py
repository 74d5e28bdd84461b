"""The task list's rows. A page costs the same beside a million tasks as beside a hundred."""

from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest

from scheduling.admin.common.access import seen_tasks
from scheduling.admin.common.filters import ProjectFilter
from scheduling.admin.common.lists import CheckedList
from scheduling.admin.common.pages import MAX_CHOSEN
from scheduling.admin.tasks import actions
from scheduling.admin.tasks.diff_size import annotate_diff_size
from scheduling.planner.gates import Reason
from scheduling.readers.explain import Explanation
from workflows.locks import consistent_reads
from workflows.models import Task, Workflow

MAX_COUNTED = MAX_CHOSEN + 1  # enough to tell that an action cannot take them all


class BoundedPaginator(Paginator[Task]):
    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[:MAX_COUNTED].count())


class ExplainedList(CheckedList):
    """A list of one project's tasks says why each waits. For many, that would plan each one."""

    def get_results(self, request: HttpRequest) -> None:
        project = next(
            each.project for each in self.filter_specs if isinstance(each, ProjectFilter)
        )
        # A POST is an action, whose answer is another page.
        explained = request.method != "POST" and hasattr(project, "config")
        hidden = "project" if explained else "waiting"
        self.list_display = [name for name in self.list_display if name != hidden]
        with consistent_reads():
            self.drawn_after = actions.latest_event_id()
            super().get_results(request)
            if not self.result_count:
                self.result_list = self.queryset.none()  # the count has read all that there is
            self.result_list = _with_relations(self.result_list)
            if lists_approvals(request):
                annotate_diff_size(self.result_list)
            if project and explained:
                _explain(Explanation(project.pk, seen_tasks(request)), self.result_list)
        self.seen = actions.carry_versions(self.result_list)
        self.uncounted = self.result_count >= MAX_COUNTED


def lists_approvals(request: HttpRequest) -> bool:
    return request.GET.get("need") == Reason.APPROVAL


def _explain(explanation: Explanation, tasks: list[Task]) -> None:
    explanation.focus([task.pk for task in tasks if not task.column.spec().terminal])
    for task in tasks:
        task.waits = []
        if not task.column.spec().terminal:
            task.waits = explanation.waiting(task.pk, task)


def _with_relations(page: QuerySet[Task]) -> list[Task]:
    """Sorting a million ids is quick; sorting and joining their whole rows is not."""
    ids = list(page.values_list("pk", flat=True))
    workflows = Workflow.objects.only("key", "name")
    tasks = Task.objects.defer("description", "files").prefetch_related(
        "column",
        Prefetch("selection__workflow", workflows),
        Prefetch("project__config__default_workflow", workflows),
    )
    found = tasks.in_bulk(ids)
    return [found[pk] for pk in ids]
