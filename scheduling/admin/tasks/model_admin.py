from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.timesince import timesince

from scheduling.admin.common.access import (
    may,
    require,
    seen_tasks,
)
from scheduling.admin.common.base import View
from scheduling.admin.common.bulk import locked_tasks
from scheduling.admin.common.deleting import DeletingAdmin
from scheduling.admin.common.filters import (
    FollowsFilter,
    LabelFilter,
    ParentFilter,
    ProjectFilter,
    StateFilter,
    TeamFilter,
)
from scheduling.admin.common.outcome import outcome_of
from scheduling.admin.common.pages import actor, chosen_ids, is_id, link, parse_id, url
from scheduling.admin.needs import NeedFilter
from scheduling.admin.review import page as review_page
from scheduling.admin.selections import switch as switching
from scheduling.admin.tasks import actions as task_actions
from scheduling.admin.tasks import page as task_page
from scheduling.admin.tasks import repeats
from scheduling.admin.tasks.deciding import as_approver
from scheduling.admin.tasks.form import TaskForm
from scheduling.admin.tasks.listing import BoundedPaginator, ExplainedList, lists_approvals
from scheduling.flow.units import amount
from scheduling.readers import search
from scheduling.readers.approvers import is_approver
from scheduling.tasks.saving import delete_tasks, save_tasks
from scheduling.texts import counted
from workflows.exceptions import Invalid, Stale
from workflows.models import Dependency, Project, Task

MAX_LABELS_SHOWN = 5


