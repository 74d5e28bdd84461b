"""Asking GitHub about a pull request. Requests go to GITHUB_API_URL alone."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, ValidationError

from scheduling import github_api
from scheduling.github_api import GitHubClient, GitHubError
from scheduling.readers.github_reviews import requested_changes

NOT_CONFIGURED = "GitHub is not configured: set GITHUB_TOKEN"

_PULL = re.compile(r"/([\w-][\w.-]*/\.?[\w-][\w.-]*)/pull/(\d{1,12})(?:/.*)?", re.ASCII)
_SHA = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Answer:
    state: str | None = None  # open, closed or merged; None: no news
    etag: str = ""
    merged_at: datetime | None = None
    moved_to: str = ""  # its address now, if its repository was renamed or transferred
    error: str = ""
    lasting: bool = False  # the error will stay until somebody mends it
    general: bool = False  # any other request would meet the same error
    wait: timedelta | None = None  # ask nothing more for this long
    limited: bool = False  # a rate limit refused this request
    head: str = ""  # the branch that it comes from
    tip: str = ""  # of that branch
    base: str = ""  # the one that it goes into
    default_branch: str = ""  # of its repository
    contains: str = ""  # a commit that `tip` is, or descends from
    requests: Mapping[int, str] = field(default_factory=dict)  # for changes: notes, by review


class _Repository(BaseModel):
    default_branch: str = ""


class _Side(BaseModel):
    ref: str = ""
    sha: str = ""
    repo: _Repository | None = None


class _Pull(BaseModel):
    state: str = ""
    merged: bool = False
    merged_at: AwareDatetime | None = None
    html_url: str = ""
    head: _Side = _Side()
    base: _Side = _Side()


class _Comparison(BaseModel):
    status: str = ""


def api_url() -> str:
    """Where to ask, or "" if GitHub is not configured."""
    url: str = getattr(settings, "GITHUB_API_URL", "")
    if not url and _token():
        return github_api.PUBLIC_API
    return url.rstrip("/")


def connect() -> GitHubClient:
    return GitHubClient(api_url(), _token())


def locate(pr_url: str) -> tuple[str, str] | None:
    """The repository, as owner/name, and the number. None if this GitHub has no such address."""
    try:
        url = urlsplit(pr_url)
    except ValueError:
        return None
    match = _PULL.fullmatch(url.path)
    host = (url.hostname or "").removeprefix("www.")
    if not match or host not in github_api.web_hosts(api_url()):
        return None
    return match[1], match[2]


def ask(client: GitHubClient, pr_url: str, etag: str, strikes: int) -> Answer:
    """`strikes` counts the rate limits met in a row, after each of which the wait doubles."""
    place = locate(pr_url)
    if not place:
        host = httpx.URL(api_url()).host.removeprefix("api.")
        return Answer(error=f"not the address of a pull request on {host}", lasting=True)
    try:
        response = client.request("GET", "/repos/{}/pulls/{}".format(*place), etag)
    except GitHubError as error:
        return _refused(error, strikes)
    return _read_pull(response)


def with_ancestry(client: GitHubClient, pr_url: str, answer: Answer, commit: str) -> Answer:
    """The answer, saying whether its tip has this commit. No news, if GitHub cannot tell yet."""
    if answer.tip.startswith(commit):
        return replace(answer, contains=commit)
    place = locate(answer.moved_to or pr_url)
    if not (place and _SHA.fullmatch(commit) and _SHA.fullmatch(answer.tip)):
        return answer
    path = f"/repos/{place[0]}/compare/{commit}...{answer.tip}?per_page=1"
    try:
        response = client.request("GET", path)
    except GitHubError as error:
        refusal = _refused(error, 0)
        return answer if refusal.lasting else refusal  # 404: the commit was never pushed
    with suppress(ValidationError):
        if _Comparison.model_validate_json(response.content).status in ("ahead", "identical"):
            return replace(answer, contains=commit)
    return answer


def with_reviews(
    client: GitHubClient, pr_url: str, answer: Answer, handled: Collection[int], strikes: int
) -> Answer:
    """The answer, with the requests for changes that are not yet handled."""
    place = locate(answer.moved_to or pr_url)
    assert place
    try:
        return replace(answer, requests=requested_changes(client, *place, handled))
    except GitHubError as error:
        refusal = _refused(error, strikes)
        # With no ETag, so that the reviews are asked for again.
        return replace(refusal, state=answer.state, error=f"its reviews: {refusal.error}")


def _read_pull(response: httpx.Response) -> Answer:
    wait = _as_wait(github_api.stated_wait(response))
    if response.status_code == 304:
        return Answer(wait=wait)
    try:
        pull = _Pull.model_validate_json(response.content)
    except ValidationError:
        pull = _Pull()
    if pull.merged:
        pull.state = "merged"
    elif pull.state not in ("open", "closed"):
        return Answer(error="GitHub's answer was not a pull request", lasting=True, wait=wait)
    moved_to = ""
    if response.history and locate(pull.html_url):
        moved_to = pull.html_url
    return Answer(
        pull.state,
        response.headers.get("etag", ""),
        pull.merged_at,
        moved_to,
        wait=wait,
        head=pull.head.ref,
        tip=pull.head.sha,
        base=pull.base.ref,
        default_branch=(pull.base.repo or _Repository()).default_branch,
    )


def _refused(error: GitHubError, strikes: int) -> Answer:
    wait = _as_wait(error.wait)
    if error.limited:
        wait = wait or backoff(strikes)
        until = f"{timezone.localtime() + wait:%H:%M %Z}"
        return Answer(error=f"GitHub's rate limit lasts until {until}", wait=wait, limited=True)
    return Answer(error=error.message, lasting=error.lasting, general=error.general, wait=wait)


def backoff(strikes: int) -> timedelta:
    return timedelta(seconds=min(60 * 2 ** min(strikes, 6), github_api.LONGEST_WAIT))


def _as_wait(seconds: float | None) -> timedelta | None:
    return None if seconds is None else timedelta(seconds=seconds)


def _token() -> str:
    token: str = getattr(settings, "GITHUB_TOKEN", "")
    return token.strip()
