"""A task's branch, here and on the remote: whose it is, what it has, and what is set aside."""

from collections.abc import Callable

from scheduling import file_kinds
from scheduling.client.runner.git import diffs, tidying
from scheduling.client.runner.git.commands import GitError, listed
from scheduling.client.runner.git.repository import aside_for
from scheduling.client.runner.git.worktree import Worktree
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.client.server import Json

MAX_PUSHES = 3


class TaskBranch:
    """Its user holds the lock on it, and has fetched."""

    def __init__(self, worktree: Worktree, task: Json, remark: Callable[[str], None]) -> None:
        self.name = worktree.branch
        self._worktree = worktree
        self._repository = worktree.repository
        self._git = worktree.repository.git
        self._ref = f"refs/heads/{self.name}"
        self._task = task
        self._remark = remark
        self._seen: str | None = None  # the remote's tip, before the command ran

    def disown_leftovers(self) -> None:
        """Set aside what another task of this key left, and what another clone has dropped."""
        why = "It was left by another task of this key"
        if self._ours() and not self._is_the_tasks():
            self._set_ours_aside(None, why)
        theirs, ours = self._theirs(), self._ours()
        pushed_from_here = theirs and ours and self._git.contains(ours, theirs)
        if theirs and not self._task["branch"] and not pushed_from_here:
            self._set_theirs_aside(theirs, None, why)
        theirs, pushed = self._theirs(), self._recorded("pushed")
        if theirs and pushed and not self._git.contains(theirs, pushed):
            self._set_ours_aside(theirs, f"The branch was rewritten on {self._repository.remote}")
        self._seen = theirs

    def keep(self, commit: str | None) -> None:
        """Set a commit aside if the branch has dropped it, and the base lacks it."""
        tip = self._ours() or self._theirs()
        if not commit or (tip and self._git.contains(tip, commit)):
            return
        aside = self._aside(commit)
        if not self._repository.has_merged(commit) and not self._git.commit_of(aside):
            self._git("update-ref", f"refs/heads/{aside}", commit)
            why = f"It was reported, and {self.name} no longer has it"
            self._remark(f"Set {commit[:12]} aside as {aside}, in {self._git.folder}. {why}.")

    def pin(self, commit: str) -> None:
        """Set aside all that the branch has beyond this commit."""
        why = f"It goes beyond {commit[:12]}, which was reported, so it is not merged"
        self._set_ours_aside(commit, why)
        theirs = self._theirs()
        if theirs and self._goes_beyond(theirs, commit):
            self._set_theirs_aside(theirs, commit, why)

    def adopt(self) -> None:
        self._record("task", str(self._task["id"]))
        self._record("base", self._repository.base)

    def publish(self, tip: str) -> str:
        """Push it, with what others have pushed meanwhile merged in. Returns the new tip."""
        repository = self._repository
        self._refuse_secrets(tip)
        if not repository.remote:
            return tip
        for _ in range(MAX_PUSHES):
            theirs = self._theirs()
            if theirs and theirs != self._seen and not self._git.contains(tip, theirs):
                if not self._worktree.exists:
                    raise RetryLater(f"{self.name} has just changed on {repository.remote}", 1)
                self._worktree.bring_in(theirs)
                tip = self._worktree.git("rev-parse", "HEAD")
                self._remark(f"Merged in {theirs[:12]}, which somebody pushed to {self.name}.")
            if not theirs and repository.has_merged(tip):
                return tip
            if self._push(tip, theirs):
                self._record("pushed", tip)
                return tip
        raise GitError(f"{self.name} changed on {repository.remote} during each try to push it")

    def _push(self, tip: str, theirs: str | None) -> bool:
        """False if the remote's branch is no longer at `theirs`."""
        repository, seen = self._repository, self._seen
        if seen and self._goes_beyond(seen, tip):  # the command has rewritten the branch
            self._copy_aside(seen, "The command dropped it from the branch")
        try:
            if tip != theirs:
                lease = f"--force-with-lease={self._ref}:{theirs or ''}"
                repository.push(lease, f"{tip}:{self._ref}")
        except GitError:
            repository.fetch()  # a remote that is away is no fault of the work
            if self._theirs() == theirs:
                raise
            return False
        return True

    def _refuse_secrets(self, tip: str) -> None:
        """In any commit that is new, since even a file that was removed again would be pushed."""
        base = self._repository.base_ref
        span = [tip, "--not", base, *filter(None, [self._seen])]
        added = diffs.touched(self._git, "--diff-filter=A", *span)
        found = [path for path in added if file_kinds.is_secret(path)]
        secrets = [path for path in found if path not in self._task["files"]]
        if not secrets:
            return
        literal = self._git.having(GIT_LITERAL_PATHSPECS="1")
        first = literal("rev-list", "--full-history", *span, "--", *secrets[:50]).split()[-1]
        raise GitError(
            f"Nothing was pushed or reported. Undo the commits with `git reset --soft "
            f"{first[:12]}^`, and leave the committing to the runner. If the file is no secret, "
            "a person can add its path to the task's files.\n"
            f"A commit has a new file that is named like a secret: {listed(secrets)}"
        )

    def _is_the_tasks(self) -> bool:
        owner = self._recorded("task")
        if owner:
            return owner == str(self._task["id"])
        # An earlier release kept no record, and a task that was never tried has no branch.
        return bool(self._task["branch"] or self._task["last_error"])

    def _set_ours_aside(self, keep: str | None, why: str) -> None:
        """Leave the branch at `keep`, or gone."""
        if self._worktree.exists:
            try:
                self._worktree.commit("--no-verify")
            except GitError as error:
                raise NeedsPerson(f"{self.name} could not be set aside. {error}") from error
        ours = self._ours()
        if not ours or (keep and not self._goes_beyond(ours, keep)):
            return
        aside = self._aside(ours)
        tidying.remove_worktree(self._repository, self.name, self._remark)
        with self._repository.lock("worktrees"):
            self._git("branch", "-M", self.name, aside)
            if keep:
                self._git("branch", "--no-track", self.name, keep)
        if keep:
            self.adopt()
        self._remark(f"Set {ours[:12]} aside as {aside}, in {self._git.folder}. {why}.")

    def _set_theirs_aside(self, theirs: str, keep: str | None, why: str) -> None:
        self._copy_aside(theirs, why)
        lease = f"--force-with-lease={self._ref}:{theirs}"
        self._repository.push(lease, f"{keep or ''}:{self._ref}")
        self._repository.fetch()

    def _copy_aside(self, theirs: str, why: str) -> None:
        aside = self._aside(theirs)
        self._repository.push(f"{theirs}:refs/heads/{aside}")
        self._remark(f"Set {theirs[:12]} aside as {aside}, on {self._repository.remote}. {why}.")

    def _goes_beyond(self, tip: str, commit: str) -> bool:
        return not self._git.contains(commit, tip) and not self._repository.has_merged(tip)

    def _aside(self, commit: str) -> str:
        return aside_for(self.name, commit)

    def _ours(self) -> str | None:
        return self._git.commit_of(self._ref)

    def _theirs(self) -> str | None:
        if not self._repository.remote:
            return None
        return self._git.commit_of(self._repository.remote_ref(self.name))

    def _recorded(self, fact: str) -> str:
        return self._repository.recorded(self.name, fact)

    def _record(self, fact: str, value: str) -> None:
        self._repository.record(self.name, fact, value)
