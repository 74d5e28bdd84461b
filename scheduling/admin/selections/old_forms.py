"""A selection's form that would replace what its author has not seen leads to a preview."""

from django.http import HttpRequest, HttpResponse, QueryDict

from scheduling.admin.common.access import require
from scheduling.admin.selections.switch import PERMISSION, SwitchView
from scheduling.tasks.versions import check_versions
from workflows.exceptions import Stale
from workflows.models import Task, TaskWorkflowSelection, Workflow


def preview_instead(request: HttpRequest, object_id: str | None) -> HttpResponse | None:
    """None if the form still holds, or has faults of its own to show. No `object_id`: it adds."""
    tasks = require(request, PERMISSION).narrow(Task.objects.all())
    task = tasks.filter(pk=_number(object_id or request.POST.get("task"))).first()
    workflow = Workflow.objects.filter(pk=_number(request.POST.get("workflow"))).first()
    if task is None or workflow is None:
        return None
    try:
        if object_id:
            check_versions([task], {task.key: _number(request.POST.get("version")) or task.version})
        elif TaskWorkflowSelection.objects.filter(task=task).exists():
            raise Stale(f"{task.key} has a selection already. Nothing was changed.")
    except Stale as error:
        view = SwitchView(request, [task.pk], _as_switch(request.POST, workflow))
        view.refusals.append(str(error))
        return view.respond()
    return None


def _as_switch(sent: QueryDict, workflow: Workflow) -> QueryDict:
    """The form's boxes are those of the workflow that it was drawn with."""
    steps = [step.key for step in workflow.spec().steps if step.optional and step.default_on]
    if sent.get("initial-workflow") == sent["workflow"]:
        steps = sent.getlist("steps")
    data = QueryDict(mutable=True)
    data["workflow"] = workflow.key
    data.setlist(f"steps-{workflow.key}", steps)
    return data


def _number(text: str | None) -> int:
    """0, which is no row's id and no version, for anything but a number."""
    if text and text.isdecimal() and len(text) <= 18:
        return int(text)
    return 0
