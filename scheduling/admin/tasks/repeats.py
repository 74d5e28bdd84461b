"""When a form about tasks stops being a repeat: once somebody has done more to one of them."""

import re

from django.db.models import Count, Max, Q
from django.http import HttpRequest

from scheduling.admin.common.pages import MAX_CHOSEN
from scheduling.models import Event
from scheduling.tick.apply import ACTOR
from workflows.models import Task


def state_token(request: HttpRequest) -> str:
    """The move and the claim that an action leads to can come between two clicks, so they do not
    count. But a task that awaits approval anew is no longer the one that was approved.
    """
    ids = _task_ids(request)
    if not ids:
        return ""
    deeds = Event.objects.filter(task__in=ids).exclude(Q(actor=ACTOR) | Q(kind=Event.Kind.CLAIMED))
    awaiting = Count("id", filter=Q(awaiting_approval=True))
    standing = Task.objects.filter(pk__in=ids).aggregate(awaiting=awaiting)
    return str(deeds.aggregate(last=Max("id")) | standing)


def _task_ids(request: HttpRequest) -> list[int]:
    """Those named in the address, ticked in the list, or carried by a confirmation."""
    named = [request.POST.get("ids", ""), *request.POST.getlist("_selected_action")]
    if request.resolver_match:
        named += map(str, request.resolver_match.kwargs.values())
    numbers = re.findall(r"\b[0-9]{1,18}\b", ",".join(named))
    return [int(number) for number in numbers[:MAX_CHOSEN]]
