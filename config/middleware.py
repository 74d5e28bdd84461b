from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from workflows import limits

View = Callable[[HttpRequest], HttpResponse]

_LARGEST_REQUEST = limits.FILE_BYTES + 1024 * 1024


def limit_request_size(get_response: View) -> View:
    """Refuse an oversized request before reading it. Django's own limit leaves uploads out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if length.isdecimal() and int(length) > _LARGEST_REQUEST:
            message = f"the request is larger than the limit of {_LARGEST_REQUEST // 2**20} MB"
            return JsonResponse({"error": {"code": "too-large", "message": message}}, status=413)
        return get_response(request)

    return middleware


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the address that the proxy saw: the last one, which no client can forge."""
    forwarded = request.headers.get("X-Forwarded-For") if settings.TICKBOARD_URL else None
    return (
        forwarded.rpartition(",")[2].strip() if forwarded else request.META.get("REMOTE_ADDR", "")
    )
