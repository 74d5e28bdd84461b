"""A request's body is read whole, or refused. It is never taken for an empty one."""

from io import BytesIO

from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest


class BodyRefused(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def accept_body(request: HttpRequest, limit: int) -> None:
    """Make sure that Django will read all of the body, and that it has at most `limit` bytes."""
    if "Transfer-Encoding" in request.headers and isinstance(request, WSGIRequest):
        _read_chunks(request, limit)
    length = request.META.get("CONTENT_LENGTH", "")
    if length.isdecimal() and int(length) > limit:
        message = f"the body is larger than the limit of {limit // 2**20} MB"
        raise BodyRefused(413, "too-large", message)


def _read_chunks(request: WSGIRequest, limit: int) -> None:
    """Django reads as many bytes as Content-Length says, and a chunked request has none."""
    environ = request.environ
    joined_by_server = environ.get("wsgi.input_terminated")
    if not joined_by_server or environ["SERVER_PROTOCOL"] == "HTTP/1.0":
        message = "this server cannot read a chunked body; send it with a Content-Length header"
        raise BodyRefused(411, "length-required", message)
    try:
        body = environ["wsgi.input"].read(limit + 1)
    except OSError as error:
        raise BodyRefused(400, "bad-request", "the chunked body is broken or cut short") from error
    environ["CONTENT_LENGTH"] = str(len(body))
    request._stream = BytesIO(body)  # Django has no public way
