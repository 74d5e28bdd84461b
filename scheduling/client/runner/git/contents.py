"""What a worktree holds that its commits do not: other repositories, and what `--setup` made."""

from collections.abc import Iterator
from contextlib import contextmanager

from scheduling.client.runner.git.commands import Git

_MADE, _BEFORE = "tickboard-made", "tickboard-before"


def untracked(git: Git) -> set[str]:
    """All that git neither has nor ignores, in submodules too. A repository ends in a slash."""
    paths = set(git.paths("ls-files", "--others", "--exclude-standard"))
    for name in _submodules(git):
        paths.update(f"{name}/{path}" for path in untracked(git.at(git.folder / name)))
    return paths


def new_files(git: Git) -> set[str]:
    return untracked(git) - _read(git, _MADE)


@contextmanager
def not_for_committing(git: Git) -> Iterator[None]:
    """What is made inside is no work of the task's, even if git does not ignore it.

    A link to the checkout's `.venv` is the usual case: the pattern `.venv/` matches no link.
    """
    _write(git, _BEFORE, new_files(git))
    try:
        yield
    finally:
        note_what_was_made(git)


def note_what_was_made(git: Git) -> None:
    """End `not_for_committing`, if it is open. A runner that was killed has left it so."""
    if git.own_file(_BEFORE).exists():
        _write(git, _MADE, untracked(git) - _read(git, _BEFORE))
        git.own_file(_BEFORE).unlink()


def stage_work(git: Git) -> None:
    git("add", "--all")
    if _read(git, _MADE):
        paths = (f"--pathspec-from-file={git.own_file(_MADE)}", "--pathspec-file-nul")
        git.having(GIT_LITERAL_PATHSPECS="1")("rm", "-qf", "--cached", "--ignore-unmatch", *paths)


def stranded(git: Git, base: str) -> list[str]:
    """The repositories inside the worktree whose work a commit would only point to, or miss."""
    new = new_files(git)
    found = [path.removesuffix("/") for path in sorted(new) if path.endswith("/")]
    for name in _submodules(git):
        inner = git.at(git.folder / name)
        has_new_files = any(path.startswith(f"{name}/") for path in new)
        if has_new_files or inner.changed("HEAD") or _unpushed(inner, _pinned(git, base, name)):
            found.append(name)
    return found


def _pinned(git: Git, base: str, submodule: str) -> list[str]:
    """The commit that the base gave it, which need be on no branch of its remote."""
    fork = git.run("merge-base", base, "HEAD").stdout.strip() or base
    return git.run("rev-parse", "--verify", "-q", f"{fork}:{submodule}").stdout.split()


def _unpushed(git: Git, pinned: list[str]) -> bool:
    only_here = ("rev-list", "-1", "--ignore-missing", "HEAD", "--branches", "--not", "--remotes")
    if not git(*only_here, *pinned):
        return False
    # Only the remote can say which tags are its own.
    theirs = git.online().run("ls-remote", "-q", "--heads", "--tags").stdout.split()[::2]
    return bool(git(*only_here, *pinned, *theirs))


def _submodules(git: Git) -> list[str]:
    """Those that are filled."""
    links = [entry for entry in git.paths("ls-files", "--stage") if entry.startswith("160000 ")]
    names = dict.fromkeys(entry.partition("\t")[2] for entry in links)
    return [name for name in names if (git.folder / name / ".git").exists()]


def _write(git: Git, name: str, paths: set[str]) -> None:
    git.own_file(name).write_text("\0".join(paths), encoding="utf-8")


def _read(git: Git, name: str) -> set[str]:
    record = git.own_file(name)
    if not record.exists():
        return set()
    return set(record.read_text(encoding="utf-8").split("\0")) - {""}
