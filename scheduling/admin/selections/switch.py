"""Changing the workflow of one task or thousands: choose, preview, confirm."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict

from scheduling.admin.common.access import (
    find,
    permitted,
)
from scheduling.admin.common.bulk import keys_by_project
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import carried_ids, carry, parse_id, url
from scheduling.edits import Edit, Preview
from scheduling.edits.effects import Impact
from scheduling.edits.selections import Switch
from scheduling.tasks.versions import check_versions
from scheduling.texts import counted, task_named
from workflows.exceptions import NotFound, Stale
from workflows.models import Change, Task
from workflows.selection import SelectionCache
from workflows.titles import workflow_choices

PERMISSION = "workflows.change_taskworkflowselection"
NO_SELECTION = "What the rules choose, or the project's default"
WORTH_ASKING = (Impact.LOSES_AGENT, Impact.REDONE, Impact.FINISHES)


class SwitchForm(forms.Form):
    """The workflow, and a set of checkboxes for each workflow that has optional steps."""

    def __init__(self, data: QueryDict | None, task_ids: list[int]) -> None:
        super().__init__(data, label_suffix="")
        selections = SelectionCache()
        workflows = selections.workflows()
        self.fields["workflow"] = forms.ChoiceField(
            choices={"": NO_SELECTION} | workflow_choices(workflows.values()),
            required=False,
        )
        current = None
        if len(task_ids) == 1:
            current = selections.selection(task_ids[0])
        else:
            self.fields["keep_steps"] = forms.BooleanField(
                label="Keep each task's own optional steps, unless the boxes above are changed",
                initial=True,
                required=False,
            )
        if current and not current.rule:
            self.initial["workflow"] = workflows[current.workflow_id].key
        self.defaults = {}
        for spec in workflows.values():
            optional = [step for step in spec.steps if step.optional]
            if optional:
                self.defaults[spec.key] = [step.key for step in optional if step.default_on]
                carried = None
                if current:
                    carried = spec.steps_carried_from(
                        workflows[current.workflow_id], current.step_ids
                    )
                self.fields[f"steps-{spec.key}"] = forms.MultipleChoiceField(
                    choices={step.key: step.name or step.key for step in optional},
                    initial=[step.key for step in optional if step.is_on(carried)],
                    widget=forms.CheckboxSelectMultiple,
                    required=False,
                )

    def step_fields(self) -> dict[str, forms.BoundField]:
        return {key: self[f"steps-{key}"] for key in self.defaults}

    def choice(self) -> dict[str, Any]:
        """As `Switch` takes it. Boxes left at the defaults go on following the workflow's."""
        key = self.cleaned_data["workflow"]
        step_ids = self.cleaned_data.get(f"steps-{key}")
        if step_ids == self.defaults.get(key):
            step_ids = None
        keep_steps = self.cleaned_data.get("keep_steps", False)
        return {"workflow": key or None, "step_ids": step_ids, "keep_steps": keep_steps}


class SwitchView(EditView):
    template = "scheduling/switch.html"

    def __init__(self, request: HttpRequest, ids: list[int], data: QueryDict | None) -> None:
        super().__init__(request, PERMISSION)
        ids = permitted(request, Task, ids, PERMISSION)
        self.ids, self.chosen = ids, keys_by_project(ids)
        if not self.chosen:
            raise NotFound("those tasks have been deleted")
        self.form = SwitchForm(data, ids)
        self.keys = [key for some in self.chosen.values() for key in some]
        what = task_named(self.keys[0]) if len(self.keys) == 1 else counted(len(self.keys), "task")
        self.title = f"Change the workflow of {what}"
        self.back = url("workflows_task_changelist")
        if len(self.chosen) == 1:
            self.back = url("workflows_project_board", next(iter(self.chosen)).pk)

    def edit(self) -> Edit | None:
        return Switch(self.chosen, **self.form.choice()) if self.form.is_valid() else None

    def done(self, changes: list[Change]) -> str:
        count = sum(len(change.undo) for change in changes)
        return f"Changed the workflow of {counted(count, 'task')}."

    def context(self) -> dict[str, Any]:
        return {"opts": Task._meta, "form": self.form, "ids": carry(self.ids), "keys": self.keys}


class HandBackView(SwitchView):
    """One click, unless the page was stale, or the task would lose work or a review by it."""

    def __init__(self, request: HttpRequest, task: Task) -> None:
        super().__init__(request, [task.pk], QueryDict("workflow="))
        self.task, self.back = task, url("workflows_task_change", task.pk)
        try:
            check_versions([task], {task.key: parse_id(request.POST.get("version", ""))})
        except Stale as error:
            self.refusals.append(str(error))

    def asks(self, shown: Preview) -> bool:
        skips_review = self.task.started and shown.count(Impact.SKIPS_REVIEW)
        return bool(self.refusals or skips_review or any(map(shown.count, WORTH_ASKING)))

    def done(self, changes: list[Change]) -> str:
        return f"Handed {task_named(self.task.key)} back to the rules."


def switch(request: HttpRequest) -> HttpResponse:
    return SwitchView(request, carried_ids(request), request.POST or None).respond()


def begin(request: HttpRequest, task_ids: list[int]) -> HttpResponse:
    return SwitchView(request, task_ids, None).respond()


def hand_back(request: HttpRequest, pk: str) -> HttpResponse:
    task = find(request, Task.objects.all(), PERMISSION, pk=parse_id(pk))
    if request.method != "POST":
        return HttpResponseRedirect(url("workflows_task_change", task.pk))
    return HandBackView(request, task).respond()
