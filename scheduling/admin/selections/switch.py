"""Changing the workflow of one task or thousands: choose, preview, confirm."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import get_object_or_404

from scheduling.admin.changes.undo import offer_undo
from scheduling.admin.common import previews
from scheduling.admin.common.base import refuse
from scheduling.admin.common.bulk import Keys, keys_by_project, locked_tasks
from scheduling.admin.common.pages import (
    actor,
    carried_ids,
    carry,
    counted,
    page,
    parse_id,
    require,
    url,
)
from scheduling.edits.previewing import Fate, Preview
from scheduling.edits.selections import preview_switches
from scheduling.tasks.selections import carried_steps, plan_switch, select
from workflows.exceptions import NotFound, Refused, Stale
from workflows.lookup import find_tasks
from workflows.models import Task
from workflows.selection import SelectionCache
from workflows.titles import titles

PERMISSION = "workflows.change_taskworkflowselection"
NO_SELECTION = "What the rules choose, or the project's default"
WORTH_ASKING = (Fate.LOSES_AGENT, Fate.REDONE, Fate.FINISHES)


class SwitchForm(forms.Form):
    """The workflow, and a set of checkboxes for each workflow that has optional steps."""

    def __init__(self, data: QueryDict | None, task_ids: list[int]) -> None:
        super().__init__(data, label_suffix="")
        selections = SelectionCache()
        workflows = selections.workflows()
        names = titles(workflows.values())
        specs = sorted(workflows.values(), key=lambda spec: names[spec.id])
        self.fields["workflow"] = forms.ChoiceField(
            choices={"": NO_SELECTION} | {spec.key: names[spec.id] for spec in specs},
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
        for spec in specs:
            optional = [step for step in spec.steps if step.optional]
            if optional:
                self.defaults[spec.key] = [step.key for step in optional if step.default_on]
                carried = carried_steps(current, workflows, spec)
                self.fields[f"steps-{spec.key}"] = forms.MultipleChoiceField(
                    choices={step.key: step.name or step.key for step in optional},
                    initial=[step.key for step in optional if step.is_on(carried)],
                    widget=forms.CheckboxSelectMultiple,
                    required=False,
                )

    def step_fields(self) -> dict[str, forms.BoundField]:
        return {key: self[f"steps-{key}"] for key in self.defaults}

    def choice(self) -> dict[str, Any]:
        """As `select` takes it. Boxes left at the defaults go on following the workflow's."""
        key = self.cleaned_data["workflow"]
        step_ids = self.cleaned_data.get(f"steps-{key}")
        if step_ids == self.defaults.get(key):
            step_ids = None
        keep_steps = self.cleaned_data.get("keep_steps", False)
        return {"workflow": key or None, "step_ids": step_ids, "keep_steps": keep_steps}


def switch(request: HttpRequest) -> HttpResponse:
    return propose(request, carried_ids(request), request.POST or None)


def begin(request: HttpRequest, task_ids: list[int]) -> HttpResponse:
    return propose(request, task_ids, None)


def hand_back(request: HttpRequest, pk: str) -> HttpResponse:
    """One click, unless the page was stale, or the task would lose work or a review by it."""
    require(request, PERMISSION)
    task = get_object_or_404(Task.objects.select_related("project"), pk=parse_id(pk))
    back = HttpResponseRedirect(url("workflows_task_change", task.pk))
    if request.method != "POST":
        return back
    preview = _preview({task.project: [task.key]}, {"workflow": None})
    skips_review = task.started and preview.count(Fate.SKIPS_REVIEW)
    if skips_review or any(map(preview.count, WORTH_ASKING)):
        return propose(request, [task.pk], QueryDict("workflow="))
    versions = {task.key: parse_id(request.POST.get("version", ""))}
    try:
        change = select(task.project, [task.key], None, actor=actor(request), versions=versions)
    except Stale as error:
        return propose(request, [task.pk], QueryDict("workflow="), error)
    if change:
        offer_undo(request, f"Handed back to the rules: {change.summary}.", [change])
    else:
        messages.info(request, "No person's selection was left to remove.")
    return back


def propose(
    request: HttpRequest, ids: list[int], data: QueryDict | None, refusal: Refused | None = None
) -> HttpResponse:
    """The form, and with `data`, its preview. Confirming counts only for the preview seen."""
    require(request, PERMISSION)
    chosen = keys_by_project(ids)
    if not chosen:
        raise NotFound("those tasks have been deleted")
    form = SwitchForm(data, ids)
    shown = None
    if data is not None and form.is_valid():
        choice = form.choice()
        try:
            if "confirm" in data:
                return _apply(request, ids, choice, data["confirm"])
        except Refused as error:
            refusal = error
        try:
            shown = previews.context(request, _preview(chosen, choice))
        except Refused as error:
            refusal = error
    if refusal:
        refuse(form, refusal)
    keys = [key for some in chosen.values() for key in some]
    what = keys[0] if len(keys) == 1 else counted(len(keys), "task")
    return page(
        request,
        "scheduling/switch.html",
        f"Change the workflow of {what}",
        opts=Task._meta,
        form=form,
        ids=carry(ids),
        keys=keys,
        back=_afterwards(chosen),
        preview=shown,
    )


def _preview(chosen: Keys, choice: dict[str, Any]) -> Preview:
    return preview_switches(
        {p: plan_switch(p, find_tasks(p, keys), **choice) for p, keys in chosen.items()}
    )


def _apply(request: HttpRequest, ids: list[int], choice: dict[str, Any], seen: Any) -> HttpResponse:
    with locked_tasks(ids) as chosen:
        preview = _preview(chosen, choice)
        if preview:
            preview.confirm(seen)
        made = [select(p, keys, actor=actor(request), **choice) for p, keys in chosen.items()]
    changes = [change for change in made if change]
    if changes:
        count = sum(len(change.undo or ()) for change in changes)
        offer_undo(request, f"Changed the workflow of {counted(count, 'task')}.", changes)
    else:
        messages.info(request, "That was already the selection, so nothing was changed.")
    return HttpResponseRedirect(_afterwards(chosen))


def _afterwards(chosen: Keys) -> str:
    if len(chosen) == 1:
        return url("workflows_project_board", next(iter(chosen)).pk)
    return url("workflows_task_changelist")
