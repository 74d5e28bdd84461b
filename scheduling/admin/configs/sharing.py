"""Giving many projects the same value of one setting: choose, preview, confirm."""

from collections import defaultdict
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict

from scheduling.admin.common import previews
from scheduling.admin.common.base import refuse
from scheduling.admin.common.fields import CountField, TextField
from scheduling.admin.common.pages import actor, carried_ids, carry, counted, page, require, url
from scheduling.admin.configs.form import ConfigForm
from scheduling.admin.configs.page import PERMISSION, announce
from scheduling.edits.config_edits import ConfigPreview, configure_all, preview_configs
from scheduling.edits.configs import ConfigEdit
from scheduling.edits.differences import Difference
from workflows.exceptions import NotFound, Refused, Stale
from workflows.models import Column, ProjectConfig, Step
from workflows.titles import titles

SETTINGS = {
    "default_workflow": "Default workflow",
    "max_concurrent": "Max concurrent",
    "max_send_backs": "Max send-backs",
    "repository": "Repository",
}


class SharingForm(forms.Form):
    """A setting, and a field for each kind of value. Only that of the chosen setting counts."""

    setting = forms.ChoiceField()
    default_workflow = ConfigForm.base_fields["default_workflow"]
    max_concurrent = ConfigForm.base_fields["max_concurrent"]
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

    def edit(self) -> ConfigEdit:
        kind, _, pk = self.cleaned_data["setting"].partition("-")
        value = self.cleaned_data[kind]
        if kind == "limit":
            return ConfigEdit(column_limits={int(pk): value})
        if kind == "prompt":
            return ConfigEdit(prompts={int(pk): value})
        if kind == "default_workflow":
            return ConfigEdit(default_workflow=value.key)
        return ConfigEdit(**{kind: value})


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
    require(request, PERMISSION)
    configs = ProjectConfig.objects.filter(pk__in=ids).order_by("project__key")
    keys = list(configs.values_list("project__key", flat=True))
    if not keys:
        raise NotFound("those projects have been deleted")
    form = SharingForm(data)
    back = url("workflows_projectconfig_changelist")
    shown = {}
    if form.is_valid():
        edit = form.edit()
        try:
            if "confirm" in request.POST and _made(request, form, ids, edit):
                return HttpResponseRedirect(back)
            shown = _shown(request, preview_configs(ids, edit))
        except Refused as error:
            refuse(form, error)
    return page(
        request,
        "scheduling/share.html",
        f"Share a setting among {counted(len(keys), 'project')}",
        opts=ProjectConfig._meta,
        form=form,
        ids=carry(ids),
        keys=keys,
        back=back,
        **shown,
    )


def _made(request: HttpRequest, form: SharingForm, ids: list[int], edit: ConfigEdit) -> bool:
    """Make the edit, unless its preview is out of date."""
    seen = request.POST.get("confirm", "")
    try:
        changes = configure_all(ids, edit, actor=actor(request), confirmed=seen)
    except Stale as error:
        refuse(form, error)
        return False
    announce(request, f"Changed the config of {counted(len(changes), 'project')}.", changes)
    return True


def _shown(request: HttpRequest, preview: ConfigPreview) -> dict[str, Any]:
    """Projects that change alike are listed together."""
    alike: dict[tuple[Difference, ...], list[str]] = defaultdict(list)
    for project, differences in preview.differences.items():
        alike[tuple(differences)].append(project.key)
    return {"alike": list(alike.items()), "preview": previews.context(request, preview.tasks)}
