"""A project's config as one form: its settings, and its overrides beside the originals."""

import re
from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.db.models import Q
from django.http import QueryDict

from scheduling.admin.common.choices import WorkflowChoiceField
from scheduling.admin.common.fields import AmountField, CountField, TextField, plain
from scheduling.admin.common.stale import MergingForm
from scheduling.budgets import account_named, this_month
from scheduling.edits.configs import Configure
from scheduling.edits.settings import (
    GROUPS,
    LIMITS,
    MAX_GROUP_NAME,
    MAX_SEND_BACKS,
    PROMPTS,
    RESERVED,
    OverrideKey,
)
from scheduling.flow.units import amount
from scheduling.texts import COST_UNIT
from scheduling.tick.snapshot import open_column_ids
from workflows import limits
from workflows.models import Column, ProjectConfig, Step, Task, TaskWorkflowSelection, Workflow
from workflows.selection import SelectionCache

_OVERRIDE = re.compile(r"(limit|prompt)-([0-9]+)")


def _groups() -> list[tuple[str, str]]:
    names = Group.objects.order_by("name").values_list("name", flat=True)
    return [("", "None"), *((name, name) for name in names)]


class GroupField(forms.ChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(choices=_groups, required=False, **kwargs)


class NewGroupField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        widget = forms.TextInput({"placeholder": "its name"})
        super().__init__(max_length=MAX_GROUP_NAME, required=False, widget=widget, **kwargs)


class ConfigFields(forms.Form):
    default_workflow = WorkflowChoiceField(
        empty_label=None,
        help_text="A task follows this workflow unless a rule or a person chooses another.",
    )
    max_concurrent = CountField(help_text="How many tasks may be in work at once.")
    max_in_review = CountField(
        required=False,
        placeholder="No limit",
        help_text="No new task starts while this many tasks are in review.",
    )
    urgent_slots = CountField(
        required=False,
        min_value=0,
        help_text="How many urgent tasks may be in work beyond max concurrent.",
    )
    paused = forms.BooleanField(
        required=False, help_text="While paused, no task starts or moves on."
    )
    max_send_backs = CountField(
        label="Max send-backs",
        max_value=MAX_SEND_BACKS,
        help_text="A task is paused when agents have sent it back this often.",
    )
    repository = forms.CharField(
        max_length=limits.NAME,
        required=False,
        widget=forms.TextInput({"placeholder": "owner/name"}),
        help_text="A merged pull request approves its task only if it is in this repository. Leave "
        "it empty to accept any repository.",
    )
    budget = AmountField(help_text=f"The most that agents may spend in a month. {COST_UNIT}")
    max_task_cost = AmountField(help_text="A task that has cost more than this is paused.")
    team = GroupField(help_text="The group that runs this project.")
    new_team = NewGroupField(label="Or a new group as its team")
    viewers = GroupField(help_text="A group that may only view this project.")
    new_viewers = NewGroupField(label="Or a new group as its viewers")
    version = forms.IntegerField(min_value=0, max_value=2**31 - 1, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, config: ProjectConfig, also: Collection[int]
    ) -> None:
        """There are fields for the workflows that the project uses, and those in `also`."""
        initial = vars(config) | {"default_workflow": config.default_workflow_id}
        initial |= {name: str(getattr(config, name) or "") for name in GROUPS}
        super().__init__(data, initial=initial, label_suffix="")
        self.config, self.also = config, also
        self.overrides: dict[str, OverrideKey] = {}  # by field
        spent = account_named(config.project.key, this_month()).spent
        self.fields["budget"].help_text += f" Spent so far this month: {amount(spent)}."
        if data is not None:
            self.fields["max_send_backs"].required = "max_send_backs" in data
        overridden = dict(config.column_limits.values_list("column", "limit"))
        prompts = dict(config.prompt_overrides.values_list("step", "text"))
        workflows = Workflow.objects.filter(
            pk__in={*also, *_in_use(config, overridden, prompts)}
        ).defer("source")
        self.sections = [
            self._section(workflow, overridden, prompts)
            for workflow in workflows.prefetch_related("columns", "steps")
        ]
        self.sections.sort(key=lambda section: section["workflow"].pk != config.default_workflow_id)

    def _section(
        self, workflow: Workflow, overridden: dict[int, int], prompts: dict[int, str]
    ) -> dict[str, Any]:
        columns = [c for c in workflow.columns.all() if c.spec().active]
        for column in columns:
            self.overrides[f"limit-{column.pk}"] = OverrideKey(LIMITS, workflow.key, column.key)
            self.fields[f"limit-{column.pk}"] = CountField(
                required=False, initial=overridden.get(column.pk)
            )
        for step in workflow.steps.all():
            self.overrides[f"prompt-{step.pk}"] = OverrideKey(PROMPTS, workflow.key, step.key)
            self.fields[f"prompt-{step.pk}"] = TextField(
                required=False, initial=prompts.get(step.pk), placeholder="No override"
            )
        return {
            "workflow": workflow,
            "title": workflow.title,
            "limits": [(column.spec(), self[f"limit-{column.pk}"]) for column in columns],
            "prompts": [(step, self[f"prompt-{step.pk}"]) for step in workflow.steps.all()],
        }


class ConfigForm(MergingForm, ConfigFields):
    reports_clashes = False  # the page tells of every save that its author has missed

    def edit(self) -> Configure:
        unsent = {"version", *(name for name in RESERVED if name not in self.data)}
        edited = [name for name in self.changed_data if name not in unsent]
        values = {self.overrides.get(name, name): self.cleaned_data[name] for name in edited}
        for role in GROUPS:
            if name := values.pop(f"new_{role}", ""):
                values[role] = name
        if "default_workflow" in values:
            values["default_workflow"] = values["default_workflow"].key
        return Configure(self.config.project.key, values, version=self.config.version)

    def saves_missed(self) -> int:
        """How often the config has been saved since this form was drawn."""
        try:
            drawn_with = self.fields["version"].clean(self["version"].data)
        except forms.ValidationError:
            return 0
        return max(0, self.config.version - int(drawn_with))

    def stranded(self) -> list[tuple[str, str]]:
        """What was typed for a column or step that has gone since: its kind, and the text."""
        found = []
        for name, typed in self.data.items():
            override = _OVERRIDE.fullmatch(name)
            edited = plain(typed) not in ("", plain(self.data.get(f"initial-{name}", "")))
            if override and name not in self.fields and edited:
                found.append((override[1], typed))
        return found


def _in_use(config: ProjectConfig, columns: Collection[int], steps: Collection[int]) -> set[int]:
    unfinished = open_column_ids(SelectionCache().workflows())
    standing = Task.objects.filter(project=config.pk, column__in=unfinished).values("column")
    selected = TaskWorkflowSelection.objects.filter(project=config.pk, finished=False)
    return {
        config.default_workflow_id,
        *selected.values_list("workflow", flat=True).distinct(),
        *Column.objects.filter(Q(pk__in=standing) | Q(pk__in=columns)).values_list(
            "workflow", flat=True
        ),
        *Step.objects.filter(pk__in=steps).values_list("workflow", flat=True),
    }
