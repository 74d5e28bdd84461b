"""What an agent says as its lease ends, and what that makes of its task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from scheduling import texts
from scheduling.agents.for_review import ForReview
from scheduling.agents.work import branch_of
from scheduling.models import Branch
from scheduling.planner import transitions
from scheduling.planner.file_conditions import UNLISTED
from scheduling.planner.obligations import Obligations
from scheduling.tasks.edits import clean_files, clean_pr_url
from workflows import limits
from workflows.definition import StepSpec
from workflows.models import Task

_OUTRUN = "Its pull request was merged before its latest commit, so a person decides"


@dataclass(frozen=True)
class Code:
    """A task's branch. What is None was not reported."""

    branch: str | None = None
    commits: list[dict[str, str]] | None = None
    changed_files: list[str] | None = None
    diff: str | None = None
    commit: str | None = None
    base: str | None = None
    history_files: list[str] | None = None
    for_review: ForReview = field(default_factory=ForReview, compare=False)

    @property
    def tip(self) -> str:
        """An agent that names none has its newest commit taken for it."""
        if self.commit:
            return texts.one_line(texts.storable(self.commit))
        if self.commits:
            return texts.one_line(texts.storable(self.commits[0]["sha"]))
        return ""


@dataclass(frozen=True)
class Report:
    """What `finish` is told."""

    output: str = ""
    question: str = ""
    files: list[str] | None = None
    pr_url: str | None = None
    needs_approval: bool = False
    code: Code = field(default_factory=Code)
    wait: bool = False  # for the tasks that it proposes, which are its parts


def changes_to(
    task: Task, obligations: Obligations, done: Sequence[StepSpec], report: Report
) -> dict[str, Any]:
    """The task's fields after this report of the steps that are `done`, or raise Invalid."""
    fields = transitions.agents.succeed()
    question = texts.fit(report.question).strip()
    if question:
        fields |= transitions.agents.ask(question)
    elif not report.wait:
        fields |= transitions.agents.finish_steps(obligations, done)
    if report.needs_approval:
        fields |= transitions.approval.await_person()
    if report.files is not None:
        files = clean_files([texts.storable(path) for path in report.files])
        if files != task.files:
            fields["files"] = files
    if report.pr_url is not None:
        pr_url = clean_pr_url(texts.storable(report.pr_url))
        if pr_url != task.pr_url:
            fields |= transitions.approval.link_pull_request(pr_url)
    return fields


def store_code(
    task: Task, obligations: Obligations, code: Code, files: Sequence[str] | None = None
) -> dict[str, Any]:
    """Replace the task's branch, if the report tells of it: half of an older one would mislead.

    Returns the task's fields that this changes. An approval was of the code as it was.
    """
    if code == Code():
        return {}
    old = branch_of(task) or Branch()
    if code == Code(commit=old.commit):
        return {}
    commits = [
        {"sha": texts.one_line(each["sha"]), "subject": as_subject(each["subject"])}
        for each in (code.commits or [])[: texts.MAX_COMMITS]
    ]
    paths = code.changed_files
    if paths is None:
        paths = list(files or ())
    diff = texts.fit_start(code.diff or "", texts.MAX_DIFF)
    same = code.tip == old.commit and (bool(code.tip) or diff == old.diff)
    Branch(
        task=task,
        name=_ref(code.branch),
        base=_ref(code.base),
        commit=code.tip,
        commits=commits,
        files=_shown(paths),
        history_files=_shown(code.history_files or []),
        diff=diff,
        reported_at=timezone.now(),
        **code.for_review.branch_fields(old),
    ).save()
    compared = bool(code.base) or code.changed_files is not None
    differs = bool(paths or diff or code.history_files) or not compared
    fields = with_changed_files(task, code.changed_files)
    fields |= transitions.code.report(
        obligations, has_commit=bool(code.tip), differs=differs, is_new=not same
    )
    if not same:
        fields |= with_changed_files(task, code.changed_files or [])  # the old paths waive nothing
        fields |= transitions.approval.revoke()
        if task.pr_state == "merged":
            fields |= transitions.approval.discount_merge(_OUTRUN)
    return fields


def with_changed_files(task: Task, paths: Sequence[str] | None) -> dict[str, Any]:
    """The task's field for the paths that git reported, if they are news."""
    if paths is None:
        return {}
    kept = [path for path in paths[: limits.FILES] if len(path) <= limits.PATH]
    lines = [texts.storable(path).replace("\n", "?") for path in kept]
    if len(kept) < len(paths):
        lines.append(UNLISTED)
    changed_files = "\n".join(lines)
    if changed_files == task.changed_files:
        return {}
    return {"changed_files": changed_files}


def _shown(paths: Sequence[str]) -> list[str]:
    shown = [texts.fit_path(path) for path in paths[: limits.FILES]]
    if len(paths) > limits.FILES:
        shown.append("[... and more ...]")
    return shown


def _ref(name: str | None) -> str:
    return texts.one_line(texts.storable(name or ""))[: limits.PATH]


def as_subject(text: str) -> str:
    return texts.one_line(texts.storable(text))[: limits.TITLE]
