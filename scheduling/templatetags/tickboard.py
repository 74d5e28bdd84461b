from datetime import datetime, timedelta
from typing import Any

from django import template
from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.timesince import timesince

from scheduling.admin import navigation
from scheduling.admin.common import markdown
from scheduling.admin.common.access import Rights
from scheduling.admin.overview import overview
from scheduling.texts import COST_UNIT, task_named

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("excerpt", markdown.excerpt)
register.filter("task_named", task_named)
register.simple_tag(lambda: COST_UNIT, name="cost_unit")


@register.simple_tag
def tickboard_overview(request: HttpRequest) -> dict[str, Any] | None:
    """The front page's content. Another admin site in the same project keeps its own."""
    if not _on_our_site(request):
        return None
    return overview(request)


@register.simple_tag(takes_context=True)
def tickboard_frame(context: template.Context) -> dict[str, Any] | None:
    request = context.get("request")
    if not request or not context.get("has_permission") or not _on_our_site(request):
        return None
    return navigation.frame(request, context.get("available_apps") or [])


@register.simple_tag(takes_context=True)
def rights(context: template.Context, *rows: Any) -> Rights:
    """`{% rights task as perms %}` is for that task's project; with no row, for any project."""
    return Rights(context["user"], *rows)


@register.filter
def is_tickboard_page(request: HttpRequest | str) -> bool:
    """`request` is an empty text in a template that was rendered without one."""
    return isinstance(request, HttpRequest) and navigation.is_ours(request)


@register.filter
def elapsed(moment: datetime) -> str:
    """The time since then, in its largest unit: "3 hours"."""
    now = timezone.now()
    if now - moment < timedelta(minutes=1):
        return "under a minute"
    return timesince(moment, now, depth=1)


@register.filter
def sentence(text: str) -> str:
    """With a full stop, unless it quotes an agent who gave it one."""
    if text.endswith((".", "?", "!", "…")):
        return text
    return text + "."


@register.filter
def amount(cost: float) -> str:
    """Two decimals, or up to four where they say something."""
    whole, decimals = f"{cost:,.4f}".split(".")
    return f"{whole}.{decimals[:2]}{decimals[2:].rstrip('0')}"


@register.filter
def slots_of(working: int, config: Any) -> str:
    """Such as "1 of 2", or "2 of 2 + 1 urgent" while an urgent slot is in use."""
    urgent = min(max(0, working - config.max_concurrent), config.urgent_slots)
    usual = f"{working - urgent:,} of {config.max_concurrent:,}"
    return f"{usual} + {urgent:,} urgent" if urgent else usual


def _on_our_site(request: HttpRequest) -> bool:
    return bool(request.resolver_match and request.resolver_match.namespace == admin.site.name)
