"""What an operator can do to tasks: to one from its card or page, or to many from the list.

An action applies to all its tasks as the operator saw them, or asks first.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling import history
from scheduling.admin.common.access import (
    permitted,
    require,
)
from scheduling.admin.common.bulk import Keys, locked_tasks
from scheduling.admin.common.fields import plain
from scheduling.admin.common.pages import (
    actor,
    carried_ids,
    carry,
    chosen_ids,
    page,
    url,
    way_back,
)
from scheduling.admin.review import decision
from scheduling.admin.tasks import deciding
from scheduling.agents.for_review import record_look
from scheduling.models import Event, Lease
from scheduling.readers.approvers import groups_of
from scheduling.readers.relations import descendants
from scheduling.tasks import flags, moves
from scheduling.tasks.approvals import Approver
from scheduling.tasks.versions import what_happened
from scheduling.teams import visible_to
from scheduling.texts import counted, task_named
from workflows import limits
from workflows.exceptions import Invalid, NotFound, Refused
from workflows.models import Task
from workflows.repository import among
from workflows.traits import Release

Seen = dict[int, int]  # by task id, the version that the operator saw
MAX_TOLD = 5
PERMISSION = "workflows.change_task"


class TaskAction(NamedTuple):
    label: str
    done: str  # with a place for the task, or their number
    operation: Callable[..., int | None]  # a count of the tasks changed; None: all
    takes: str = ""  # "note" or "column", the field that it needs; then it is for one task
    discards: bool = False  # it takes a task from its agent as a side effect, so it asks first
    may_approve: bool = False


ACTIONS = {
    "approve": TaskAction("Approve", "Approved {}", flags.approve, may_approve=True),
    "clear": TaskAction("Clear", "Cleared {}", flags.clear, discards=True),
    "pause": TaskAction("Pause", "Paused {}", flags.pause),
    "resume": TaskAction("Resume or retry", "Resumed {}", flags.resume),
    "end_planning": TaskAction(
        "Skip the planning of", "Skipped the planning of {}", flags.end_planning, discards=True
    ),
    "move": TaskAction("Move", "Moved {}", moves.move, "column", discards=True, may_approve=True),
    "send_back": TaskAction("Send back", "Sent {} back", moves.send_back, "note", discards=True),
    "answer": TaskAction("Answer", "Answered {}", flags.answer, "note"),
    "cancel": TaskAction("Cancel", "Cancelled {}", moves.cancel, discards=True),
}
# What "clear" is on the card or page of a task that is under review.
_APPROVE_NOW = TaskAction("Approve", "Approved {}", flags.clear, discards=True, may_approve=True)
_OPEN_TO_APPROVERS = ("approve", "send_back", "cancel")


def list_actions() -> list[Any]:
    return [_list_action(name) for name, action in ACTIONS.items() if not action.takes]


def _list_action(name: str) -> Any:
    @admin.action(permissions=["change"], description=f"{ACTIONS[name].label} selected tasks")
    def action(_: object, request: HttpRequest, queryset: QuerySet[Task]) -> HttpResponse:
        back = way_back(request, request.get_full_path())
        return _act(request, name, chosen_ids(queryset), back)

    action.__name__ = name
    return action


def act(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """On the task in the address, or on those that the form carries."""
    usual = url("workflows_task_change", pk) if pk else url("workflows_task_changelist")
    back = way_back(request, usual)
    if request.method != "POST":
        require(request, PERMISSION)
        return HttpResponseRedirect(back)
    return _act(request, request.POST.get("do", ""), [pk] if pk else carried_ids(request), back)


def _act(request: HttpRequest, name: str, ids: list[int], back: str) -> HttpResponse:
    if not (name in _OPEN_TO_APPROVERS and len(ids) == 1 and deciding.as_approver(request, ids[0])):
        ids = permitted(request, Task, ids, PERMISSION)
    action = ACTIONS.get(name)
    if action is None or (action.takes and len(ids) != 1):
        raise Invalid("no such action")
    refusal, note = None, decision.note_of(request)
    # Under the locks, so that no agent claims one between the look and the deed.
    with locked_tasks(ids) as chosen:
        tasks = list(Task.objects.filter(pk__in=ids).defer("description").order_by("id"))
        if not tasks:
            raise NotFound("that task has been deleted")
        seen = _seen(request, ids)
        changed = [task for task in tasks if seen.get(task.pk, task.version) != task.version]
        stale = {task.pk for task in changed}
        # A note is worth sending again, now that its author has been told what happened.
        offered = tasks if action.takes == "note" else [t for t in tasks if t.pk not in stale]
        reviewed = deciding.to_review_first(request, name, offered)
        if reviewed and len(tasks) == 1 and "version" in request.POST:
            action, reviewed = _APPROVE_NOW, []
        left_out = {task.pk for task in reviewed}
        offered = [task for task in offered if task.pk not in left_out]
        held = _held(request, action, offered)
        asking = _asking(request, name, offered)
        confirmation = None
        if name == "move" and offered:
            confirmation = deciding.before_moving(request, tasks[0])
        unconfirmed = confirmation or (name == "cancel" and "reason" not in request.POST)
        if not (changed or held or asking or reviewed or unconfirmed):
            try:
                with transaction.atomic():
                    done = _do(request, action, chosen, tasks, seen, note)
                    back = _afterwards(request, action, tasks[0], note) or back
                messages.success(request, done)
                return HttpResponseRedirect(back)
            except Refused as error:
                if action.takes != "note" and not note:
                    raise
                refusal = error
    happened = [what_happened(task, seen[task.pk]) for task in changed[:MAX_TOLD]]
    if len(tasks) == 1 and changed and not offered and not note:
        messages.error(request, f"{happened[0]} Nothing was changed.")
        return HttpResponseRedirect(back)
    return page(
        request,
        "scheduling/act.html",
        f"{action.label} {_named(tasks)}?",
        opts=Task._meta,
        do=name,
        action=action,
        task=Task.objects.filter(pk=tasks[0].pk).first() if len(tasks) == 1 else None,
        refusal=refusal,
        note=note,
        asked_anew=name == "answer" and bool(changed) and _asked_anew(tasks[0], seen),
        changed=len(changed),
        happened=happened,
        open_children=_open_children(request, offered) if name == "cancel" else 0,
        held=held,
        asking=asking,
        reviewed=[task.key for task in reviewed],
        confirmation=confirmation,
        held_keys=[key for key, _ in held],
        offered=_named(offered),
        ids=carry([task.pk for task in offered]),
        seen=carry_versions(offered),
        back=back,
    )


def _do(
    request: HttpRequest, action: TaskAction, chosen: Keys, tasks: list[Task], seen: Seen, note: str
) -> str:
    given: dict[str, Any] = {"actor": actor(request)}
    groups = groups_of(request.user) if action.may_approve else ()
    project, [key, *_] = next(iter(chosen.items()))
    if action.takes == "note":
        action.operation(project, key, note, **given)
        return f"{action.done.format(task_named(key))}."
    if action.takes == "column":
        if not plain(request.POST.get("column", "")):
            raise Invalid(f"choose the column to move {task_named(key)} to")
        given |= {"approver": Approver(groups), "merged_by_hand": "merged_by_hand" in request.POST}
        action.operation(project, [key], request.POST["column"], **given)
        moved = project.tasks.get(key=key)
        text = f"{action.done.format(task_named(key))} to {moved.column.name}."
        if moved.column.spec().release is Release.CAPACITY and not (moved.paused or moved.planning):
            text += " It leaves that queue as soon as there is room. To keep it there, pause it."
        return text
    if action.operation is moves.cancel:
        children = "children" in request.POST and bool(_open_children(request, tasks))
        given |= {"note": plain(request.POST["reason"]), "children": children}
    count = 0
    for project, keys in chosen.items():
        if action.may_approve:
            versions = {
                t.key: t.version for t in tasks if t.project_id == project.pk and t.pk in seen
            }
            given["approver"] = Approver(groups, versions=versions)
        count += action.operation(project, keys, **given) or 0
    if len(tasks) == 1 and "version" in request.POST:  # from its own card or page
        return (
            f"{action.done.format(task_named(key))}."
            if count
            else f"Nothing was left to do for {task_named(key)}."
        )
    text = f"{action.done.format(counted(count, 'task'))}."
    if count < len(tasks):
        text += f" The action did not apply to {counted(len(tasks) - count, 'task')}."
    return text


def _afterwards(request: HttpRequest, action: TaskAction, task: Task, note: str) -> str:
    """Keep a note that the action did not take. After a review, returns where to go next."""
    if note and action.takes != "note" and action.operation is not moves.cancel:
        text = f"noted: {limits.check_text('the note', note, limits.TEXT)}"
        history.record([history.Entry(task.pk, Event.Kind.EDITED, text)], actor=actor(request))
    if "_reviewed" not in request.POST:
        return ""
    record_look(task.pk, actor(request))
    return url("workflows_task_next_review", task.pk)


def _asked_anew(task: Task, seen: Seen) -> bool:
    """Then the answer was typed for another question."""
    return task.events.filter(kind=Event.Kind.QUESTION, version__gt=seen[task.pk]).exists()


def _open_children(request: HttpRequest, tasks: list[Task]) -> int:
    """How many a Cancel could take along. An approver outside the team decides on one task only."""
    if not tasks or not visible_to(request.user, PERMISSION).covers(tasks[0]):
        return 0
    ids = among([task.pk for task in tasks])
    below = descendants(Task.objects.filter(pk__in=ids, finished=False))
    return below.filter(finished=False).exclude(pk__in=ids).count()


def _named(tasks: list[Task]) -> str:
    return task_named(tasks[0].key) if len(tasks) == 1 else counted(len(tasks), "task")


def _held(request: HttpRequest, action: TaskAction, tasks: list[Task]) -> list[tuple[str, str]]:
    """Each task whose agent would lose its work, and that agent, unless the operator has agreed."""
    if not action.discards or (action.takes == "column" and not request.POST.get("column")):
        return []
    leases = Lease.held().filter(task__in=tasks).order_by("task")
    held = list(leases.values_list("task__key", "token__name"))
    agreed = request.POST.get("confirm", "").splitlines()
    if (len(tasks) == 1 and agreed) or all(key in agreed for key, _ in held):
        return []
    return held


def _asking(request: HttpRequest, name: str, tasks: list[Task]) -> list[str]:
    """The tasks whose question a Clear would leave unanswered, unless the operator has agreed."""
    if name != "clear" or "unanswered" in request.POST:
        return []
    asking = Task.objects.filter(pk__in=[task.pk for task in tasks]).exclude(question="")
    return list(asking.order_by("id").values_list("key", flat=True))


def _seen(request: HttpRequest, ids: list[int]) -> Seen:
    """The versions that the page showed. For rows beyond it, those that history gives for then."""
    if len(ids) == 1 and "version" in request.POST:
        return {ids[0]: _parse_version(request.POST["version"])}
    pairs = re.findall(r"\b([0-9]{1,18}):([0-9]{1,9})\b", request.POST.get("seen", ""))
    shown = {int(pk): int(version) for pk, version in pairs}
    drawn_after = request.POST.get("_drawn_after", "")
    if not re.fullmatch(r"[0-9]{1,18}", drawn_after):
        return shown
    unshown = [pk for pk in ids if pk not in shown]
    touched = Event.objects.filter(task__in=unshown, id__gt=drawn_after).values("task")
    histories = Event.objects.filter(task__in=touched).order_by().values_list("task")
    earlier = histories.annotate(then=Max("version", filter=Q(id__lte=drawn_after), default=0))
    return dict(earlier) | shown


def _parse_version(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Invalid("the form is damaged; reload its page")
    return int(text)


def carry_versions(tasks: list[Task]) -> str:
    return ",".join(f"{task.pk}:{task.version}" for task in tasks)


def latest_event_id() -> int:
    """With this a page tells which history it was drawn after, for rows that it does not show."""
    return Event.objects.order_by("-id").values_list("id", flat=True).first() or 0
