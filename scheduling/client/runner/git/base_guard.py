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


class _Damage(NamedTuple):
    good: str  # the base, before the command's first move
    tip: str
    built_on: bool  # somebody else has moved it since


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
    moved = before and git.commit_of(f"refs/heads/{repository.base}") not in (before, None)
    own = _moves(git, "HEAD")[known_moves:] if moved else []
    try:
        if moved and _judge(worktree, before, own):
            with repository.lock("merge"):  # which may have moved the base again
                _put_back(worktree, _judge(worktree, before, own), remark)
    finally:
        git.own_file(_BEFORE).unlink()


def _judge(worktree: Worktree, before: str, own: list[_Move]) -> _Damage | None:
    """A move is the command's if this worktree made it, or made a commit that it brought."""
    git = worktree.git
    made = {move.commit for move in own if move.subject.startswith("commit")}
    newest_first = reversed(_moves(git, f"refs/heads/{worktree.repository.base}"))
    moves = list(takewhile(lambda move: move.commit != before, newest_first))
    good, tip, built_on = before, before, False
    for move in reversed(moves):
        gained = git("rev-list", f"{tip}..{move.commit}", "--").split()
        if move not in own and made.isdisjoint(gained):
            built_on = built_on or good != tip
            if not built_on:
                good = move.commit
        tip = move.commit
    return _Damage(good, tip, built_on) if good != tip else None


def _put_back(worktree: Worktree, damage: _Damage | None, remark: Callable[[str], None]) -> None:
    if damage is None:
        return
    git, repository = worktree.git, worktree.repository
    base, (good, tip, built_on) = repository.base, damage
    if built_on:
        raise NeedsPerson(
            f"the command changed {base} after {good[:12]}, and somebody has built on that since, "
            f"so it was not put back. Revert the command's commits in {repository.checkout}",
            seconds=3_600,
        )
    aside = aside_for(worktree.branch, tip)
    git("update-ref", f"refs/heads/{aside}", tip)
    checkout = repository.checkout_of(base)
    if checkout:
        git.at(checkout)("reset", "-q", "--keep", good)
    else:
        git("update-ref", f"refs/heads/{base}", good, tip)
    remark(
        f"The command changed {base}. Put it back at {good[:12]}, and kept the command's work as "
        f"{aside}."
    )


def _moves(git: Git, ref: str) -> list[_Move]:
    """Oldest first."""
    lines = git("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--")
    return [_Move(*line.partition(" ")[::2]) for line in reversed(lines.split("\n")) if line]
