"""The one client of GitHub's API, for the server and the runner alike."""

import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import httpx

from scheduling import texts
from scheduling.certificates import distrust, trusted

PUBLIC_API = "https://api.github.com"
LONGEST_WAIT = 3_600  # seconds

_MAX_REDIRECTS = 5


@dataclass
class GitHubError(Exception):
    message: str  # which never holds the token
    status: int | None = None  # None: there was no answer
    lasting: bool = False  # it will stay until somebody mends it
    general: bool = False  # any other request would meet it too
    limited: bool = False  # a rate limit refused this request
    wait: float | None = None  # the seconds for which GitHub wants no request


class GitHubClient(AbstractContextManager["GitHubClient"]):
    """Requests, and so the token, go to `api_url` alone."""

    def __init__(self, api_url: str, token: str) -> None:
        self._token = token
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "tickboard",
        }
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(base_url=api_url, headers=headers, timeout=10, verify=trusted())

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def request(self, method: str, path: str, etag: str = "", **content: Any) -> httpx.Response:
        """A success or a 304, or raise GitHubError. Its `history` has any redirects."""
        headers = {"If-None-Match": etag} if etag else {}
        history: list[httpx.Response] = []
        try:
            response = self._http.request(method, path, headers=headers, **content)
            while response.next_request and len(history) < _MAX_REDIRECTS:
                history.append(response)
                url = response.next_request.url
                if _origin(url) != _origin(self._http.base_url):
                    message = "GitHub redirected to another host, which is not followed"
                    raise GitHubError(message, response.status_code, lasting=True)
                # By the same method; and with no ETag, since the whole answer has the new address.
                response = self._http.request(method, url, json=content.get("json"))
        except httpx.HTTPError as error:
            raise _no_answer(error) from None
        if not response.is_success and response.status_code != 304:
            raise self._refusal(response)
        response.history = history
        return response

    def _refusal(self, response: httpx.Response) -> GitHubError:
        wait, status = stated_wait(response), response.status_code
        if status == 429 or (status == 403 and (wait or "rate limit" in response.text.lower())):
            return GitHubError("GitHub's rate limit was met", status, limited=True, wait=wait)
        if status == 401:
            message = "GitHub refused GITHUB_TOKEN (401)"
            return GitHubError(message, status, lasting=True, general=True)
        if status == 404:
            message = "not found on GitHub, or GITHUB_TOKEN cannot see it (404)"
        else:
            words = _words(response)
            if self._token:
                words = words.replace(self._token, "GITHUB_TOKEN")
            words = texts.one_line(texts.storable(words))[:300]
            message = f"GitHub answered {status}: {words}".removesuffix(": ")
        if "x-github-sso" in response.headers:
            message += " (authorise GITHUB_TOKEN for the organisation's SAML single sign-on)"
        return GitHubError(message, status, lasting=not response.is_server_error, wait=wait)


def web_hosts(api_url: str) -> set[str]:
    """The hosts whose repositories this API serves."""
    api = httpx.URL(api_url)
    hosts = {api.host.removeprefix("api.")}
    # A company's server has its API under /api/v3. Without that, a local address is a relay.
    if api.host in ("localhost", "127.0.0.1", "::1") and not api.path.strip("/"):
        hosts.add("github.com")
    return hosts


def stated_wait(response: httpx.Response) -> float | None:
    headers = response.headers
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        seconds = float(after)
    elif headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        seconds = float(reset) - time.time()
    else:
        return None
    return min(max(seconds, 1), LONGEST_WAIT)


def _no_answer(error: httpx.HTTPError) -> GitHubError:
    if why := distrust(error):
        return GitHubError(f"GitHub's {why}", lasting=True, general=True)
    detail = type(error).__name__
    # The text of any other error can quote a header, and so the token.
    if isinstance(error, httpx.ConnectError):
        detail += f": {error}"
    return GitHubError(f"GitHub did not answer ({detail})", wait=0)


def _words(response: httpx.Response) -> str:
    try:
        answer = response.json()
        return ": ".join([str(answer["message"]), *map(_detail, answer.get("errors") or [])])
    except (ValueError, KeyError, TypeError):
        return ""


def _detail(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)
    return " ".join(str(error[name]) for name in ("field", "code", "message") if error.get(name))


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
