"""Putting the base back, after a command that committed on it.

People and other jobs move the base too. Git's reflogs tell the command's moves from theirs.
"""

import json
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from scheduling.client.runner.git.commands import Git
from scheduling.client.runner.git.repository import aside_for
from scheduling.client.runner.git.worktree import Worktree
from scheduling.client.runner.results import NeedsPerson

_BEFORE = "tickboard-base"  # a file, so that it outlives a runner that is killed


class _Move(NamedTuple):
    commit: str
    subject: str


def watch(worktree: Worktree) -> None:
    git = worktree.git
    tip = git.commit_of(f"refs/heads/{worktree.repository.base}")
    git.own_file(_BEFORE).write_text(json.dumps([tip, len(_moves(git, "HEAD"))]))


def restore(worktree: Worktree, remark: Callable[[str], None]) -> None:
    """End `watch`, if it is open."""
    git, repository = worktree.git, worktree.repository
    if not git.own_file(_BEFORE).exists():
        return
    before, known_moves = json.loads(git.own_file(_BEFORE).read_text() or "[null, 0]")
    if git("branch", "--show-current") == repository.base:
        git("checkout", "-q", "--detach")
    ref = f"refs/heads/{repository.base}"
    if before and git.commit_of(ref) not in (before, None):
        with repository.lock("merge"):
            _put_back(worktree, before, _moves(git, "HEAD")[known_moves:], remark)
    git.own_file(_BEFORE).unlink()


def _put_back(
    worktree: Worktree, before: str, own: list[_Move], remark: Callable[[str], None]
) -> None:
    git, repository = worktree.git, worktree.repository
    base, ref = repository.base, f"refs/heads/{repository.base}"
    made = {move.commit for move in own if move.subject.startswith("commit")}
    moves = list(takewhile(lambda move: move.commit != before, reversed(_moves(git, ref))))
    good, tip, built_on = before, before, False
    for move in reversed(moves):
        gained = git("rev-list", f"{tip}..{move.commit}", "--").split()
        if move not in own and made.isdisjoint(gained):
            built_on = built_on or good != tip
            if not built_on:
                good = move.commit
        tip = move.commit
    if built_on:
        git.own_file(_BEFORE).unlink()
        remark(f"Warning: the command changed {base} after {good[:12]}, with no review.")
        raise NeedsPerson(
            f"the command changed {base} after {good[:12]}, and somebody has built on that since, "
            f"so it was not put back. Revert the command's commits in {repository.checkout}",
            seconds=3_600,
        )
    if good == tip:
        return
    aside = aside_for(worktree.branch, tip)
    git("update-ref", f"refs/heads/{aside}", tip)
    checkout = repository.checkout_of(base)
    if checkout:
        git.at(checkout)("reset", "-q", "--keep", good)
    else:
        git("update-ref", ref, good, tip)
    remark(
        f"The command changed {base}. Put it back at {good[:12]}, and kept that work as {aside}."
    )


def _moves(git: Git, ref: str) -> list[_Move]:
    """Oldest first."""
    lines = git("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
    return [_Move(*line.partition(" ")[::2]) for line in reversed(lines.split("\n")) if line]
