"""One task's worktree: getting it ready, and committing what a command left."""

import re
from pathlib import Path

from scheduling.client.runner.git import contents
from scheduling.client.runner.git.commands import GitError, listed
from scheduling.client.runner.git.messages import Messages
from scheduling.client.runner.git.repository import Repository

_MARKER = re.compile(rb"^>>>>>>> ", re.MULTILINE)


class Worktree:
    """Its user holds the lock on the branch."""

    def __init__(self, repository: Repository, branch: str, messages: Messages) -> None:
        self.repository = repository
        self.branch = branch
        self.messages = messages
        self.path = repository.path_for(branch)
        self.git = repository.git.at(self.path)
        self.base_ref = repository.base_ref
        self._owed: str | None = None  # a commit to bring in, once the work here is committed

    @property
    def exists(self) -> bool:
        return any(each.path == self.path and each.whole for each in self.repository.checkouts())

    def recover(self) -> None:
        """From a runner that was killed. Nothing of ours can be running here."""
        if self.exists:
            self.git.own_file("index.lock").unlink(missing_ok=True)
            contents.note_what_was_made(self.git)

    def prepare(self, start: str, *, with_base: bool, keep_conflicts: bool) -> list[str]:
        """Bring in `start` and the base as it now is. Returns the files left in conflict."""
        self._check_out(start)
        conflicts = self._conflicts()
        if conflicts:
            return conflicts
        try:
            self.commit()  # whatever an earlier attempt has left
        except GitError:  # which is for the command to mend
            if not self.git.contains("HEAD", start):
                self._owed = self.git.commit_of(start)
            return []
        conflicts = self._merge(start)
        if conflicts or not with_base:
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

    def commit(self, *options: str) -> None:
        """Put all that is in the worktree on the task's branch, wherever the command went."""
        stranded = contents.stranded(self.git, self.base_ref)
        if stranded:
            raise GitError(
                f"Nothing was committed, and the work stays in {self.path}. Push a submodule's "
                "commits to its own remote; remove the .git of any other folder.\n"
                f"A repository inside it has work that exists nowhere else: {listed(stranded)}"
            )
        strayed = self.git("branch", "--show-current") != self.branch
        if strayed:
            self.git("checkout", "-q", "--detach")
        try:
            self._commit_all(options)
        except GitError:
            if not self.git.changed():
                raise
            self._commit_all(options)  # a formatter's hook refuses, having mended the files
        if strayed:
            self._return_to_branch()
        if self._owed:
            self.bring_in(self._owed)

    def bring_in(self, commit: str) -> None:
        """Merge what the branch has gained elsewhere. The next attempt settles any conflict."""
        conflicts = self._merge(commit)
        if conflicts:
            raise GitError(
                f"the work conflicts with what {self.branch} has gained elsewhere, "
                f"in: {listed(conflicts)}"
            )

    def left_out(self) -> list[str] | None:
        """None if there never was any here, so that another machine's report stands."""
        files, mark = contents.left_out(self.git), self.git.own_file("tickboard-left-out")
        if files:
            mark.touch()
        return files if mark.exists() else None

    def _commit_all(self, options: tuple[str, ...]) -> None:
        contents.stage_work(self.git, self.base_ref, self.messages.task["files"])
        if self.git.commit_of("MERGE_HEAD") or self.git.changed("--cached"):
            # Git takes a commit for empty if it only moves a submodule that it is told to ignore.
            how = ("-q", "--cleanup=whitespace", "--allow-empty", *options)
            self.git("commit", *how, "-m", self.messages.work)

    def _check_out(self, start: str) -> None:
        if self.exists:
            return
        elsewhere = self.repository.checkout_of(self.branch)
        if elsewhere:
            raise GitError(
                f"{self.branch} is checked out in {elsewhere}; switch that checkout to another "
                "branch"
            )
        if self.repository.git.commit_of(f"refs/heads/{self.branch}"):
            self.repository.add_worktree(self.path, self.branch)
        else:
            self.repository.add_worktree(self.path, "--no-track", "-b", self.branch, start)

    def _conflicts(self) -> list[str]:
        return list(dict.fromkeys(self.git.unmerged() + self.unresolved()))

    def _merge(self, ref: str) -> list[str]:
        """Returns the files in conflict, and leaves them so. Hooks have no new work to judge."""
        try:
            message = self.messages.update(self.branch)
            self.git("merge", "-q", "--ff", "--no-verify", "-m", message, ref)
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
