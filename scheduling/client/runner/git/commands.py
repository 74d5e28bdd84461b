"""Calling the real git."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from scheduling import texts
from scheduling.client.runner import environment
from scheduling.client.runner.results import NeedsPerson
from workflows.exceptions import Refused

TIMEOUT_SECONDS = 600
MAX_OUTPUT_BYTES = 20 * 2**20
MAX_NAMED_FILES = 50

# Each of these would point git at another repository than the one that it is run in.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SETTINGS = ("core.quotePath=false", "merge.autoStash=false", "color.ui=false")
# Without it, `ignore = all` in .gitmodules hides that a submodule has moved.
WITH_SUBMODULES = "--ignore-submodules=untracked"

_NOT_SIGNED = (
    "git could not sign a commit. The runner has no terminal on which to ask for a passphrase: "
    "unlock the key in gpg-agent or ssh-agent, or set commit.gpgSign to false in this repository"
)


class GitError(Refused):
    pass


class GitResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    hooks: Path | None = None  # in place of the repository's own

    def at(self, worktree: Path) -> "Git":
        """The ceiling keeps git from finding some outer repository if this one is damaged."""
        env = {**self.env, "GIT_CEILING_DIRECTORIES": str(worktree.parent)}
        return replace(self, folder=worktree, env=env)

    def having(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def online(self, hooks: Path = Path(os.devnull)) -> "Git":
        """A credential helper may need GitHub's tokens. No hook may see them, so none is run."""
        names = [name for name in environment.GITHUB_TOKENS if name in os.environ]
        if not names:
            return self
        return replace(self.having(**{name: os.environ[name] for name in names}), hooks=hooks)

    def __call__(self, *args: str | Path) -> str:
        """What it printed, or raise GitError."""
        outcome = self.run(*args)
        if outcome.status:
            raise self._error(args, f"{outcome.stdout}\n{outcome.stderr}")
        return outcome.stdout.removesuffix("\n")

    @contextmanager
    def printing(self, *args: str) -> Iterator[IO[bytes]]:
        """A file with all that it printed, however much, or raise GitError."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            if self._run(args, stdout, stderr):
                raise self._error(args, _text(stderr))
            stdout.seek(0)
            yield stdout

    def succeeds(self, *args: str | Path) -> bool:
        return self.run(*args).status == 0

    def paths(self, command: str, *args: str) -> list[str]:
        return [path for path in self(command, "-z", *args).split("\0") if path]

    def commit_of(self, name: str) -> str | None:
        found = self.run("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
        return found.stdout.strip() or None

    def contains(self, tip: str, commit: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", commit, tip)

    def changed(self, *args: str) -> list[str]:
        return self.paths("diff", "--name-only", "--no-renames", WITH_SUBMODULES, *args, "--")

    def own_file(self, name: str) -> Path:
        """A file in this worktree's part of the git folder, which goes when the worktree does."""
        return Path(self("rev-parse", "--absolute-git-dir"), name)

    def unmerged(self) -> list[str]:
        return self.changed("--diff-filter=U")

    def run(self, *args: str | Path) -> GitResult:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            return GitResult(self._run(args, stdout, stderr), _text(stdout), _text(stderr))

    def _run(self, args: tuple[str | Path, ...], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        """Git gets its own session, and files to print to, so it finishes what it began even if
        the runner is killed. It also finds no terminal on which to wait for a password."""
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        if self.hooks:
            settings += ["-c", f"core.hooksPath={self.hooks}"]
        with environment.for_one_program() as usual:
            env = {name: value for name, value in usual.items() if name not in _REDIRECTIONS}
            env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C"}
            process = subprocess.Popen(
                ["git", "-C", self.folder, *settings, *args],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**env, **self.env},
                start_new_session=True,
            )
            return _wait(process, _name(args))

    def _error(self, args: tuple[str | Path, ...], printed: str) -> Refused:
        said = texts.fit_end(printed.strip(), 4_000)
        signs = ("config", "--bool", "commit.gpgSign")
        if "failed to write commit object" in said and self.run(*signs).stdout.strip() == "true":
            return NeedsPerson(f"{said}\n{_NOT_SIGNED}")
        return GitError(f"git {_name(args)} failed in {self.folder}\n{said}")


def listed(paths: list[str]) -> str:
    return texts.first_few(paths, MAX_NAMED_FILES)


def _name(args: tuple[str | Path, ...]) -> str:
    if args[0] == "-c":
        return _name(args[2:])
    return str(args[0])


def _wait(process: subprocess.Popen[bytes], name: str) -> int:
    try:
        return process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)  # it is not reaped yet, so the id is still its own
        process.wait()
        raise GitError(f"git {name} did not end within {TIMEOUT_SECONDS} s") from None


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")
