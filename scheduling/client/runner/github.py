"""Opening a pull request, with the runner's own GITHUB_TOKEN."""

import math
import os
from typing import NamedTuple

import httpx

from scheduling.client.runner.git.remotes import Address
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.github_api import PUBLIC_API, GitHubClient, GitHubError, web_hosts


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
    address = Address.parse(remote_url)
    if not address:
        raise NeedsPerson("to open a pull request, the remote's address must end in OWNER/NAME")
    api_url = os.environ.get("GITHUB_API_URL") or PUBLIC_API
    if address.host.removeprefix("ssh.").removeprefix("www.") not in web_hosts(api_url):
        raise NeedsPerson(
            f"no pull request was opened: the remote is on {address.host or 'this machine'}, which "
            f"{api_url} does not serve. For GitHub Enterprise, give the runner GITHUB_API_URL. "
            "On any other host, use a workflow that merges, such as starter-merge"
        )
    try:
        with GitHubClient(api_url, token) as client:
            return _find_or_open(client, address.repository, proposal)
    except GitHubError as error:
        message = f"no pull request was opened in {address.repository}: {error.message}"
        if error.lasting:
            raise NeedsPerson(message, 300) from None
        raise RetryLater(message, math.ceil(error.wait or 60)) from None


def _find_or_open(client: GitHubClient, repository: str, proposal: PullRequest) -> tuple[str, bool]:
    listing = _list_open(client, repository, proposal)
    if listing.history:  # it has moved, perhaps to another owner, whom the filter must name
        match _body(client.request("GET", f"/repos/{repository}")):
            case {"full_name": str(repository)}:
                listing = _list_open(client, repository, proposal)
    match _body(listing):
        case [{"html_url": str(url)}, *_]:
            return url, False
    match _body(client.request("POST", f"/repos/{repository}/pulls", json=proposal._asdict())):
        case {"html_url": str(url)}:
            return url, True
    raise NeedsPerson("GitHub's answer was not a pull request; check GITHUB_API_URL")


def _list_open(client: GitHubClient, repository: str, proposal: PullRequest) -> httpx.Response:
    owner = repository.partition("/")[0]
    wanted = {"state": "open", "head": f"{owner}:{proposal.head}", "base": proposal.base}
    return client.request("GET", f"/repos/{repository}/pulls", params=wanted)


def _body(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None
