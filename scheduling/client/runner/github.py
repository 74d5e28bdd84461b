"""Opening a pull request, with the runner's own GITHUB_TOKEN."""

import os
import re
from typing import Any, NamedTuple

import httpx

from scheduling import texts
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.client.server import Json
from scheduling.github_api import PUBLIC_API, connect

_REPOSITORY = re.compile(r"[:/]([\w-][\w.-]*)/(\.?[\w-][\w.-]*?)(?:\.git)?/?$", re.ASCII)


class PullRequest(NamedTuple):
    head: str
    base: str
    title: str
    body: str


def open_once(remote_url: str, proposal: PullRequest) -> tuple[str, bool]:
    """The address of the branch's open pull request, and whether it is new."""
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise NeedsPerson("to open a pull request, the runner needs GITHUB_TOKEN")
    place = _REPOSITORY.search(remote_url)
    if not place:
        raise NeedsPerson("to open a pull request, the remote's address must end in OWNER/NAME")
    owner, name = place.groups()
    path = f"/repos/{owner}/{name}/pulls"
    wanted = {"state": "open", "head": f"{owner}:{proposal.head}", "base": proposal.base}
    with connect(os.environ.get("GITHUB_API_URL") or PUBLIC_API, token) as client:
        match _ask(client, token, "GET", path, params=wanted):
            case [{"html_url": str(url)}, *_]:
                return url, False
        match _ask(client, token, "POST", path, json=proposal._asdict()):
            case {"html_url": str(url)}:
                return url, True
    raise NeedsPerson("GitHub's answer was not a pull request; check GITHUB_API_URL")


def _ask(client: httpx.Client, token: str, method: str, path: str, **request: Any) -> object:
    try:
        response = client.request(method, path, **request)
    except httpx.HTTPError as error:  # whose text can quote a header, and so the token
        raise RetryLater(f"GitHub did not answer ({type(error).__name__})", 60) from None
    try:
        answer = response.json()
    except ValueError:
        answer = None
    if response.is_success:
        return answer
    words = texts.one_line(_words(answer).replace(token, "GITHUB_TOKEN"))[:500]
    message = f"GitHub answered {response.status_code} to {method} {path}: {words}"
    if response.is_server_error or response.status_code == 429 or "rate limit" in words.lower():
        raise RetryLater(message, 60)
    raise NeedsPerson(message, 300)


def _words(answer: Json | None) -> str:
    match answer:
        case {"message": message, "errors": [{"message": detail}, *_]}:
            return f"{message}: {detail}"
        case {"message": message}:
            return str(message)
    return "it gave no reason"
