"""Giving many projects the same value of one setting: choose, preview, confirm."""

from collections import defaultdict
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict

from scheduling.admin.common.access import permitted
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.fields import CountField, TextField
from scheduling.admin.common.pages import carried_ids, carry, url
from scheduling.admin.configs.form import ConfigForm
from scheduling.admin.configs.page import PERMISSION
from scheduling.edits import Batch, Edit
from scheduling.edits.configs import Configure
from scheduling.edits.settings import LIMITS, PROMPTS, OverrideKey, Values
from scheduling.texts import counted
from workflows.exceptions import NotFound
from workflows.models import Change, Column, Project, ProjectConfig, Step
from workflows.titles import titles

SETTINGS = {
    "default_workflow": "Default workflow",
    "max_concurrent": "Max concurrent",
    "max_in_review": "Max in review",
    "urgent_slots": "Urgent slots",
    "max_send_backs": "Max send-backs",
    "repository": "Repository",
}


class SharingForm(forms.Form):
    """A setting, and a field for each kind of value. Only that of the chosen setting counts."""

    setting = forms.ChoiceField()
    default_workflow = ConfigForm.base_fields["default_workflow"]
    max_concurrent = ConfigForm.base_fields["max_concurrent"]
    max_in_review = ConfigForm.base_fields["max_in_review"]
    urgent_slots = ConfigForm.base_fields["urgent_slots"]
    max_send_backs = ConfigForm.base_fields["max_send_backs"]
    repository = ConfigForm.base_fields["repository"]
    limit = CountField(required=False, help_text="Empty: the workflow's own limit.")
    prompt = TextField(rows=8, required=False, help_text="Empty: the workflow's own prompt.")

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        setting: Any = self.fields["setting"]
        setting.choices = [*SETTINGS.items(), *_overrides()]

    def clean(self) -> None:
        kind = self.cleaned_data.get("setting", "").partition("-")[0]
        for name in self.fields.keys() - {"setting", kind}:
            self.errors.pop(name, None)

    def values(self) -> Values:
        kind, _, pk = self.cleaned_data["setting"].partition("-")
        value = self.cleaned_data[kind]
        if kind == "default_workflow":
            return {kind: value.key}
        if not pk:
            return {kind: value}
        parts = Column.objects if kind == "limit" else Step.objects
        keys = parts.filter(pk=pk).values_list("workflow__key", "key")
        return {OverrideKey(LIMITS if kind == "limit" else PROMPTS, *key): value for key in keys}


def _overrides() -> list[tuple[str, dict[str, str]]]:
    """Under each workflow's title, the limits and prompts that a project can override."""
    names = titles()
    choices: dict[int, dict[str, str]] = defaultdict(dict)
    for column in Column.objects.all():
        if column.spec().active:
            choices[column.workflow_id][f"limit-{column.pk}"] = f"Limit of {column.name}"
    for step in Step.objects.defer("prompt"):
        choices[step.workflow_id][f"prompt-{step.pk}"] = f"Prompt of {step}"
    return [(title, choices[pk]) for pk, title in names.items() if pk in choices]


def share(request: HttpRequest) -> HttpResponse:
    return propose(request, carried_ids(request), request.POST or None)


def propose(request: HttpRequest, ids: list[int], data: QueryDict | None) -> HttpResponse:
    return SharingView(request, permitted(request, Project, ids, PERMISSION), data).respond()


class SharingView(EditView):
    template = "scheduling/share.html"

    def __init__(self, request: HttpRequest, ids: list[int], data: QueryDict | None) -> None:
        super().__init__(request, PERMISSION)
        configs = ProjectConfig.objects.filter(pk__in=ids).order_by("project__key")
        self.ids, self.keys = ids, list(configs.values_list("project__key", flat=True))
        if not self.keys:
            raise NotFound("those projects have been deleted")
        self.form = SharingForm(data)
        self.title = f"Share a setting among {counted(len(self.keys), 'project')}"
        self.back = url("workflows_projectconfig_changelist")

    def edit(self) -> Edit | None:
        if not self.form.is_valid():
            return None
        values = self.form.values()
        return Batch([Configure(key, values) for key in self.keys])

    def done(self, changes: list[Change]) -> str:
        return f"Changed the config of {counted(len(changes), 'project')}."

    def context(self) -> dict[str, Any]:
        return {
            "opts": ProjectConfig._meta,
            "form": self.form,
            "ids": carry(self.ids),
            "keys": self.keys,
        }
