"""One task's worktree: getting it ready, committing what a command left, and describing that."""

import re
from pathlib import Path

from scheduling import texts
from scheduling.runner.client import Json
from scheduling.runner.git.commands import GitError
from scheduling.runner.git.repository import Repository
from scheduling.runner.results import NotNow
from workflows import limits

_MARKER = re.compile(rb"^>>>>>>> ", re.MULTILINE)


class Worktree:
    """Its user holds the lock on the branch."""

    def __init__(self, repository: Repository, branch: str, subject: str) -> None:
        self.repository = repository
        self.branch = branch
        self.subject = subject  # of the commits that the runner makes
        self.path = repository.path_for(branch)
        self.git = repository.git.at(self.path)
        self.base_ref = repository.base_ref

    def prepare(self, start: str, *, keep_conflicts: bool) -> list[str]:
        """Bring in `start` and the base as it now is. Returns the files left in conflict."""
        self._check_out(start)
        conflicts = self._conflicts()
        if conflicts:
            return conflicts
        self.commit()  # whatever an attempt that was killed has left
        conflicts = self._merge(start)
        if conflicts:
            return conflicts
        conflicts = self._merge(self.base_ref)
        if conflicts and not keep_conflicts:
            self.git("merge", "--abort")
            return []
        return conflicts

    def unresolved(self) -> list[str]:
        """The files that still have a conflict's markers."""
        marked = self.git.run("grep", "-lzF", f">>>>>>> {self.base_ref}").stdout.split("\0")
        suspects = dict.fromkeys(self.git.unmerged() + marked)
        return [name for name in suspects if _has_marker(self.path / name)]

    def commit(self) -> None:
        """Put all that is in the worktree on the task's branch, wherever the command went."""
        strayed = self.git("branch", "--show-current") != self.branch
        if strayed:
            self.git("checkout", "-q", "--detach")
        self.git("add", "--all")
        if self.git.commit_of("MERGE_HEAD") or self.git.changed("--cached"):
            self.git("commit", "-q", "--cleanup=whitespace", "-m", self.subject)
        if strayed:
            self._return_to_branch()

    def publish(self) -> None:
        if self.repository.remote and not self.git.contains(self.base_ref, "HEAD"):
            # The command may have rewritten the branch. What somebody else pushed is not lost.
            ref = f"refs/heads/{self.branch}"
            seen = self.git.commit_of(self.repository.remote_ref(self.branch)) or ""
            self.repository.push(f"--force-with-lease={ref}:{seen}", f"{ref}:{ref}")

    def describe(self) -> Json:
        """The branch as `finish` takes it."""
        log = ("rev-list", "--no-merges", f"--max-count={texts.MAX_COMMITS}", "--pretty=oneline")
        lines = self.git(*log, f"{self.base_ref}..HEAD", "--").split("\n")
        commits = [line.partition(" ") for line in lines if line]
        span = f"{self.base_ref}...HEAD"
        diff = self.git("diff", "--no-ext-diff", "--no-textconv", "--no-color", span, "--")
        return {
            "branch": self.branch,
            "commits": [
                {"sha": sha, "subject": subject[: limits.TITLE]} for sha, _, subject in commits
            ],
            "changed_files": self.git.changed(span),
            "diff": texts.fit_start(diff),
        }

    def _check_out(self, start: str) -> None:
        if any(each.path == self.path and each.whole for each in self.repository.checkouts()):
            # No git of ours can be running here, so this is from one that was killed.
            Path(self.git("rev-parse", "--absolute-git-dir"), "index.lock").unlink(missing_ok=True)
            return
        elsewhere = self.repository.checkout_of(self.branch)
        if elsewhere:
            raise NotNow(f"{self.branch} is checked out in {elsewhere}; switch that to another")
        if self.repository.git.commit_of(f"refs/heads/{self.branch}"):
            self.repository.add_worktree(self.path, self.branch)
        else:
            self.repository.add_worktree(self.path, "--no-track", "-b", self.branch, start)

    def _conflicts(self) -> list[str]:
        return list(dict.fromkeys(self.git.unmerged() + self.unresolved()))

    def _merge(self, ref: str) -> list[str]:
        """Returns the files in conflict, and leaves them so."""
        try:
            self.git("merge", "-q", "--ff", "-m", f"Bring {self.branch} up to date", ref)
        except GitError:
            conflicts = self.git.unmerged()
            if not conflicts:
                raise
            return conflicts
        return []

    def _return_to_branch(self) -> None:
        strayed_to = self.git("rev-parse", "HEAD")
        if not self.git.commit_of(f"refs/heads/{self.branch}"):
            self.git("branch", self.branch)
        self.git("checkout", "-q", self.branch, "--")
        if self._merge(strayed_to):
            raise GitError(
                f"the command left {self.branch}, and its work conflicts with that branch"
            )


def _has_marker(file: Path) -> bool:
    return file.is_file() and _MARKER.search(file.read_bytes()) is not None
