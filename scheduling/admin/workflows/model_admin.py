from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.html import format_html, format_html_join

from scheduling.admin.common.access import require
from scheduling.admin.common.base import BaseAdmin, View
from scheduling.admin.common.pages import carried_ids, chosen_ids, link, parse_id, url
from scheduling.admin.workflows import deletion, editor, files, history
from scheduling.edits.workflows import revisions
from workflows.column_checks import check_columns
from workflows.exceptions import Invalid
from workflows.models import Workflow
from workflows.usage import usage


class WorkflowAdmin(BaseAdmin[Workflow]):
    list_display = ["name", "key", "flow", "projects", "naming_rules", "open_tasks", "revision"]
    search_fields = ["name", "key"]
    ordering = ["name", "key"]
    actions = ["delete_selected"]
    change_list_template = "scheduling/workflows/list.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workflow]:
        return super().get_queryset(request).defer("source").prefetch_related("columns")

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist = super().get_changelist_instance(request)
        ids = [workflow.pk for workflow in changelist.result_list]
        used = usage(ids, self.access(request, "view").ids)
        for workflow in changelist.result_list:
            workflow.usage = used[workflow.pk]
        return changelist

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        deleted = revisions.deleted().order_by("deleted_key").values_list("deleted_key", flat=True)
        return super().changelist_view(request, {"deleted": deleted.distinct()})

    @admin.display(description="Columns")
    def flow(self, workflow: Workflow) -> str:
        columns = [column.spec() for column in workflow.columns.all()]
        try:
            check_columns(columns)
        except Invalid as error:
            return format_html('<span class="tb-tag bad">broken</span> {}', error)
        chips = ((column.kind, column.name) for column in columns)
        return format_html_join(" ", '<span class="tb-chip kind-{}">{}</span>', chips)

    def projects(self, workflow: Any) -> str:
        return f"{workflow.usage.projects:,}"

    @admin.display(description="Rules")
    def naming_rules(self, workflow: Any) -> str:
        return f"{workflow.usage.rules:,}"

    def open_tasks(self, workflow: Any) -> str:
        return f"{workflow.usage.open_tasks:,}"

    @admin.display(description="History")
    def revision(self, workflow: Workflow) -> str:
        href = url("workflows_workflow_revisions", workflow.key)
        return link(f"Revision\N{NO-BREAK SPACE}{workflow.version}", href)

    def pages(self) -> dict[str, View]:
        return {
            "draw/": editor.draw,
            "import/": files.import_file,
            "bulk-delete/": lambda request: deletion.delete(request, carried_ids(request)),
            "<int:pk>/export/": files.export_file,
            "<int:pk>/duplicate/": editor.duplicate,
            "<str:key>/revisions/": history.listing,
            "<str:key>/compare/": history.difference,
            "<str:key>/restore/": history.restore,
        }

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if object_id is None:
            return editor.add(request)
        return editor.edit(request, parse_id(object_id))

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        require(request, editor.VIEW)
        workflow = get_object_or_404(Workflow.objects.only("key"), pk=parse_id(object_id))
        return HttpResponseRedirect(url("workflows_workflow_revisions", workflow.key))

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        return deletion.delete(request, [parse_id(object_id)])

    @admin.action(permissions=["delete"], description="Delete selected workflows")
    def delete_selected(self, request: HttpRequest, queryset: QuerySet[Workflow]) -> HttpResponse:
        return deletion.delete(request, chosen_ids(queryset))
