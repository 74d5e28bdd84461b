"""What agents have done on a task, and what the next one needs to know."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Max, QuerySet

from scheduling import texts
from scheduling.models import Branch, Event, Lease
from scheduling.planner.obligations import Obligations
from workflows.definition import Action, StepSpec
from workflows.models import Dependency, Task
from workflows.prepared import Prepared
from workflows.selection import SelectionCache, resolve_steps, resolve_workflow

Json = dict[str, Any]

MAX_ENTRIES = 50
MAX_DEPENDENCIES = 20
MAX_DEPENDENCY_OUTPUT = 4_000

_SAID = (Event.Kind.OUTPUT, Event.Kind.NOTE, Event.Kind.QUESTION, Event.Kind.ANSWER)
# Each key of an output or a note, and the field of Event that it comes from.
_ENTRY = {"kind": "kind", "at": "at", "by": "actor", "column": "column", "text": "text"}


def last_attempt(task: Task) -> Lease | None:
    """The lease of the running or last attempt, which has its log."""
    leases = Lease.objects.filter(task=task).select_related("token")
    return leases.order_by(F("claimed_at").desc(nulls_last=True), "-expires_at").first()


def branch_of(task: Task) -> Branch | None:
    return Branch.objects.filter(task=task).first()


def handed_out(lease: Lease, obligations: Obligations) -> list[StepSpec]:
    """The steps that its agent was given. A lease from before they were recorded has them all."""
    return [step for step in obligations.steps if lease.steps is None or step.key in lease.steps]


def describe_work(task: Task, selections: SelectionCache, lease: Lease | None = None) -> Json:
    """The steps of the task's column or lease, its latest outputs and notes, and its code."""
    steps = resolve_steps(task, selections, column_id=task.column_id)
    if lease and lease.steps is not None:
        steps = [step for step in steps if step.key in lease.steps]
    said = [_entry(row) for row in _latest_said(task=task.pk)][::-1]
    branch, base, commit, commits = next(_code(task=task.pk), ("", "", "", []))
    standing, _ = selections.locate(task.project_id, task.column_id)
    every_step = (*standing.steps, *resolve_workflow(task, selections).workflow.steps)
    return {
        "steps": [
            {"key": s.key, "name": s.name, "prompt": s.prompt, "action": s.action} for s in steps
        ],
        "outputs": [entry for entry in said if entry["kind"] == Event.Kind.OUTPUT],
        "notes": [entry for entry in said if entry["kind"] != Event.Kind.OUTPUT],
        "branch": branch,
        "base": base,
        "repository": selections.config(task.project_id).repository,
        "merges": any(step.action != Action.PROMPT for step in every_step),
        "commit": commit or None,
        "commits": commits,
        "id": task.pk,
        "github_issue": task.github_issue,
        "issue_repository": task.issue_repository,
    }


def describe_dependencies(task: Task) -> list[Json]:
    """What the task's first few dependencies reported: the last output of each of their columns."""
    links = Dependency.objects.filter(task=task, depends_on__project=task.project_id)
    rows = links.order_by("id").values_list("depends_on", "depends_on__key", "depends_on__title")
    described: dict[int, Json] = {
        pk: {"key": key, "title": title, "outputs": []}
        for pk, key, title in rows[:MAX_DEPENDENCIES]
    }
    if not described:
        return []
    unmerged = Branch.unmerged().filter(task__in=described)
    for task_id, name, commit in unmerged.values_list("task", "name", "commit"):
        described[task_id]["unmerged"] = name or commit
    outputs = Event.objects.filter(task__in=described, kind=Event.Kind.OUTPUT).exclude(text="")
    latest = outputs.order_by().values("task", "column").annotate(last=Max("id")).values("last")
    for task_id, *row in Event.objects.filter(id__in=latest).values_list("task", *_ENTRY.values()):
        entry = _entry(row)
        entry["text"] = texts.fit(entry["text"], MAX_DEPENDENCY_OUTPUT)
        described[task_id]["outputs"].append(entry)
    return list(described.values())


def _entry(row: Sequence[Any]) -> Json:
    return dict(zip(_ENTRY, row, strict=True))


@Prepared
def _latest_said(task: Any) -> QuerySet[Any, Any]:
    events = Event.objects.filter(task=task, kind__in=_SAID).exclude(text="").order_by("-id")
    return events.values_list(*_ENTRY.values())[:MAX_ENTRIES]


@Prepared
def _code(task: Any) -> QuerySet[Any, Any]:
    return Branch.objects.filter(task=task).values_list("name", "base", "commit", "commits")