class TaskAdmin(DeletingAdmin[Task]):
    form = TaskForm
    autocomplete_fields = ["project"]
    list_display = ["key", "headline", "project", "stands_in", "follows", "priority", "waiting"]
    list_display_links = ["key"]
    list_select_related = []
    list_filter = [
        ProjectFilter,
        TeamFilter,
        StateFilter,
        LabelFilter,
        ParentFilter,
        NeedFilter,
        "priority",
        FollowsFilter,
    ]
    search_fields = ["key", "title", "labels", "files"]
    search_help_text = "Any part of a key, title, label or file."
    paginator = BoundedPaginator
    actions = [
        "change_workflow",
        *task_actions.list_actions(),
        "delete_selected",
    ]
    change_list_template = "scheduling/task_list.html"
    change_form_template = "scheduling/task.html"

    def pages(self) -> dict[str, View]:
        return super().pages() | {
            "<int:pk>/act/": task_actions.act,
            "bulk-act/": task_actions.act,
            "<int:pk>/review/": review_page.review,
            "<int:pk>/next-review/": review_page.next_review,
        }

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: Any = None
    ) -> Task | None:
        """A task's approvers may see it, even outside their team."""
        with suppress(Http404):
            if own := super().get_object(request, object_id, from_field):
                return own
        outside = is_id(str(object_id)) and not self.access(request, "view").is_site
        if outside and (task := as_approver(request, int(object_id))):
            return task
        return super().get_object(request, object_id, from_field)

    def has_view_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        if super().has_view_permission(request, obj):
            return True
        return obj is not None and is_approver(request.user, obj)

    def _may(self, request: HttpRequest, verb: str, row: Task | None) -> bool:
        access = self.access(request, verb)
        return bool(access) if row is None else access.covers(row)

    def lock(self, row: Task) -> None:
        Project.lock([row.project_id])

    def state_token(self, request: HttpRequest) -> str:
        return repeats.state_token(request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Task], search_term: str
    ) -> tuple[QuerySet[Task], bool]:
        try:
            return search.matching(queryset, search_term), False
        except Invalid as error:
            messages.error(request, str(error))
            return queryset.none(), False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return ExplainedList

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        if lists_approvals(request):
            return [
                "key",
                "headline",
                "project",
                "stands_in",
                "age",
                "diff_size",
                "spent",
                "waiting",
            ]
        return list(self.list_display)

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        if lists_approvals(request):
            return ["entered_at", "id"]
        return list(Task.RELEASE_ORDER) if "column" in request.GET else ["-id"]

    @admin.display(description="Title", ordering="title")
    def headline(self, task: Task) -> str:
        labels = [[label] for label in task.labels.splitlines()[:MAX_LABELS_SHOWN]]
        return format_html(
            '<a href="{}">{}</a> {}',
            url("workflows_task_change", task.pk),
            task.title,
            format_html_join(" ", '<span class="tb-tag label">{}</span>', labels),
        )

    @admin.display(description="Age", ordering="-entered_at")
    def age(self, task: Task) -> str:
        return timesince(task.entered_at, timezone.now(), depth=1)

    @admin.display(description="Diff")
    def diff_size(self, task: Task) -> str:
        if task.has_code:
            return link(f"Review {task.diff_size}", url("workflows_task_review", task.pk))
        return task.diff_size

    @admin.display(description="Cost", ordering="cost")
    def spent(self, task: Task) -> str:
        if task.cost_unknown:
            return f"{amount(task.cost)} + unknown" if task.cost else "unknown"
        return amount(task.cost)

    @admin.display(description="Column")
    def stands_in(self, task: Task) -> str:
        column = task.column.spec()
        if column.terminal and task.cancelled_at:
            return format_html('<span class="tb-tag warn">{}, cancelled</span>', column.name)
        return format_html('<span class="tb-chip kind-{}">{}</span>', column.kind, column.name)

    @admin.display(description="Workflow")
    def follows(self, task: Task) -> str:
        if hasattr(task, "selection"):
            return task.selection.workflow.title
        if not hasattr(task.project, "config"):
            return ""
        default = task.project.config.default_workflow.title
        return format_html('<span class="tb-quiet">{}, the default</span>', default)

    @admin.display(description="Why it waits")
    def waiting(self, task: Any) -> str:
        return ". ".join(wait["text"] for wait in task.waits)

    def has_select_permission(self, request: HttpRequest) -> bool:
        return may(request, switching.PERMISSION)

    @admin.action(permissions=["select"], description="Change the workflow of selected tasks")
    def change_workflow(self, request: HttpRequest, queryset: QuerySet[Task]) -> HttpResponse:
        return switching.begin(request, chosen_ids(queryset))

    def get_fields(self, request: HttpRequest, obj: Task | None = None) -> list[Any]:
        if obj and not self.has_change_permission(request, obj):
            return ["title", "priority", "files"]
        fields: list[Any] = ["title", "description", "priority", "labels", "workflow"]
        fields += ["needs", "depends_on", ("parent_key", "epic"), "files", "pr_url"]
        if obj and obj.unplaced_links:
            fields.insert(fields.index("depends_on") + 1, "unplaced_links")
        if not self.has_select_permission(request):
            fields.remove("workflow")
        if obj:
            return [*fields, ("paused", "planning", "awaiting_approval")]
        return ["project", "key", *fields, "paused"]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class for each request
        form.access = seen_tasks(request)
        return form

    def save_model(self, request: HttpRequest, obj: Task, form: Any, change: bool) -> None:
        edit = form.edit(new=not change)
        if edit.workflow is not None and not require(request, switching.PERMISSION).covers(obj):
            raise PermissionDenied
        saved = save_tasks(
            obj.project, [edit], actor=actor(request), create=not change, access=seen_tasks(request)
        )
        if not change:
            [obj.key] = saved.created
            obj.pk = obj.project.tasks.get(key=obj.key).pk

    def response_post_save_add(self, request: HttpRequest, obj: Task) -> HttpResponseRedirect:
        return self.response_post_save_change(request, obj)

    def response_post_save_change(self, request: HttpRequest, obj: Task) -> HttpResponseRedirect:
        """Back to the filtered list that the operator came from, or else to the task's board."""
        if self.get_preserved_filters(request) or not self.has_view_permission(request):
            return super().response_post_save_change(request, obj)
        return HttpResponseRedirect(url("workflows_project_board", obj.project_id))

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method == "GET" and "refresh" in request.GET:
            return task_page.refresh(request, parse_id(object_id))
        return super().change_view(request, object_id, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        task = context["original"]
        if task:
            context["caught_up"] = isinstance(outcome_of(request).refusal, Stale)
            context |= task_page.describe(task.pk, seen_tasks(request))
            context["is_approver"] = is_approver(request.user, task)
            context |= {"title": str(task), "subtitle": None, "here": request.path}
        return super().render_change_form(request, context, *args, **kwargs)

    def after_deleting(self, request: HttpRequest, rows: QuerySet[Task]) -> str:
        """From a task's own page, its board."""
        alone = rows.first() if "action" not in request.POST else None
        if alone and not self.get_preserved_filters(request) and self.has_view_permission(request):
            return url("workflows_project_board", alone.project_id)
        return super().after_deleting(request, rows)

    def consequences(self, rows: QuerySet[Task]) -> list[str]:
        links = Dependency.objects.filter(depends_on__in=rows).exclude(task__in=rows)
        freed = (
            links.filter(task__project=F("depends_on__project")).values("task").distinct().count()
        )
        freeing = [f"That frees {counted(freed, 'dependent task')}."] if freed else []
        told = ["The history goes too, and any agent at work loses its lease.", *freeing]
        if children := Task.objects.filter(parent__in=rows).exclude(pk__in=rows).count():
            told.append(f"That leaves {counted(children, 'task')} without a parent.")
        if imported := rows.exclude(tracker="").count():
            told.append(
                f"The next import brings back {counted(imported, 'task')} that came from a "
                "tracker. A cancelled task stays cancelled."
            )
        return told

    def instead_of_deleting(self, request: HttpRequest, rows: QuerySet[Task]) -> str:
        lasting = rows.filter(finished=False).exclude(tracker="").exists()
        return (
            "scheduling/cancel_instead.html"
            if lasting and self.has_change_permission(request)
            else ""
        )

    def delete_rows(self, request: HttpRequest, rows: QuerySet[Task]) -> None:
        with locked_tasks(chosen_ids(rows)) as chosen:
            for project, keys in chosen.items():
                delete_tasks(project, keys, actor=actor(request))
