from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from scheduling.admin import forecast, task_files, ticks
from scheduling.admin.board import page as board
from scheduling.admin.common.access import may
from scheduling.admin.common.base import View
from scheduling.admin.common.choices import WorkflowChoiceField
from scheduling.admin.common.deleting import DeletingAdmin
from scheduling.admin.common.fields import CountField, one_line
from scheduling.admin.common.lists import CheckedList
from scheduling.admin.common.pages import actor, chosen_ids, link, url
from scheduling.admin.configs import bulk
from scheduling.admin.flow import page as flow
from scheduling.edits import commit
from scheduling.edits.configs import Configure, delete_project
from scheduling.edits.workflows import starters
from scheduling.teams import visible_to
from scheduling.texts import counted
from workflows.locks import locked_projects
from workflows.models import Project, Task, Workflow


class ProjectForm(forms.ModelForm[Project]):
    default_workflow = WorkflowChoiceField(
        required=False,
        initial=lambda: Workflow.objects.filter(key=starters.DEFAULT.key).first(),
        help_text="A task follows this workflow unless a rule or a person chooses another.",
    )
    max_concurrent = CountField(
        required=False,
        initial=2,
        help_text="How many tasks may be in work at once.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["name"] = one_line(self.initial.get("name", ""))


class BoardList(CheckedList):
    """A project's row leads to its board, for those who may see one."""

    def get_results(self, request: HttpRequest) -> None:
        self.sees_boards = may(request, "workflows.view_task")
        super().get_results(request)
        renamed = visible_to(request.user, "workflows.change_project")
        for project in self.result_list:
            project.may_rename = renamed.covers(project)

    def url_for_result(self, result: Model) -> str:
        if self.sees_boards:
            return url("workflows_project_board", result.pk)
        return super().url_for_result(result)


class ProjectAdmin(DeletingAdmin[Project]):
    form = ProjectForm
    list_display = [
        "key",
        "name",
        "workflow",
        "slots",
        "state",
        "links",
    ]
    list_filter = ["config__paused"]
    list_select_related = ["config__default_workflow"]
    search_fields = ["key", "name"]
    ordering = ["key"]
    actions = ["pause", "resume", "delete_selected"]
    change_form_template = "scheduling/project_form.html"

    def pages(self) -> dict[str, View]:
        return super().pages() | {
            "<int:pk>/board/": board.board,
            "site-flow/": flow.site_flow,
            "<int:pk>/flow/": flow.project_flow,
            "<int:pk>/forecast/": forecast.forecast,
            "<int:pk>/forecast-part/": forecast.stored_part,
            "<int:pk>/task-date/": forecast.task_date,
            "<int:pk>/import/": task_files.import_file,
            "<int:pk>/tick/": ticks.tick_now,
            "<int:pk>/dry-run/": ticks.rehearse,
            "<int:pk>/export/": task_files.export_file,
        }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Project]:
        projects = super().get_queryset(request).select_related(*self.list_select_related)
        own = visible_to(request.user, "workflows.change_task")
        if own and "field_name" in request.GET:  # a form's box suggests what the form would take
            projects = own.narrow(projects)
        return projects.defer("config__default_workflow__source")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[CheckedList]:
        return BoardList

    @admin.display(description="Default workflow")
    def workflow(self, project: Project) -> str | None:
        return project.config.default_workflow.title if hasattr(project, "config") else None

    @admin.display(description="Slots")
    def slots(self, project: Project) -> int | None:
        return project.config.max_concurrent if hasattr(project, "config") else None

    @admin.display(description="State")
    def state(self, project: Project) -> str:
        return project.config.state if hasattr(project, "config") else "no config"

    @admin.display(description="Edit")
    def links(self, project: Any) -> str:
        config = link("Config", url("workflows_projectconfig_change", project.pk))
        if not project.may_rename:
            return config
        rename = link("Rename", url("workflows_project_change", project.pk))
        return format_html("{} · {}", config, rename)

    def has_configure_permission(self, request: HttpRequest) -> bool:
        return may(request, "workflows.change_projectconfig")

    @admin.action(permissions=["configure"], description="Pause selected projects")
    def pause(self, request: HttpRequest, queryset: QuerySet[Project]) -> HttpResponse:
        return bulk.respond(request, "pause", chosen_ids(queryset))

    @admin.action(permissions=["configure"], description="Resume selected projects")
    def resume(self, request: HttpRequest, queryset: QuerySet[Project]) -> HttpResponse:
        return bulk.respond(request, "resume", chosen_ids(queryset))

    def get_fields(self, request: HttpRequest, obj: Project | None = None) -> list[Any]:
        return ["key", "name", *([] if obj else ["default_workflow", "max_concurrent"])]

    def get_readonly_fields(self, request: HttpRequest, obj: Project | None = None) -> list[str]:
        return ["key"] if obj else []

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        names = form.changed_data if change else ["name", "default_workflow", "max_concurrent"]
        values = {
            name: form.cleaned_data[name] for name in names if form.cleaned_data[name] is not None
        }
        if "default_workflow" in values:
            values["default_workflow"] = values["default_workflow"].key
        access = self.access(request, "change" if change else "add")
        commit(Configure(obj.key, values, create=not change), actor=actor(request), within=access)
        obj.pk = Project.objects.get(key=obj.key).pk

    def response_post_save_add(self, request: HttpRequest, obj: Project) -> HttpResponseRedirect:
        if may(request, "workflows.view_task"):
            return HttpResponseRedirect(url("workflows_project_board", obj.pk))
        return super().response_post_save_add(request, obj)

    def consequences(self, rows: QuerySet[Project]) -> list[str]:
        tasks = counted(Task.objects.filter(project__in=rows).count(), "task")
        return [f"That deletes {tasks}, with their history and the config. It cannot be undone."]

    def delete_rows(self, request: HttpRequest, rows: QuerySet[Project]) -> None:
        with locked_projects(chosen_ids(rows)) as projects:
            for project in projects:
                delete_project(project)
