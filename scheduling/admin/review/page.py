"""The review page: what was asked, what the agent says, every changed file, and the decision."""

import shlex
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling import patches, texts
from scheduling.admin import needs
from scheduling.admin.board.cards import make_cards
from scheduling.admin.common.access import find
from scheduling.admin.common.pages import actor, page, refreshed, url
from scheduling.admin.review import lines
from scheduling.admin.review.sections import UNCHANGED, sections
from scheduling.admin.tasks.deciding import as_approver
from scheduling.agents.work import branch_of
from scheduling.models import Branch, Event
from scheduling.readers.explain import Explanation
from scheduling.readers.obligations import approval_in_words, obligations_of, requirements_in_words
from scheduling.texts import task_named
from workflows import limits
from workflows.columns import Kind
from workflows.locks import consistent_reads
from workflows.models import Column, Task

MAX_REPORTS = 3


def review(request: HttpRequest, pk: int) -> HttpResponse:
    with consistent_reads():
        approved_by_user = as_approver(request, pk)
        task = approved_by_user or find(request, Task.objects.all(), "workflows.view_task", pk=pk)
        if "refresh" in request.GET:
            context = {"task": task, "drawn": request.GET["refresh"]}
            return refreshed(request, ["scheduling/review/news.html"], context)
        branch = branch_of(task) or Branch()
        if "file" in request.GET:
            return _one_file(branch, request.GET["file"])
        context = _standing(task) | _story(task, branch, actor(request))
    return page(
        request,
        "scheduling/review/page.html",
        f"Review {task_named(task.key)}",
        is_approver=bool(approved_by_user),
        here=request.path,
        drawn=str(task.version),
        **context,
        **_code(branch, branch.looks.get(actor(request))),
    )


def next_review(request: HttpRequest, pk: int) -> HttpResponse:
    """Leads to the review that has waited longest for this user, apart from this task's."""
    following = needs.reviews_for(request.user).exclude(pk=pk).values_list("pk", flat=True).first()
    if following is None:
        messages.info(request, "No other code waits for your review.")
        return HttpResponseRedirect(url("index"))
    return HttpResponseRedirect(url("workflows_task_review", following))


def _one_file(branch: Branch, digest: str) -> HttpResponse:
    """By its digest, so that a page never mixes the files of two commits."""
    for patch in patches.split(branch.diff):
        if patch.digest == digest:
            return HttpResponse(lines.rows(patch))
    return HttpResponse(status=409)


def _standing(task: Task) -> dict[str, Any]:
    explanation = Explanation(task.project_id)
    [card] = make_cards([task], explanation)
    obligations = obligations_of(task, explanation.selections)
    asks = task.awaiting_approval or obligations.waits_for_review or obligations.waits_to_merge
    return {
        "task": task,
        "card": card,
        "can_approve": asks and not card.column.terminal,
        "requirements": requirements_in_words(task, explanation.selections),
        "approval": approval_in_words(task, explanation.selections, waiting=[]),
    }


def _story(task: Task, branch: Branch, reviewer: str) -> dict[str, Any]:
    """The last send-back, each column's latest report since, and edits that the build missed."""
    events = task.events.order_by("-id")
    notes = events.filter(kind=Event.Kind.NOTE)
    note = notes.filter(actor=reviewer).first() or notes.first()  # an agent's must not hide theirs
    outputs = events.filter(kind=Event.Kind.OUTPUT, id__gt=note.pk if note else 0).exclude(text="")
    reports = {event.column: event for event in reversed(outputs[:MAX_REPORTS])}
    claims = events.filter(kind=Event.Kind.CLAIMED, column_kind=Kind.WORKING)
    began = claims.filter(at__lte=branch.reported_at).values_list("at", flat=True).first()
    rewordings = events.filter(Q(values__has_key="title") | Q(values__has_key="description"))
    names = dict(Column.objects.filter(workflow__columns=task.column_id).values_list("key", "name"))
    return {
        "note": note,
        "reports": [(names.get(key) or key, event) for key, event in reports.items()],
        "reworded": rewordings.filter(at__gt=began or branch.reported_at).first(),
    }


def _code(branch: Branch, seen: dict[str, str] | None) -> dict[str, Any]:
    files = patches.changed_files(branch.diff, branch.file_counts, branch.files)
    drawn = sections(files, seen)
    missing = [file.path for file in files if file.patch is None]
    is_cut = texts.was_cut(branch.diff) or len(branch.file_counts) > limits.FILES
    command = ["git", "diff", f"{branch.base or 'HEAD'}...{branch.commit[:12] or branch.name}"]
    if 0 < len(missing) <= 10 and not is_cut:
        command += ["--", *missing]
    return {
        "branch": branch,
        "sections": drawn,
        "added": sum(file.added for file in files),
        "removed": sum(file.removed for file in files),
        "missing": missing,
        "is_cut": is_cut,
        "command": shlex.join(command),
        "looked": bool(seen),
        "unchanged": sum(section.folded == UNCHANGED for section in drawn),
        "gone": sorted((seen or {}).keys() - {file.path for file in files}),
    }
