"""Keeping pull requests' states fresh. A review that requests changes sends its task back."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from scheduling import history, texts
from scheduling.agents import merges
from scheduling.agents.work import branch_of
from scheduling.history import Entry
from scheduling.models import Branch, Event, Sweep, Wake
from scheduling.planner import transitions
from scheduling.readers import github
from scheduling.readers.obligations import obligations_of
from scheduling.tasks import approvals, moves
from scheduling.tick.apply import update_tasks
from scheduling.tick.wakes import wake
from workflows import limits
from workflows.exceptions import Conflict, NotFound, Refused
from workflows.locks import locked_project
from workflows.models import Task
from workflows.selection import SelectionCache

BUDGET_SECONDS = 20  # those left over are first in the next sweep
ACTOR = "GitHub"


def check_all() -> None:
    """Ask about each watched pull request, one at a time, as GitHub asks of its clients."""
    sweep, now = Sweep.get(), timezone.now()
    if not github.api_url() or (sweep.github_resume_at and sweep.github_resume_at > now):
        return
    due = [task for task in _watched() if _is_due(task, now)]
    if not due:
        return
    deadline, strikes = time.monotonic() + BUDGET_SECONDS, sweep.github_strikes
    answer = github.Answer()
    with github.connect() as client:
        for task in due:
            if not answer.general:
                answer = github.ask(client, task.pr_url, task.pr_etag, strikes)
            if answer.state == "merged" and (branch := branch_of(task)) and branch.commit:
                answer = github.with_ancestry(client, task.pr_url, answer, branch.commit)
            if answer.state == "open":
                handled = (branch_of(task) or Branch()).github_reviews
                answer = github.with_reviews(client, task.pr_url, answer, handled, strikes)
            _record(task, answer)
            strikes = strikes + 1 if answer.limited else 0
            if answer.wait is not None or time.monotonic() > deadline:
                break
    if answer.wait or strikes != sweep.github_strikes:
        resume_at = timezone.now() + answer.wait if answer.wait else None
        state = {"github_resume_at": resume_at, "github_strikes": strikes}
        Sweep.objects.update_or_create(pk=1, defaults=state)


def _watched() -> list[Task]:
    """Those checked longest ago come first."""
    workflows = SelectionCache().workflows().values()
    columns = [c.id for workflow in workflows for c in workflow.columns if workflow.awaits_merge(c)]
    tasks = Task.objects.filter(column__in=columns).exclude(pr_url="")
    tasks = tasks.exclude(pr_state__in=["merged", "unrelated"])
    tasks = tasks.only("project", "pr_url", "pr_etag", "pr_checked_at", "pr_failures")
    return list(tasks.order_by(F("pr_checked_at").asc(nulls_first=True), "id"))


def _is_due(task: Task, now: datetime) -> bool:
    if not task.pr_failures or not task.pr_checked_at:
        return True
    return task.pr_checked_at + github.backoff(task.pr_failures) <= now


def _record(asked: Task, answer: github.Answer) -> None:
    with suppress(NotFound), locked_project(asked.project_id) as project:
        # Its address may have been edited while GitHub was answering.
        same = Task.objects.filter(pk=asked.pk, pr_url=asked.pr_url)
        task = same.first()
        if task is None:
            return
        same.update(**_news(task, answer))
        if answer.state == "merged":
            _judge_merge(task, answer)
        if answer.requests:
            try:
                _send_back(task, answer.requests)
            except Refused as error:  # such as a full column, so the next sweep tries again
                same.update(pr_etag="", pr_error=f"changes are requested, but {error}")
        if answer.state not in (None, task.pr_state):
            wake(project, Wake.Kind.MOVED, [task.pk])


def _news(task: Task, answer: github.Answer) -> dict[str, Any]:
    news = {"pr_checked_at": timezone.now(), "pr_error": answer.error, "pr_failures": 0}
    if answer.lasting:
        news["pr_failures"] = task.pr_failures + 1
    if answer.state:
        news |= {"pr_state": answer.state, "pr_etag": answer.etag}
    if 0 < len(answer.moved_to) <= limits.URL:
        news["pr_url"] = answer.moved_to
    return news


@transaction.atomic
def _send_back(task: Task, requests: Mapping[int, str]) -> None:
    """Once for each review, and only while the task still waits for its pull request."""
    obligations = obligations_of(task, SelectionCache())
    if not obligations.workflow.awaits_merge(obligations.column):
        raise Conflict("the task has moved")
    branch, _ = Branch.objects.get_or_create(task=task)
    if new := [review for review in requests if review not in branch.github_reviews]:
        note = texts.fit_start("\n\n".join(requests[review] for review in new))
        moves.send_back(task.project, task.key, note, actor=ACTOR)
        branch.github_reviews += new
        branch.save(update_fields=["github_reviews"])


def _judge_merge(task: Task, answer: github.Answer) -> None:
    obligations = obligations_of(task, SelectionCache())
    column = obligations.column
    objection = merges.objection(task, obligations.workflow, answer)
    if not objection:
        fields = transitions.approval.approve(obligations) | transitions.code.merge(
            obligations.task
        )
        update_tasks([task.pk], **fields)
        approvals.record([task.pk], actor=ACTOR)
        return
    objection = texts.storable(objection)
    fields = transitions.approval.discount_merge(objection)
    # A human review that is still under way ends with a person's decision anyway.
    if task.cleared or "human-review" not in column.trait_names:
        fields |= transitions.approval.await_person()
    update_tasks([task.pk], **fields)
    history.record([Entry(task.pk, Event.Kind.WARNING, objection, column)], actor=ACTOR)
