"""The page for a form that cannot be taken at all. It says why, and gives back what was typed."""

import re
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from scheduling.admin.common.access import NoAccess
from scheduling.admin.common.pages import page
from scheduling.admin.submissions.repeats import came_from_a_page

View = Callable[..., HttpResponse]

# Fields that a page fills in by itself.
_NOT_TYPED = re.compile(
    r"csrfmiddlewaretoken|next|ids|do|post|confirm|seen|index|action|select_across|versions?"
    r"|_.*|initial-.*|.*-(ORDER|\w+_FORMS)"
)
_SECRETS = {"new_url": "The URL"}  # never put in a page, not even in a hidden field
_LOGGED_OUT = "Your login has expired, so nothing was saved."
_NOT_VERIFIED = (
    "The page was opened before your latest login, or on another site, so nothing was saved."
)
_DELETED = "What this form was for has been deleted, so nothing was saved."
_NO_ACCESS = "What this form was for has been deleted or is not yours, so nothing was saved."


def keeping_typing(site: admin.AdminSite, view: View) -> View:
    """`site.admin_view(view)`, whose refusals of a form explain themselves.

    The result is exempt from the CSRF middleware only so that it sees that refusal too:
    `admin_view` makes the same check itself, before `view` runs.
    """
    protected = site.admin_view(view)

    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not came_from_a_page(request):
            return protected(request, **kwargs)
        try:
            response = protected(request, **kwargs)
        except NoAccess:
            return _page(request, _NO_ACCESS, status=404, can_resend=False)
        except Http404:
            return deleted(request)
        verified = getattr(request, "csrf_processing_done", False)
        if verified and site.has_permission(request):
            return response
        reason = _NOT_VERIFIED
        if not site.has_permission(request):
            reason = _LOGGED_OUT
        # Another site must not get a button here that sends its form with our token.
        ours = verified or request.headers.get("Sec-Fetch-Site") == "same-origin"
        return _page(request, reason, status=403, can_resend=ours)

    return login_not_required(csrf_exempt(guarded))


def deleted(request: HttpRequest, reason: str = _DELETED) -> HttpResponse:
    return _page(request, reason, status=200, can_resend=False)


def typed(request: HttpRequest) -> list[tuple[str, str]]:
    """What a person may have typed or chosen, each with a label."""
    return [
        (re.sub(r"[-_]+", " ", name), value)
        for name, value in _fields(request)
        if value.strip() and not _NOT_TYPED.fullmatch(name)
    ]


def _fields(request: HttpRequest) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name != "csrfmiddlewaretoken" and name not in _SECRETS
    ]


def _page(request: HttpRequest, reason: str, *, status: int, can_resend: bool) -> HttpResponse:
    response = page(
        request,
        "scheduling/unsent.html",
        "Not saved",
        reason=reason,
        typed=typed(request),
        fields=_fields(request),
        secrets=[(name, label) for name, label in _SECRETS.items() if request.POST.get(name)],
        can_resend=can_resend and not request.FILES,
    )
    response.status_code = status
    return response
