"""Calling the real git."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from scheduling import texts
from scheduling.client.runner.processes import environment
from workflows.exceptions import Refused

TIMEOUT_SECONDS = 600
MAX_OUTPUT_BYTES = 20 * 2**20
MAX_NAMED_FILES = 50

# Each of these would point git at another repository than the one that it is run in.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SETTINGS = ("core.quotePath=false", "merge.autoStash=false", "color.ui=false")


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

    def at(self, worktree: Path) -> "Git":
        """The ceiling keeps git from finding some outer repository if this one is damaged."""
        env = {**self.env, "GIT_CEILING_DIRECTORIES": str(worktree.parent)}
        return replace(self, folder=worktree, env=env)

    def having(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})

    def online(self) -> "Git":
        """A credential helper may need the token, which no other git and its hooks get."""
        if "GITHUB_TOKEN" not in os.environ:
            return self
        return self.having(GITHUB_TOKEN=os.environ["GITHUB_TOKEN"])

    def __call__(self, *args: str | Path) -> str:
        """What it printed, or raise GitError."""
        outcome = self.run(*args)
        if outcome.status:
            said = texts.fit_end(f"{outcome.stdout}\n{outcome.stderr}".strip(), 4_000)
            raise GitError(f"git {_name(args)} failed in {self.folder}\n{said}")
        return outcome.stdout.removesuffix("\n")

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
        return self.paths("diff", "--name-only", "--no-renames", *args, "--")

    def own_file(self, name: str) -> Path:
        """A file in this worktree's part of the git folder, which goes when the worktree does."""
        return Path(self("rev-parse", "--absolute-git-dir"), name)

    def unmerged(self) -> list[str]:
        return self.changed("--diff-filter=U")

    def run(self, *args: str | Path) -> GitResult:
        """Git gets its own session, and files to print to, so it finishes what it began even if
        the runner is killed. It also finds no terminal on which to wait for a password."""
        env = {k: v for k, v in environment().items() if k not in _REDIRECTIONS}
        env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C", **self.env}
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = subprocess.Popen(
                ["git", "-C", self.folder, *settings, *args],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=env,
                start_new_session=True,
            )
            status = _wait(process, _name(args))
            printed = [
                os.pread(file.fileno(), _size(file.fileno()), 0) for file in (stdout, stderr)
            ]
        return GitResult(status, *(data.decode(errors="replace") for data in printed))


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


def _size(descriptor: int) -> int:
    return min(os.fstat(descriptor).st_size, MAX_OUTPUT_BYTES)
