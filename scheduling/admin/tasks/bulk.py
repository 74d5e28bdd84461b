"""The list's actions. They act on all the chosen tasks as the list showed them, or ask first."""

import re
from typing import Any

from django.contrib import admin, messages
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.bulk import locked_tasks
from scheduling.admin.common.pages import (
    actor,
    carried_ids,
    carry,
    chosen_ids,
    counted,
    page,
    require,
    url,
    way_back,
)
from scheduling.admin.tasks.actions import DISCARDING, FLAGS
from scheduling.models import Event, Lease
from scheduling.tasks.versions import check_versions
from workflows.exceptions import Invalid, Stale
from workflows.models import Task

Seen = dict[int, int]  # by task id, the version that the operator saw

MAX_TOLD = 5


def bulk_action(name: str) -> Any:
    @admin.action(permissions=["change"], description=f"{FLAGS[name].description} selected tasks")
    def action(_: object, request: HttpRequest, queryset: QuerySet[Task]) -> HttpResponse:
        back = way_back(request, request.get_full_path())
        return _apply(request, name, chosen_ids(queryset), back)

    action.__name__ = name
    return action


def confirmed(request: HttpRequest) -> HttpResponse:
    """The answer to the question that an action asked."""
    require(request, "workflows.change_task")
    back = way_back(request, url("workflows_task_changelist"))
    if request.method != "POST":
        return HttpResponseRedirect(back)
    if request.POST.get("do") not in FLAGS:
        raise Invalid("no such action")
    return _apply(request, request.POST["do"], carried_ids(request), back)


def carry_versions(tasks: list[Task]) -> str:
    return ",".join(f"{task.pk}:{task.version}" for task in tasks)


def latest_event_id() -> int:
    """With this a page tells which history it was drawn after, for rows that it does not show."""
    return Event.objects.order_by("-id").values_list("id", flat=True).first() or 0


def _apply(request: HttpRequest, name: str, ids: list[int], back: str) -> HttpResponse:
    flag = FLAGS[name]
    with locked_tasks(ids) as chosen:
        tasks = list(Task.objects.filter(pk__in=ids).only("key", "version").order_by("id"))
        seen = _seen(request, ids)
        changed = [task for task in tasks if seen.get(task.pk, task.version) != task.version]
        same = [task for task in tasks if seen.get(task.pk, task.version) == task.version]
        held = _held(request, name, same)
        if not changed and not held:
            count = 0
            for project, keys in chosen.items():
                count += flag.operation(project, keys, actor=actor(request))
            messages.success(request, _summary(flag.done, count, len(ids)))
            return HttpResponseRedirect(back)
    return page(
        request,
        "scheduling/bulk_act.html",
        f"{flag.description} {counted(len(tasks), 'task')}?",
        opts=Task._meta,
        do=name,
        label=f"{flag.description} {counted(len(same), 'task')}",
        changed=len(changed),
        happened=[_what_happened(task, seen[task.pk]) for task in changed[:MAX_TOLD]],
        held=held,
        confirm="\n".join(held),
        ids=carry([task.pk for task in same]),
        seen=carry_versions(same),
        back=back,
    )


def _seen(request: HttpRequest, ids: list[int]) -> Seen:
    """The versions that the page showed. For rows beyond it, those that history gives for then."""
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


def _held(request: HttpRequest, name: str, tasks: list[Task]) -> list[str]:
    """The keys of those whose agents would lose their work, unless the operator has agreed."""
    if name not in DISCARDING:
        return []
    leases = Lease.held().filter(task__in=tasks).order_by("task")
    keys = list(leases.values_list("task__key", flat=True))
    if set(keys).issubset(request.POST.get("confirm", "").splitlines()):
        return []
    return keys


def _what_happened(task: Task, seen: int) -> str:
    try:
        check_versions([task], {task.key: seen})
    except Stale as error:
        return str(error)
    return ""


def _summary(done: str, count: int, chosen: int) -> str:
    text = f"{done} {counted(count, 'task')}."
    if count < chosen:
        text += f" It did not apply to {chosen - count:,}."
    return text
