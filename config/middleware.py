from collections.abc import Callable
from typing import Protocol, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django_prometheus.middleware import PrometheusAfterMiddleware

from config.refusals import refusal_page
from scheduling.api.bodies import BodyRefused, accept_body
from workflows import limits

View = Callable[[HttpRequest], HttpResponse]

RECEIVED_AT = "tickboard.received_at"  # in the WSGI environment, by `time.perf_counter`
_API = "/api/"


def largest_body(path: str) -> int:
    if path.startswith(_API):
        return limits.BODY_BYTES
    return limits.FORM_BYTES


def limit_request_size(get_response: View) -> View:
    """Refuse an oversized form before parsing it. The API does the same for itself."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(_API):
            try:
                accept_body(request, limits.FORM_BYTES)
            except BodyRefused as error:
                return refusal_page(error.status, "Not saved", f"{error}, so nothing was saved")
            if _is_large(request) and not request.user.is_staff:
                reason = (
                    "a form this large needs a login; log in, in another tab, and send it again"
                )
                return refusal_page(413, "Not saved", reason)
        return get_response(request)

    return middleware


def _is_large(request: HttpRequest) -> bool:
    length = request.META.get("CONTENT_LENGTH", "")
    return length.isdecimal() and int(length) > limits.BODY_BYTES


class _TimedRequest(Protocol):
    prometheus_after_middleware_event: float  # where django-prometheus starts its clock


class MeasureLatency(PrometheusAfterMiddleware):  # type: ignore[misc]
    """Times a request from its arrival, so that its wait for a free thread counts."""

    def process_request(self, request: HttpRequest) -> None:
        super().process_request(request)
        if RECEIVED_AT in request.META:
            timed = cast(_TimedRequest, request)
            timed.prometheus_after_middleware_event = request.META[RECEIVED_AT]


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the address that the proxy saw: the last one, which no client can forge."""
    forwarded = request.headers.get("X-Forwarded-For")
    if forwarded and settings.TICKBOARD_URL:
        return forwarded.rpartition(",")[2].strip()
    return str(request.META.get("REMOTE_ADDR", ""))
