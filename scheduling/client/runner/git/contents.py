"""What a worktree holds that no commit does: repositories, ignored files, and the set-up's."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from scheduling import file_kinds
from scheduling.client.runner.git.commands import Git

_MADE, _BEFORE, _DIGESTS = "tickboard-made", "tickboard-before", "tickboard-digests"
_LARGEST_READ = 20 * 2**20  # bytes; a larger file is known by its size and time


def untracked(git: Git) -> set[str]:
    """All that git neither has nor ignores, in submodules too. A repository ends in a slash."""
    paths = set(git.paths("ls-files", "--others", "--exclude-standard"))
    for name in _submodules(git):
        paths.update(f"{name}/{path}" for path in untracked(git.at(git.folder / name)))
    return paths


def new_files(git: Git) -> set[str]:
    paths = untracked(git)
    return paths - _as_made(git, paths)


def left_out(git: Git) -> list[str]:
    """What the command made that no commit takes: ignored files, and secrets."""
    paths = _ignored(git) | set(filter(file_kinds.is_secret, untracked(git)))
    return sorted(paths - _as_made(git, paths))


@contextmanager
def not_for_committing(git: Git) -> Iterator[None]:
    """What is made inside is no work of the task's, even if git does not ignore it.

    A link to the checkout's `.venv` is the usual case: the pattern `.venv/` matches no link.
    """
    _write(git, _BEFORE, new_files(git) | set(left_out(git)))
    try:
        yield
    finally:
        note_what_was_made(git)


def note_what_was_made(git: Git) -> None:
    """End `not_for_committing`, if it is open. A runner that was killed has left it so."""
    if git.own_file(_BEFORE).exists():
        made = (untracked(git) | _ignored(git)) - _read(git, _BEFORE)
        digests = {path: _digest(git.folder / path) for path in made}
        git.own_file(_DIGESTS).write_text(json.dumps(digests))
        _write(git, _MADE, made)
        git.own_file(_BEFORE).unlink()


def stage_work(git: Git, base: str, named: Collection[str]) -> None:
    """Stage all but the set-up's files, and new secrets that the task has not `named`."""
    git("add", "--all")
    if submodules := _submodules(git):  # which `add` may skip, if .gitmodules says to ignore them
        git("update-index", "--", *submodules)
    added = set(git.changed("--cached", "--diff-filter=A", base))
    secrets = set(filter(file_kinds.is_secret, added)).difference(named)
    for parent in ("HEAD", "MERGE_HEAD"):
        if secrets and git.commit_of(parent):
            secrets.intersection_update(git.changed("--cached", "--diff-filter=A", parent))
    unwanted = secrets | _as_made(git, added)
    if unwanted:
        _write(git, "tickboard-unwanted", unwanted)
        paths = (
            f"--pathspec-from-file={git.own_file('tickboard-unwanted')}",
            "--pathspec-file-nul",
        )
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


def _as_made(git: Git, paths: set[str]) -> set[str]:
    """Those that the set-up made. Once the command has edited such a file, it is the task's."""
    made = paths and paths & _read(git, _MADE)
    if not made or not git.own_file(_DIGESTS).exists():
        return made
    digests = json.loads(git.own_file(_DIGESTS).read_text())
    return {path for path in made if digests.get(path) == _digest(git.folder / path)}


def _digest(file: Path) -> str:
    try:
        if file.is_symlink() or not file.is_file():
            return ""
        facts = file.stat()
        if facts.st_size > _LARGEST_READ:
            return f"{facts.st_size} {facts.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""


def _ignored(git: Git) -> set[str]:
    """In submodules too, but without caches and installed packages."""
    status = git.paths("status", "--porcelain", "--no-renames", "--ignored=matching", "-uall")
    paths: set[str] = set()
    for entry in status:
        path = git.folder / entry[3:]
        if entry.startswith("!! ") and not any(map(file_kinds.is_cache, Path(entry[3:]).parts)):
            paths.update(str(file.relative_to(git.folder)) for file in _files_in(path))
    for name in _submodules(git):
        paths.update(f"{name}/{path}" for path in _ignored(git.at(git.folder / name)))
    return paths


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    elif not any((path / mark).exists() for mark in ("CACHEDIR.TAG", "pyvenv.cfg")):
        for inner in path.glob("*"):
            if not file_kinds.is_cache(inner.name):
                yield from _files_in(inner)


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
    git.own_file(name).write_bytes(os.fsencode("\0".join(paths)))


def _read(git: Git, name: str) -> set[str]:
    record = git.own_file(name)
    if not record.exists():
        return set()
    return set(os.fsdecode(record.read_bytes()).split("\0")) - {""}
