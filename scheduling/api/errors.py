"""Every error leaves the API in one shape: {"error": {"code", "message"}}."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.errors import AuthenticationError, HttpError, ValidationError

from scheduling.api.bodies import BodyRefused, accept_body
from scheduling.monitoring.outages import describe_outage
from workflows import limits
from workflows.exceptions import Conflict, NotFound, Refused

logger = logging.getLogger(__name__)


def problem(status: int, code: str, message: str) -> JsonResponse:
    return JsonResponse({"error": {"code": code, "message": message}}, status=status)


def handle(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case Refused():
            status = (
                404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 422
            )
            return problem(status, error.code, str(error))
        case AuthenticationError():
            response = problem(
                401, "unauthorized", "send `Authorization: Bearer TOKEN`, with a live token"
            )
            response["WWW-Authenticate"] = "Bearer"
            return response
        case ValidationError():
            first = error.errors[0]
            where = ".".join(str(part) for part in first["loc"] if part not in ("body", "query"))
            return problem(422, "invalid", f"{where or 'the body'}: {first['msg']}")
        case HttpError(status_code=403):
            return problem(403, "forbidden", str(error))
        case HttpError():
            return problem(error.status_code, "bad-request", str(error.__cause__ or error))
        case RequestDataTooBig():
            limit = f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,}"
            return problem(413, "too-large", f"the body is larger than the limit of {limit} bytes")
        case OperationalError() | InterfaceError():
            logger.warning("The database is unavailable: %s", error)
            return problem(503, "unavailable", describe_outage(error))
        case _:
            logger.error("%s %s failed", request.method, request.path, exc_info=error)
            return problem(500, "internal", "the server failed; its log says why")


@transaction.non_atomic_requests
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "not-found", "no such route; /api/v1/docs lists them")


def guarded(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """`view`, with the same shape for what goes wrong before django-ninja would handle it."""

    # Under a host's ATOMIC_REQUESTS, a database that is down would fail before the view.
    @transaction.non_atomic_requests
    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        is_file = request.resolver_match and request.resolver_match.url_name == "imports"
        try:
            accept_body(request, limits.FILE_BYTES if is_file else limits.BODY_BYTES)
        except BodyRefused as error:
            return problem(error.status, error.code, str(error))
        response = view(request, **kwargs)
        if response.status_code != 405:
            return response
        refusal = problem(405, "method-not-allowed", f"this route takes {response['Allow']}")
        refusal["Allow"] = response["Allow"]
        return refusal

    return wrapper
