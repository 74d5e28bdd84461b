"""The pages for a request that the site could not take. Drawing them needs no database."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from scheduling.monitoring.outages import describe_outage


def refusal_page(status: int, title: str, reason: str) -> HttpResponse:
    context = {"title": title, "reason": reason}
    return HttpResponse(render_to_string("config/refusal.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    match exception:
        case TooManyFieldsSent():
            limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
            reason = f"the form has more than the limit of {limit:,} fields, so nothing was saved"
        case TooManyFilesSent():
            limit = settings.DATA_UPLOAD_MAX_NUMBER_FILES
            reason = f"the form has more than the limit of {limit:,} files, so nothing was saved"
        case DisallowedHost():
            reason = "this site is not served under that name; set TICKBOARD_URL to its address"
        case _:
            reason = "the server could not make sense of the request, so nothing was saved"
    return refusal_page(400, "Bad request", reason)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = str(exception) or "you do not have the permission that this needs"
    return refusal_page(403, "Not allowed", f"{reason}, so nothing was changed")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = "there is no such page; it may have been deleted, or be in a project that is not yours"
    return refusal_page(404, "Not found", reason)


def server_error(request: HttpRequest) -> HttpResponse:
    outage = describe_outage(sys.exception())
    if outage:
        return refusal_page(503, "Not available", outage)
    return refusal_page(500, "Server error", "the server failed; its log says why")
