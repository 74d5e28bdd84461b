"""What an operator can do to one task, from its card, its page or the overview."""

from collections.abc import Callable
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.fields import plain
from scheduling.admin.common.pages import actor, page, require, url, way_back
from scheduling.models import Lease
from scheduling.tasks import flags, moves
from scheduling.tasks.versions import Versions, check_versions
from workflows.exceptions import Invalid, NotFound, Refused
from workflows.locks import locked_project
from workflows.models import Task


class Flag(NamedTuple):
    operation: Callable[..., int]
    description: str
    done: str


FLAGS = {
    "approve": Flag(flags.approve, "Approve", "Approved"),
    "clear": Flag(flags.clear, "Clear", "Cleared"),
    "pause": Flag(flags.pause, "Pause", "Paused"),
    "resume": Flag(flags.resume, "Resume or retry", "Resumed"),
    "end_planning": Flag(flags.end_planning, "End the planning of", "Ended the planning of"),
}
# These take a task from its agent as a side effect, so they ask first. Pause is meant to.
DISCARDING = {
    "clear": "Clear",
    "end_planning": "End planning",
    "move": "Move",
    "send_back": "Send back",
}
_WITH_A_NOTE = {"send_back": "Send back", "answer": "Answer"}


def act(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "workflows.change_task")
    back = way_back(request, url("workflows_task_change", pk))
    if request.method != "POST":
        return HttpResponseRedirect(back)
    task, name = _find(pk), request.POST.get("do", "")
    try:
        # Under the lock, so that no agent claims it between the look and the deed.
        with locked_project(task.project_id):
            task = _find(pk)
            check_versions([task], _seen(request, task))
            holder = _agent_to_ask_about(request, task, name)
            if holder is None:
                messages.success(request, _do(request, task, name))
                return HttpResponseRedirect(back)
    except Refused as error:
        if name in _WITH_A_NOTE:
            return _ask(request, _find(pk), back, _WITH_A_NOTE[name], error=error)
        messages.error(request, str(error))
        return HttpResponseRedirect(back)
    return _ask(request, task, back, DISCARDING[name], holder=holder)


def parse_version(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Invalid("the form is damaged; reload its page")
    return int(text)


def _find(pk: int) -> Task:
    task = Task.objects.select_related("project").filter(pk=pk).first()
    if task is None:
        raise NotFound("that task has been deleted")
    return task


def _seen(request: HttpRequest, task: Task) -> Versions:
    if "version" not in request.POST:
        return None
    return {task.key: parse_version(request.POST["version"])}


def _agent_to_ask_about(request: HttpRequest, task: Task, name: str) -> Lease | None:
    if name not in DISCARDING or "confirm" in request.POST:
        return None
    if name == "move" and not request.POST.get("column"):
        return None
    return Lease.held().filter(task=task).select_related("token").first()


def _do(request: HttpRequest, task: Task, name: str) -> str:
    """The version has been checked, under the lock that is still held."""
    who, note = actor(request), plain(request.POST.get("note", ""))
    if name == "send_back":
        moves.send_back(task.project, task.key, note, actor=who)
        return f"Sent {task.key} back."
    if name == "answer":
        flags.answer(task.project, task.key, note, actor=who)
        return f"Answered {task.key}."
    if name == "move":
        if not request.POST.get("column"):
            raise Invalid(f"choose the column to move {task.key} to")
        moves.move(task.project, [task.key], request.POST["column"], actor=who)
        return f"Moved {task.key} to {_find(task.pk).column.name}."
    if name not in FLAGS:
        raise Invalid("no such action")
    if FLAGS[name].operation(task.project, [task.key], actor=who):
        return f"{FLAGS[name].done} {task.key}."
    return f"Nothing was left to do for {task.key}."


def _ask(
    request: HttpRequest,
    task: Task,
    back: str,
    label: str,
    *,
    error: Refused | None = None,
    holder: Lease | None = None,
) -> HttpResponse:
    """Says what stands in the way, and offers the same action again, with its note kept."""
    return page(
        request,
        "scheduling/act.html",
        f"{label}: {task.key}",
        task=task,
        project=task.project,
        label=label,
        error=error,
        holder=holder,
        has_note=request.POST["do"] in _WITH_A_NOTE,
        here=back,
    )
