"""The merge action.

The merge is made and checked in a worktree of its own, and only then does the base advance, in one
step. So a runner that is killed at any point leaves the base either as it was or merged.
"""

from contextlib import suppress
from dataclasses import dataclass

from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.git.checks import Checks
from scheduling.client.runner.git.commands import Git, GitError, listed
from scheduling.client.runner.git.messages import Messages
from scheduling.client.runner.git.repository import PREFIX, SQUASHED, Repository
from scheduling.client.runner.lease import Ending
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.client.server import Unavailable

MAX_ROUNDS = 5
NO_CHANGE = "Nothing to merge: the task changed no file."


@dataclass(frozen=True)
class Merge:
    """Its user holds the lock on the branch."""

    repository: Repository
    attempt: Attempt
    checks: Checks
    messages: Messages
    branch: str
    commit: str
    squash: bool

    def run(self) -> Ending:
        """Raise NotApproved if the server says no."""
        repository = self.repository
        scratch = repository.folder / "merge.tmp"
        with repository.lock("merge", self.attempt.raise_if_interrupted):
            try:
                for _ in range(MAX_ROUNDS):
                    repository.fetch()
                    repository.require_base()
                    self._wait_for_commands_on_the_base()
                    base = repository.git("rev-parse", repository.base_ref)
                    if repository.has_merged(self.commit):
                        self._ask_the_server([])
                        return self._done(base, self._nothing_to_merge())
                    ending = self._try(repository.add_worktree(scratch, "--detach", base), base)
                    if ending:
                        return ending
            finally:
                repository.remove_worktree(scratch)
        raise RetryLater(
            f"{repository.base} moved during each of {MAX_ROUNDS} tries to merge into it"
        )

    def _wait_for_commands_on_the_base(self) -> None:
        """Such a command may have committed there, which is undone when it ends."""
        repository = self.repository
        checkout = repository.checkout_of(repository.base)
        if not repository.remote and checkout and checkout.is_relative_to(repository.folder):
            raise RetryLater(f"a task's command has {repository.base} checked out in {checkout}")

    def _nothing_to_merge(self) -> str:
        if self.attempt.claim["task"]["commits"]:
            return f"{self.repository.base} already has all of {self.branch}."
        return NO_CHANGE

    def _try(self, git: Git, base: str) -> Ending | None:
        """None if the base moved meanwhile."""
        name = self.repository.base
        self.attempt.say(f"merging {self.branch} into {name}")
        conflicts = self._stage(git)
        if conflicts:
            return _send_back(
                f"{self.branch} has a merge conflict with {name} in: {listed(conflicts)}"
            )
        tree = git("write-tree")
        changed = git.changed(base, tree)
        self._ask_the_server(changed)
        if self.squash and not changed:
            return self._done(base, NO_CHANGE)
        if not self.repository.remote:
            self._refuse_to_touch_uncommitted(base, tree)
        fault = self.checks.set_up(git)  # before the commit, whose hooks may need it
        if fault:
            return self._failed(base, fault, with_check=False)
        merged = self._commit(git, tree)
        fault = self.checks.run(git)
        if fault:
            return self._failed(base, fault, with_check=True)
        self._ask_the_server(changed)  # a person may have acted while the check ran
        if not self._advance(base, merged):
            return None
        return self._done(merged, f"Merged {self.branch} into {name} as {merged[:12]}.")

    def _stage(self, git: Git) -> list[str]:
        """Returns the files in conflict."""
        how = ["--no-ff", "--no-commit"]
        if self.squash:
            how = ["--ff", "--squash"]
        try:
            git("merge", "-q", *how, self.commit)
        except GitError:
            if not git.unmerged():
                raise
        return git.unmerged()

    def _commit(self, git: Git, tree: str) -> str:
        message = self.messages.merge
        if self.squash:
            message = f"{self.messages.squash}\n\n{SQUASHED}: {self.commit}"
        git("commit", "-q", "--cleanup=whitespace", "--allow-empty", "-m", message)
        altered = git.changed(tree, "HEAD")
        if altered:
            raise GitError(f"not merged, since a hook or the set-up changed: {listed(altered)}")
        return git("rev-parse", "HEAD")

    def _failed(self, base: str, fault: str, *, with_check: bool) -> Ending:
        self.checks.try_the_base(base, with_check=with_check)
        return _send_back(f"With {self.repository.base} merged in, {fault}")

    def _ask_the_server(self, changed: list[str]) -> None:
        self.attempt.raise_if_interrupted()
        try:
            self.attempt.lease.ask_to_merge(self.commit, changed)
        except Unavailable as error:
            raise RetryLater(f"not merged yet, since {error}", seconds=0) from error

    def _refuse_to_touch_uncommitted(self, base: str, merged: str) -> None:
        """Git would refuse too, but only after the check had run."""
        checkout = self.repository.checkout_of(self.repository.base)
        if checkout is None:
            return
        git = self.repository.git.at(checkout)
        uncommitted = git.changed("--ignore-submodules", "HEAD")  # which a merge does not touch
        uncommitted += git.paths("ls-files", "--others", "--exclude-standard")
        in_the_way = set(uncommitted) & set(git.changed(base, merged)) & set(git.changed(merged))
        if in_the_way:
            raise NeedsPerson(
                f"the merge waits for you to commit or stash {listed(sorted(in_the_way))} "
                f"in {checkout}",
                seconds=30,
            )

    def _advance(self, base: str, merged: str) -> bool:
        """False if the base has moved on from `base`."""
        repository = self.repository
        try:
            if repository.remote:
                ref = f"refs/heads/{repository.base}"  # the lease keeps it from being created
                repository.push(f"--force-with-lease={ref}:{base}", f"{merged}:{ref}")
            else:
                self._fast_forward(merged)
        except GitError as error:
            repository.fetch()
            if repository.git.commit_of(repository.base_ref) != base:
                return False
            if repository.remote:
                advice = "A protected branch takes pull requests, as in the workflow starter-pr."
                raise NeedsPerson(f"{advice}\n{error}", seconds=300) from error
            raise
        return True

    def _fast_forward(self, commit: str) -> None:
        """Both ways refuse anything but a fast-forward, and keep uncommitted work."""
        repository = self.repository
        checkout = repository.checkout_of(repository.base)
        if checkout:
            repository.git.at(checkout)("merge", "-q", "--ff-only", "--no-overwrite-ignore", commit)
        else:
            target = f"{commit}:refs/heads/{repository.base}"
            repository.git("fetch", "-q", "--no-write-fetch-head", ".", target)

    def _done(self, commit: str, output: str) -> Ending:
        repository = self.repository
        if repository.remote:
            try:
                self._fast_forward(commit)
            except GitError:
                output += f" The local {repository.base} could not follow {repository.remote}'s."
            if self.branch.startswith(PREFIX):
                ref = f"refs/heads/{self.branch}"
                with suppress(GitError):
                    repository.push(f"--force-with-lease={ref}:{self.commit}", f":{ref}")
        self.attempt.say(output)
        return Ending("finish", {"output": output})


def _send_back(note: str) -> Ending:
    return Ending("send-back", {"note": note})
