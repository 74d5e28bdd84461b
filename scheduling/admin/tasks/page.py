"""All that a task's page tells, around its form."""

from typing import Any

from django.db.models import Max, Sum
from django.http import Http404, HttpRequest, HttpResponse

from scheduling.admin.board.cards import make_cards
from scheduling.admin.common.access import permitted, seen_tasks
from scheduling.admin.common.pages import refreshed
from scheduling.admin.selections.choice import who_chose
from scheduling.admin.tasks import history, relations
from scheduling.admin.tasks.deciding import as_approver
from scheduling.admin.tasks.diff_size import annotate_diff_size
from scheduling.admin.workflows.picture import parked_columns
from scheduling.agents import work
from scheduling.models import Branch
from scheduling.readers.explain import Explanation
from scheduling.readers.obligations import approval_in_words, obligations_of, requirements_in_words
from scheduling.teams import ProjectAccess
from workflows.exceptions import Refused
from workflows.locks import consistent_reads
from workflows.models import PromptOverride, Task
from workflows.selection import SelectionCache, resolve_steps, resolve_workflow

# These change by the second. The rest is costly to draw, and changes only with the history.
_QUICK_PARTS = ["task_standing", "task_actions", "task_log", "task_aside", "task_children"]
_COSTLY_PARTS = [
    "task_title",
    "task_reports",
    "task_work",
    "task_description",
    "task_prompts",
    "task_history",
]


def describe(task_id: int, access: ProjectAccess, stamp: str | None = None) -> dict[str, Any]:
    """With the `stamp` that the task still has, the costly parts are left out."""
    with consistent_reads():
        task = Task.objects.select_related("project").filter(pk=task_id).first()
        if task is None:
            return {}
        explanation = Explanation(task.project_id, access)
        try:
            context = (
                _standing(task, explanation) | relations.describe(task, access) | _progress(task)
            )
            if context["stamp"] != stamp:
                context |= _prompts(task, explanation.selections) | _code(task)
                context |= history.describe(task, explanation.selections.workflows())
        except Refused as error:
            return {"trouble": str(error)}
    return context


def refresh(request: HttpRequest, task_id: int) -> HttpResponse:
    is_approver = bool(as_approver(request, task_id))
    if not is_approver:
        permitted(request, Task, [task_id], "workflows.view_task")
    context = describe(task_id, seen_tasks(request), request.GET["refresh"]) | {
        "is_approver": is_approver
    }
    if "card" not in context:
        raise Http404
    parts = list(_QUICK_PARTS)
    if context["stamp"] != request.GET["refresh"]:
        parts += _COSTLY_PARTS
    templates = [f"scheduling/{part}.html" for part in parts]
    return refreshed(request, templates, context | {"here": request.path})


def _standing(task: Task, explanation: Explanation) -> dict[str, Any]:
    [card] = make_cards([task], explanation)
    resolution = resolve_workflow(task, explanation.selections)
    context = {
        "task": task,
        "project": task.project,
        "card": card,
        "resolution": resolution,
        "choice": who_chose(task, explanation.selections),
        "needs": obligations_of(task, explanation.selections).needs.splitlines(),
        "requirements": requirements_in_words(task, explanation.selections),
        "approval": approval_in_words(task, explanation.selections, card.waiting),
        "parked": parked_columns(resolution.workflow),
    }
    if task.pr_url.lower().startswith(("http://", "https://")):
        context["pr_href"] = task.pr_url
    return context


def _prompts(task: Task, selections: SelectionCache) -> dict[str, Any]:
    resolution = resolve_workflow(task, selections)
    if not isinstance(resolution.step_ids, list | None):
        return {"steps": []}
    overrides = PromptOverride.objects.filter(
        config=task.project_id, step__workflow=resolution.workflow.id
    )
    overridden = {key for key, text in overrides.values_list("step__key", "text") if text.strip()}
    names = {column.key: column.name for column in resolution.workflow.columns}
    steps = resolve_steps(task, selections)
    return {"steps": [(step, names[step.column], step.key in overridden) for step in steps]}


def _progress(task: Task) -> dict[str, Any]:
    totals = task.events.aggregate(last=Max("id"), cost=Sum("cost"))
    return {
        "stamp": f"{task.version}-{totals['last']}",
        "cost": totals["cost"],
        "attempt": work.last_attempt(task),
    }


def _code(task: Task) -> dict[str, Any]:
    annotate_diff_size([task])
    return {"branch": Branch.objects.filter(task=task).defer("diff", "looks").first()}
