"""A form that is sent twice acts once, and is answered the same both times.

Django masks the CSRF token afresh for each page that it draws. So two requests with the same
fields came from the same page, and no form needs a token of its own.
"""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils import timezone
from django.utils.html import conditional_escape
from django.utils.safestring import mark_safe

from scheduling.admin.common.outcome import Notes, outcome_of
from workflows.exceptions import Conflict
from workflows.models import Submission

View = Callable[..., HttpResponse]

READ_ONLY_VIEWS: set[View] = set()

MAX_WAIT_SECONDS = 25
_POLL_SECONDS = 0.05
# A first request that is still unanswered after this has died with its process.
_ABANDONED_AFTER = timedelta(minutes=10)
# After this a repeat is no double click, and its sender is told that it did nothing new.
_REMIND_AFTER = timedelta(seconds=10)


def once(view: View, state_token: Callable[[HttpRequest], str]) -> View:
    """`view`, but a repeat of a successful POST only gets the first one's answer.

    A success is a redirect with no error message. Once `state_token` differs from what it was
    after that success, the form goes to `view` again, to be refused for its version.
    """

    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not came_from_a_page(request):
            return view(request, **kwargs)
        digest = _digest(request)
        earlier = _claim(digest)
        if earlier is None:
            return _first_time(request, digest, lambda: view(request, **kwargs), state_token)
        if earlier.state_token == state_token(request):
            return _answer_again(request, earlier)
        return view(request, **kwargs)

    return guarded


def answer_repeats_with(request: HttpRequest, location: str, message: str) -> None:
    """For a success that is a page and not a redirect: where a repeat goes, and what it is told."""
    outcome_of(request).repeat_answer = (
        location,
        [(messages.SUCCESS, conditional_escape(message))],
    )


def changes_nothing(view: View) -> View:
    """Marks a view that takes a POST only to draw something, so that it leaves no record."""
    READ_ONLY_VIEWS.add(view)
    return view


def came_from_a_page(request: HttpRequest) -> bool:
    """Whether this is a form that the admin drew. A script's unmasked token tells of no page."""
    return bool(len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH)


def _digest(request: HttpRequest) -> str:
    uploads = [_checksum(file) for _, files in request.FILES.lists() for file in files]
    sent = [str(request.user.pk), request.get_full_path(), sorted(request.POST.lists()), uploads]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()


def _checksum(file: "UploadedFile[Any]") -> str:
    checksum = hashlib.sha256()
    for chunk in file.chunks():
        checksum.update(chunk)
    file.seek(0)
    return checksum.hexdigest()


def _claim(digest: str) -> Submission | None:
    """None if this request is the first. Otherwise the first one's success, once it has come."""
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while time.monotonic() < deadline:
        submission, created = Submission.objects.get_or_create(digest=digest)
        if created:
            return None
        if submission.location:
            return submission
        if submission.at < timezone.now() - _ABANDONED_AFTER:
            break
        time.sleep(_POLL_SECONDS)
    raise Conflict(
        "this form was sent before and has not been answered, so it was not acted on again; check "
        "whether it took effect, and if it did not, reload the form's page"
    )


def _first_time(
    request: HttpRequest,
    digest: str,
    respond: Callable[[], HttpResponse],
    state_token: Callable[[HttpRequest], str],
) -> HttpResponse:
    """No transaction spans the view: on SQLite that would lock the site during every preview."""
    submission = Submission.objects.filter(digest=digest)
    unread = len(_notes(request))
    try:
        response = respond()
    except Exception:
        submission.delete()
        raise
    success = _success(request, response, unread)
    if success is None:
        submission.delete()
    else:
        location, notes = success
        submission.update(location=location, messages=notes, state_token=state_token(request))
    return response


def _success(request: HttpRequest, response: HttpResponse, unread: int) -> tuple[str, Notes] | None:
    given = outcome_of(request).repeat_answer
    if given:
        return given
    if not isinstance(response, HttpResponseRedirect):
        return None
    notes = _notes(request)[unread:]
    if any(level >= messages.ERROR for level, _ in notes):
        return None
    return response.url, notes


def _notes(request: HttpRequest) -> Notes:
    """The messages that wait to be shown, which reading them here does not use up."""
    storage: Any = messages.get_messages(request)
    notes: Notes = [(message.level, conditional_escape(message.message)) for message in storage]
    storage.used = False
    return notes


def _answer_again(request: HttpRequest, earlier: Submission) -> HttpResponse:
    unread = _notes(request)
    for level, html in earlier.messages:
        if (level, html) not in unread:
            messages.add_message(request, level, mark_safe(html))
    if earlier.at < timezone.now() - _REMIND_AFTER:
        messages.info(request, "You had sent this form before, so nothing more was done.")
    return HttpResponseRedirect(earlier.location)
