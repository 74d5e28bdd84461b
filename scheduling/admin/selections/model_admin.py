import hashlib
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from scheduling.admin.common.access import may
from scheduling.admin.common.base import View
from scheduling.admin.common.bulk import locked_tasks
from scheduling.admin.common.deleting import DeletingAdmin
from scheduling.admin.common.edit_view import offer_undo
from scheduling.admin.common.filters import ProjectFilter
from scheduling.admin.common.pages import actor, chosen_ids
from scheduling.admin.selections import old_forms
from scheduling.admin.selections import switch as switching
from scheduling.edits import commit
from scheduling.edits.selections import Switch
from workflows.definition import StepSpec
from workflows.exceptions import Conflict, Stale
from workflows.models import Project, TaskWorkflowSelection


class SelectionForm(forms.ModelForm[TaskWorkflowSelection]):
    steps = forms.MultipleChoiceField(
        label="Optional steps",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A change of workflow puts these back to that workflow's defaults.",
    )
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)  # the task's

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored_workflow_id = self.instance.workflow_id
        if self.instance.pk:
            self.initial["version"] = self.instance.task.version
            optional = _optional_steps(self.instance)
            steps: Any = self.fields["steps"]
            steps.choices = {step.key: step.name or step.key for step in optional}
            chosen = self.instance.step_ids if isinstance(self.instance.step_ids, list) else None
            self.initial["steps"] = [step.key for step in optional if step.is_on(chosen)]

    def clean_task(self) -> Any:
        task = self.cleaned_data["task"]
        if self.instance.pk not in (None, task.pk):
            message = "A selection stays with its task. Add one for the other task."
            raise forms.ValidationError(message, code="other-task")
        return task


def _optional_steps(selection: TaskWorkflowSelection) -> list[StepSpec]:
    return [step for step in selection.workflow.spec().steps if step.optional]


class SeenField(forms.CharField):
    """Stands for what a page shows, and so is drawn afresh when the page is."""

    widget = forms.HiddenInput

    def bound_data(self, data: Any, initial: Any) -> Any:
        return initial


def _digest(rows: QuerySet[TaskWorkflowSelection]) -> str:
    values = rows.order_by("pk").values_list("pk", "workflow", "step_ids", "rule")
    return hashlib.sha256(ascii(list(values)).encode()).hexdigest()


class SelectionAdmin(DeletingAdmin[TaskWorkflowSelection]):
    form = SelectionForm
    raw_id_fields = ["task"]
    list_display = ["task", "project", "workflow", "optional_steps", "chosen_by"]
    list_filter = [ProjectFilter, "workflow"]
    list_select_related = ["task", "project", "workflow"]
    search_fields = ["=task__key", "task__title"]
    search_help_text = "A task that is not listed here follows its project's default workflow."
    ordering = ["-pk"]
    actions = ["change_workflow", "delete_selected"]
    change_list_template = "scheduling/list.html"

    def pages(self) -> dict[str, View]:
        return super().pages() | {
            "switch/": switching.switch,
            "<str:pk>/hand-back/": switching.hand_back,
        }

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method == "POST" and self.has_change_permission(request):
            preview = old_forms.preview_instead(request, object_id)
            if preview:
                return preview
        return super().changeform_view(request, object_id, *args, **kwargs)

    def lock(self, row: TaskWorkflowSelection) -> None:
        Project.lock([row.project_id])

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

    def get_fields(
        self, request: HttpRequest, obj: TaskWorkflowSelection | None = None
    ) -> list[Any]:
        if obj and not self.has_change_permission(request, obj):
            return ["task", "workflow", "optional_steps"]
        if obj and _optional_steps(obj):
            return ["task", "workflow", "steps", "version"]
        return ["task", "workflow", "version"]

    def save_model(
        self, request: HttpRequest, obj: TaskWorkflowSelection, form: Any, change: bool
    ) -> None:
        """`obj` has the form's values, and is never saved itself."""
        same_workflow = obj.workflow_id == form.stored_workflow_id
        if (not same_workflow and "workflow" in form.changed_data) or not change:
            step_ids = None
        elif same_workflow and "steps" in form.changed_data:
            step_ids = form.cleaned_data["steps"]
        else:
            return
        task = obj.task
        versions = {task.key: form.cleaned_data["version"] or task.version}
        switch = Switch({task.project: [task.key]}, obj.workflow.key, step_ids, versions=versions)
        access = self.access(request, "change" if change else "add")
        made = commit(switch, actor=actor(request), within=access)
        if made and may(request, switching.PERMISSION):
            offer_undo(request, "The next tick acts on it.", made)

    def consequences(self, rows: QuerySet[TaskWorkflowSelection]) -> list[str]:
        return ["The tasks stay, and follow what the rules choose, or their project's default."]

    def deletion_questions(self, rows: QuerySet[TaskWorkflowSelection]) -> dict[str, forms.Field]:
        return {"seen": SeenField(label="", required=False, initial=_digest(rows))}

    def delete_rows(
        self, request: HttpRequest, rows: QuerySet[TaskWorkflowSelection], **answers: Any
    ) -> None:
        with locked_tasks(chosen_ids(rows)) as chosen:
            if answers["seen"] not in ("", _digest(rows)):
                raise Stale("somebody has changed these since you saw them; look again")
            by_rule = rows.exclude(rule="").first()
            if by_rule:
                raise Conflict(
                    f'the rule "{by_rule.rule}" chose the workflow of {by_rule.task.key}; '
                    "change that rule, or choose another workflow for the task"
                )
            commit(
                Switch(chosen, None), actor=actor(request), within=self.access(request, "delete")
            )
