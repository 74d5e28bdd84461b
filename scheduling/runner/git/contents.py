"""What a worktree holds that its commits do not: other repositories, and what `--setup` made."""

from collections.abc import Iterator
from contextlib import contextmanager

from scheduling.runner.git.commands import Git

_MADE = "tickboard-made"


def untracked(git: Git) -> set[str]:
    """All that git neither has nor ignores, in submodules too. A repository ends in a slash."""
    paths = set(git.paths("ls-files", "--others", "--exclude-standard"))
    for name in _submodules(git):
        paths.update(f"{name}/{path}" for path in untracked(git.at(git.folder / name)))
    return paths


def new_files(git: Git) -> set[str]:
    return untracked(git) - _made(git)


@contextmanager
def not_for_committing(git: Git) -> Iterator[None]:
    """What is made inside is no work of the task's, even if git does not ignore it.

    A link to the checkout's `.venv` is the usual case: the pattern `.venv/` matches no link.
    """
    before = new_files(git)
    try:
        yield
    finally:
        git.own_file(_MADE).write_text("\0".join(untracked(git) - before), encoding="utf-8")


def stage_work(git: Git) -> None:
    git("add", "--all")
    if _made(git):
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
    elsewhere = ("--remotes", "--tags", *pinned)
    return bool(
        git("rev-list", "-1", "--ignore-missing", "HEAD", "--branches", "--not", *elsewhere)
    )


def _submodules(git: Git) -> list[str]:
    """Those that are filled."""
    links = [entry for entry in git.paths("ls-files", "--stage") if entry.startswith("160000 ")]
    names = dict.fromkeys(entry.partition("\t")[2] for entry in links)
    return [name for name in names if (git.folder / name / ".git").exists()]


def _made(git: Git) -> set[str]:
    record = git.own_file(_MADE)
    if not record.exists():
        return set()
    return set(record.read_text(encoding="utf-8").split("\0")) - {""}
