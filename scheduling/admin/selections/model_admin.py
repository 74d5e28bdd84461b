from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.base import BaseAdmin, View
from scheduling.admin.common.filters import ProjectFilter
from scheduling.admin.common.pages import chosen_ids, url
from scheduling.admin.selections import switch as switching
from workflows.models import TaskWorkflowSelection


class SelectionAdmin(BaseAdmin[TaskWorkflowSelection]):
    """A list. A selection is made, changed and removed on the page of a switch, with a preview."""

    list_display = ["task", "project", "workflow", "optional_steps", "chosen_by"]
    list_filter = [ProjectFilter, "workflow"]
    list_select_related = ["task", "project", "workflow"]
    search_fields = ["=task__key", "task__title"]
    search_help_text = "A task that is not listed here follows its project's default workflow."
    ordering = ["-pk"]
    actions = ["change_workflow"]
    change_list_template = "scheduling/list.html"

    def pages(self) -> dict[str, View]:
        return super().pages() | {
            "switch/": switching.switch,
            "<str:pk>/hand-back/": switching.hand_back,
        }

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(
        self, request: HttpRequest, obj: TaskWorkflowSelection | None = None
    ) -> bool:
        return False

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = self.get_object(request, object_id)
        if row is None:
            raise Http404
        if self.has_change_permission(request, row):
            return HttpResponseRedirect(url(self.url_name("switch"), ids=row.pk))
        return HttpResponseRedirect(url("workflows_task_change", row.pk))

    def get_queryset(self, request: HttpRequest) -> QuerySet[TaskWorkflowSelection]:
        rows = super().get_queryset(request).select_related(*self.list_select_related)
        return rows.defer("workflow__source", "task__description")

    @admin.display(description="Optional steps")
    def optional_steps(self, selection: TaskWorkflowSelection) -> str:
        if not isinstance(selection.step_ids, list):
            return "the defaults" if selection.step_ids is None else "damaged"
        return ", ".join(map(str, selection.step_ids)) or "none"

    @admin.display(description="Chosen by")
    def chosen_by(self, selection: TaskWorkflowSelection) -> str:
        if selection.site_rule:
            return f"the site's rule “{selection.rule}”"
        if selection.rule:
            return f"the rule “{selection.rule}”"
        return "a person"

    @admin.action(permissions=["change"], description="Change the workflow of selected tasks")
    def change_workflow(
        self, request: HttpRequest, queryset: QuerySet[TaskWorkflowSelection]
    ) -> HttpResponse:
        return switching.begin(request, chosen_ids(queryset))
