"""What an agent says as its lease ends, and what that makes of its task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils import timezone

from scheduling import history, texts
from scheduling.history import Entry
from scheduling.models import Branch, Event
from scheduling.planner import planning
from scheduling.tasks.drafts import UNCHECKED_PR
from scheduling.tasks.edits import TaskEdit, clean_files, clean_pr_url
from scheduling.tasks.saving import save_tasks
from workflows import limits
from workflows.columns import ColumnSpec, Kind
from workflows.models import Project, Task


@dataclass(frozen=True)
class Code:
    """A task's branch. What is None was not reported."""

    branch: str | None = None
    commits: list[dict[str, str]] | None = None
    changed_files: list[str] | None = None
    diff: str | None = None


@dataclass(frozen=True)
class Report:
    """What `finish` is told."""

    output: str = ""
    question: str = ""
    files: list[str] | None = None
    pr_url: str | None = None
    needs_approval: bool = False
    code: Code = field(default_factory=Code)


def changes_to(task: Task, column: ColumnSpec, report: Report) -> dict[str, Any]:
    """The task's fields after this report, or raise Invalid."""
    fields: dict[str, Any] = {"failures": 0, "last_error": "", "retry_at": None}
    question = texts.fit(report.question).strip()
    if question:
        fields["question"] = question  # and the column's work is still to be done
    else:
        fields |= _finished_in(column)
    if report.needs_approval:
        fields["awaiting_approval"] = True
    if report.files is not None:
        files = clean_files([texts.storable(path) for path in report.files])
        if files != task.files:
            fields["files"] = files
    if report.pr_url is not None:
        pr_url = clean_pr_url(texts.storable(report.pr_url))
        if pr_url != task.pr_url:
            fields |= UNCHECKED_PR | {"pr_url": pr_url}
    return fields


def _finished_in(column: ColumnSpec) -> dict[str, Any]:
    if column.kind is Kind.INTAKE:
        return {**planning.ENDED, "cleared": True}
    if column.parking:
        return {**planning.ENDED}
    if "human-review" in column.trait_names:
        return {"cleared": True, "awaiting_approval": True}
    return {"cleared": not column.terminal}


def store_code(task: Task, report: Report) -> None:
    """Replace the task's branch, if the report tells of it: half of an older one would mislead."""
    code = report.code
    if code == Code():
        return
    commits = [
        {"sha": texts.one_line(each["sha"]), "subject": _subject(each["subject"])}
        for each in (code.commits or [])[: texts.MAX_COMMITS]
    ]
    paths = code.changed_files
    if paths is None:
        paths = report.files or []
    files = [texts.storable(path)[: limits.PATH] for path in paths[: limits.FILES]]
    if len(paths) > limits.FILES:
        files.append("[... and more ...]")
    Branch(
        task=task,
        name=texts.one_line(texts.storable(code.branch or ""))[: limits.PATH],
        commits=commits,
        files=files,
        diff=texts.fit_start(code.diff or ""),
        reported_at=timezone.now(),
    ).save()


def _subject(text: str) -> str:
    return texts.one_line(texts.storable(text))[: limits.TITLE]


def propose(project: Project, origin: Task, edits: Sequence[TaskEdit], *, actor: str) -> None:
    """Make the tasks that an agent suggests. Nothing is spent on one until a person approves."""
    if not edits:
        return
    waiting = [_as_proposal(edit, number) for number, edit in enumerate(edits, 1)]
    keys = save_tasks(project, waiting, actor=actor, create=True).created
    why = f"proposed by the agent that worked on {origin.key}"
    made = project.tasks.filter(key__in=keys)
    made.update(proposed_by=origin.key)
    entries = [Entry(pk, Event.Kind.EDITED, why) for pk in made.values_list("id", flat=True)]
    entries.append(Entry(origin.pk, Event.Kind.EDITED, f"its agent proposed {', '.join(keys)}"))
    history.record(entries, actor=actor)


def _as_proposal(edit: TaskEdit, number: int) -> TaskEdit:
    return replace(
        edit,
        title=edit.title and _subject(edit.title),
        description=edit.description and texts.fit(edit.description),
        awaiting_approval=True,
        where=f"proposed task {number}",
    )
