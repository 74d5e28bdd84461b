from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from scheduling.admin.common.base import BaseAdmin, View
from scheduling.admin.common.fields import CountField
from scheduling.admin.common.pages import actor, chosen_ids, parse_id
from scheduling.admin.configs import budget, bulk, sharing
from scheduling.admin.configs import page as config_page
from scheduling.edits import commit
from scheduling.edits.configs import Configure
from workflows.models import ProjectConfig
from workflows.titles import titles


class ConfigAdmin(BaseAdmin[ProjectConfig]):
    """Adding is for a project that was made with no config. A project always needs one, so
    deleting resets it."""

    fields = ["project", "default_workflow", "max_concurrent", "paused"]
    raw_id_fields = ["project"]
    list_display = ["project", "workflow", "max_concurrent", "state"]
    list_filter = ["paused", "default_workflow"]
    list_select_related = ["project", "default_workflow"]
    search_fields = ["project__key", "project__name"]
    ordering = ["project__key"]
    actions = ["share_setting", "delete_selected"]

    def pages(self) -> dict[str, View]:
        return {
            "share/": sharing.share,
            "bulk-delete/": bulk.answered,
            "site-budget/": budget.edit,
        }

    @admin.action(permissions=["delete"], description="Reset selected project configs")
    def delete_selected(self, request: HttpRequest, rows: QuerySet[ProjectConfig]) -> HttpResponse:
        return bulk.respond(request, "reset", chosen_ids(rows))

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        return bulk.respond(request, "reset", [parse_id(object_id)])

    @admin.action(permissions=["change"], description="Share a setting among selected projects")
    def share_setting(self, request: HttpRequest, rows: QuerySet[ProjectConfig]) -> HttpResponse:
        return sharing.propose(request, chosen_ids(rows), None)

    def formfield_for_dbfield(self, db_field: Any, *args: Any, **kwargs: Any) -> Any:
        if db_field.name == "max_concurrent":
            return CountField(initial=db_field.default, help_text=db_field.help_text)
        return super().formfield_for_dbfield(db_field, *args, **kwargs)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist, names = super().get_changelist_instance(request), titles()
        for config in changelist.result_list:
            config.workflow_title = names.get(config.default_workflow_id)
        return changelist

    @admin.display(description="Default workflow", ordering="default_workflow__name")
    def workflow(self, config: Any) -> str:
        return str(config.workflow_title)

    @admin.display(ordering="paused")
    def state(self, config: ProjectConfig) -> str:
        return config.state

    def get_queryset(self, request: HttpRequest) -> QuerySet[ProjectConfig]:
        rows = super().get_queryset(request).select_related(*self.list_select_related)
        return rows.defer("default_workflow__source")

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        return config_page.edit(request, parse_id(object_id))

    def save_model(self, request: HttpRequest, obj: ProjectConfig, form: Any, change: bool) -> None:
        values = {
            "default_workflow": obj.default_workflow.key,
            "max_concurrent": obj.max_concurrent,
            "paused": obj.paused,
        }
        commit(
            Configure(obj.project.key, values),
            actor=actor(request),
            within=self.access(request, "add"),
        )
