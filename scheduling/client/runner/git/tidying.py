"""Removing branches and worktrees that have served, with no loss of work."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from scheduling.client.runner.git import contents
from scheduling.client.runner.git.commands import GitError, listed
from scheduling.client.runner.git.repository import PREFIX, Repository
from scheduling.client.runner.results import RetryLater

Say = Callable[[str], None]


def tidy(repository: Repository, say: Say) -> None:
    """Remove the branches, unless in use, that somebody has merged or that hold nothing at all."""
    listing = ("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", f"refs/heads/{PREFIX}")
    merged = repository.git(*listing, "--merged", repository.base_ref).splitlines()
    squashed = set(repository.squashed())
    for line in repository.git(*listing).splitlines():
        tip, _, branch = line.partition(" ")
        if (line in merged or tip in squashed) and branch != repository.base:
            with suppress(RetryLater, GitError), repository.lock(branch, _give_up):
                if _has_served(repository, branch, tip):
                    _remove(repository, branch, say)


def remove_merged(repository: Repository, branch: str, say: Say) -> None:
    """After the task's own merge, whose report nothing here may stop. Its lock is held."""
    with suppress(GitError):
        if repository.git.commit_of(f"refs/heads/{branch}"):
            _remove(repository, branch, say)


def remove_worktree(repository: Repository, branch: str, say: Say) -> None:
    """What the command made there, and no commit has, is moved to a folder beside it."""
    path = repository.path_for(branch)
    files = contents.left_out(repository.git.at(path)) if (path / ".git").exists() else []
    if files:
        names = (path.with_name(f"{path.name}.ignored-{number}") for number in count(1))
        kept = next(name for name in names if not name.exists())
        try:
            for file in files:
                (kept / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path / file, kept / file)
        except OSError as error:
            raise GitError(f"{path} stays, since its ignored files cannot move: {error}") from error
        say(f"Moved what was never committed to {kept}: {listed(files)}")
    repository.remove_worktree(path)


def _has_served(repository: Repository, branch: str, tip: str) -> bool:
    """The base has all of its commits, but it may have none, and its task may be unfinished."""
    if repository.git.commit_of(f"refs/heads/{branch}") != tip:
        return False
    if repository.recorded(branch, "base") not in ("", repository.base):
        return False
    path = repository.path_for(branch)
    if repository.recorded(branch, "built") == tip or not path.exists():
        return True
    return not contents.left_out(repository.git.at(path))


def _remove(repository: Repository, branch: str, say: Say) -> None:
    """Unless its worktree has work that could still be committed."""
    path = repository.path_for(branch)
    if path.exists():
        git = repository.git.at(path)
        if repository.checkout_of(branch) != path or git.changed("HEAD"):
            return
        uncommitted = contents.new_files(git).difference(contents.left_out(git))
        if uncommitted or contents.stranded(git, repository.base_ref):
            return
    remove_worktree(repository, branch, say)
    with repository.lock("worktrees"):
        repository.git("branch", "-D", branch)


def _give_up() -> None:
    raise RetryLater("it is in use")
