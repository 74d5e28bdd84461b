"""Asking GitHub about a pull request. Requests go to GITHUB_API_URL alone."""

import re
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, ValidationError

from scheduling import github_api, texts

NOT_CONFIGURED = "GitHub is not configured: set GITHUB_TOKEN"
LONGEST_WAIT = timedelta(hours=1)

_PULL = re.compile(r"/([\w-][\w.-]*/\.?[\w-][\w.-]*)/pull/(\d{1,12})(?:/.*)?", re.ASCII)
_MAX_REDIRECTS = 5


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


def api_url() -> str:
    """Where to ask, or "" if GitHub is not configured."""
    url: str = getattr(settings, "GITHUB_API_URL", "")
    if not url and _token():
        return github_api.PUBLIC_API
    return url.rstrip("/")


def connect() -> httpx.Client:
    return github_api.connect(api_url(), _token())


def locate(pr_url: str) -> tuple[str, str] | None:
    """The repository, as owner/name, and the number. None if this GitHub has no such address."""
    try:
        url = urlsplit(pr_url)
    except ValueError:
        return None
    match = _PULL.fullmatch(url.path)
    if not match or (url.hostname or "").removeprefix("www.") not in _web_hosts():
        return None
    return match[1], match[2]


def _web_hosts() -> set[str]:
    api = httpx.URL(api_url())
    hosts = {api.host.removeprefix("api.")}
    # A company's server has its API under /api/v3. Without that, a local address is a relay.
    if api.host in ("localhost", "127.0.0.1", "::1") and not api.path.strip("/"):
        hosts.add("github.com")
    return hosts


def ask(client: httpx.Client, pr_url: str, etag: str, strikes: int) -> Answer:
    """`strikes` counts the rate limits met in a row, after each of which the wait doubles."""
    place = locate(pr_url)
    if not place:
        host = client.base_url.host.removeprefix("api.")
        return Answer(error=f"not the address of a pull request on {host}", lasting=True)
    headers = {}
    if etag:
        headers["If-None-Match"] = etag
    redirected = False
    try:
        response = client.get("/repos/{}/pulls/{}".format(*place), headers=headers)
        for _ in range(_MAX_REDIRECTS):
            if not response.next_request:
                break
            if _origin(response.next_request.url) != _origin(client.base_url):
                error = "GitHub redirected to another host, which is not followed"
                return Answer(error=error, lasting=True)
            # Unconditionally, since the whole answer has the new address.
            response.next_request.headers.pop("If-None-Match", None)
            response, redirected = client.send(response.next_request), True
    except httpx.HTTPError as error:
        return _no_answer(error)
    if response.status_code == 200:
        return _read_pull(response, redirected)
    return _read_refusal(response, strikes)


def _no_answer(error: httpx.HTTPError) -> Answer:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            advice = "name your authority's certificate in SSL_CERT_FILE"
            text = f"GitHub's certificate is not trusted ({cause.verify_message}); {advice}"
            return Answer(error=text, lasting=True, general=True)
        cause = cause.__cause__ or cause.__context__
    detail = type(error).__name__
    # The text of any other error can quote a header, and so the token.
    if isinstance(error, httpx.ConnectError):
        detail += f": {error}"
    return Answer(error=f"GitHub did not answer ({detail})", wait=timedelta())


def _read_pull(response: httpx.Response, redirected: bool) -> Answer:
    wait = _stated_wait(response.headers)
    try:
        pull = _Pull.model_validate_json(response.content)
    except ValidationError:
        pull = _Pull()
    if pull.merged:
        pull.state = "merged"
    elif pull.state not in ("open", "closed"):
        return Answer(error="GitHub's answer was not a pull request", lasting=True, wait=wait)
    moved_to = ""
    if redirected and locate(pull.html_url):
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


def _read_refusal(response: httpx.Response, strikes: int) -> Answer:
    wait, status = _stated_wait(response.headers), response.status_code
    if status == 304:
        return Answer(wait=wait)
    if status == 429 or (status == 403 and (wait or "rate limit" in response.text.lower())):
        wait = wait or backoff(strikes)
        until = f"{timezone.localtime() + wait:%H:%M %Z}"
        return Answer(error=f"GitHub's rate limit lasts until {until}", wait=wait, limited=True)
    if status == 401:
        return Answer(error="GitHub refused GITHUB_TOKEN (401)", lasting=True, general=True)
    if status == 404:
        error = "not found on GitHub, or GITHUB_TOKEN cannot see it (404)"
    else:
        error = f"GitHub answered {status}: {_message(response)}".removesuffix(": ")
    if "x-github-sso" in response.headers:
        error += " (authorise GITHUB_TOKEN for the organisation's SAML single sign-on)"
    return Answer(error=error, lasting=not response.is_server_error, wait=wait)


def backoff(strikes: int) -> timedelta:
    return min(timedelta(minutes=2 ** min(strikes, 6)), LONGEST_WAIT)


def _message(response: httpx.Response) -> str:
    try:
        message = str(response.json()["message"])
    except (ValueError, KeyError, TypeError):
        return ""
    if _token():
        message = message.replace(_token(), "GITHUB_TOKEN")
    return texts.one_line(texts.storable(message))[:300]


def _stated_wait(headers: httpx.Headers) -> timedelta | None:
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        seconds = float(after)
    elif headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        seconds = float(reset) - timezone.now().timestamp()
    else:
        return None
    return timedelta(seconds=min(max(seconds, 1), LONGEST_WAIT.total_seconds()))


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _token() -> str:
    token: str = getattr(settings, "GITHUB_TOKEN", "")
    return token.strip()
