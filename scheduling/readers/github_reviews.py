"""Reviews on GitHub that request changes, from people who may write to the repository."""

from collections.abc import Collection, Iterator
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter, ValidationError

from scheduling import patches
from scheduling.github_api import GitHubClient, GitHubError

MAX_PAGES = 30  # of a hundred reviews or comments

_VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")  # COMMENTED and PENDING change none
_MAY_WRITE = ("admin", "write")  # GitHub gives the role "maintain" as "write"

Shape = TypeVar("Shape")


class _Reviewer(BaseModel):
    login: str


class _Review(BaseModel):
    id: int
    state: str
    body: str | None = None
    user: _Reviewer | None = None  # None: the account was deleted


class _ReviewComment(BaseModel):
    pull_request_review_id: int | None = None
    path: str
    body: str
    line: int | None = None  # None: outdated, or about the whole file
    original_line: int | None = None
    side: str | None = None
    diff_hunk: str = ""  # which ends with the line

    def on_its_line(self) -> patches.LineComment:
        line = self.line or self.original_line
        quoted = self.diff_hunk.rpartition("\n")[2][1:] if line else ""
        return patches.LineComment(self.path, line, self.side == "LEFT", quoted, self.body)


class _Collaborator(BaseModel):
    permission: str


def requested_changes(
    client: GitHubClient, repository: str, number: str, handled: Collection[int]
) -> dict[int, str]:
    """A note for each such review, by its id, or raise GitHubError.

    A reviewer's later approval, or a dismissal, withdraws their requests.
    """
    pull = f"/repos/{repository}/pulls/{number}"
    standing: dict[str, list[_Review]] = {}
    for review in _pages(client, f"{pull}/reviews", list[_Review]):  # oldest first
        if review.user and review.state == "CHANGES_REQUESTED":
            standing.setdefault(review.user.login, []).append(review)
        elif review.user and review.state in _VERDICTS:
            standing.pop(review.user.login, None)
    new = [
        (login, review)
        for login, reviews in standing.items()
        for review in reviews
        if review.id not in handled and _may_write(client, repository, login)
    ]
    comments = list(_pages(client, f"{pull}/comments", list[_ReviewComment])) if new else []
    return {
        review.id: patches.with_comments(
            f"{login} requested changes on GitHub.\n\n{review.body or ''}",
            [each.on_its_line() for each in comments if each.pull_request_review_id == review.id],
        )
        for login, review in new
    }


def _may_write(client: GitHubClient, repository: str, login: str) -> bool:
    path = f"/repos/{repository}/collaborators/{quote(login, safe='')}/permission"
    try:
        response = client.request("GET", path)
    except GitHubError as error:
        if error.status == 404:  # as for an app
            return False
        raise
    return _parse(response.content, _Collaborator).permission in _MAY_WRITE


def _pages(client: GitHubClient, path: str, shape: type[list[Shape]]) -> Iterator[Shape]:
    """The Link header says whether more follow. Its address could be any host's."""
    for page in range(1, MAX_PAGES + 1):
        response = client.request("GET", path, params={"per_page": 100, "page": page})
        yield from _parse(response.content, shape)
        if "next" not in response.links:
            return
    raise GitHubError(f"it has over {MAX_PAGES * 100:,} reviews or comments", lasting=True)


def _parse(content: bytes, shape: type[Shape]) -> Shape:
    try:
        return TypeAdapter(shape).validate_json(content)
    except ValidationError:
        raise GitHubError("GitHub's answer had an unknown form", lasting=True) from None
