"""Where a claim is done: in a worktree of its task's own, or in a checkout as it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.git import tidying
from scheduling.client.runner.git.checkouts import Checkouts
from scheduling.client.runner.git.commands import GitError
from scheduling.client.runner.git.repository import PREFIX, Repository, branch_for
from scheduling.client.runner.git.settings import WorkSettings
from scheduling.client.runner.git.steps import TaskWork
from scheduling.client.runner.lease import Ending
from scheduling.client.runner.results import NeedsPerson


@dataclass(frozen=True)
class Executor:
    checkouts: Checkouts
    settings: WorkSettings
    always: bool = False  # --worktree
    why_no_repository: str = "the runner has no repository"

    def do(self, attempt: Attempt, command: Sequence[str]) -> Ending:
        project, task = attempt.claim["project"], attempt.claim["task"]
        repository = self.checkouts.find(project, task["repository"])
        if not (self.always or task["merges"] or task["branch"].startswith(PREFIX)):
            cwd = None
            if repository and repository is not self.checkouts.current:
                cwd = repository.checkout
            return attempt.ask(command, attempt.claim["steps"], cwd)
        if repository is None:
            raise NeedsPerson(f"the task needs a worktree, but {self.why_no_repository}")
        try:
            return self._in_worktree(repository, attempt, command)
        except GitError as error:  # not over the command's work, so no new attempt would mend it
            raise NeedsPerson(str(error)) from error

    def _in_worktree(
        self, repository: Repository, attempt: Attempt, command: Sequence[str]
    ) -> Ending:
        task = attempt.claim["task"]
        branch = branch_for(attempt.claim["project"], task["key"])
        try:
            with repository.lock(branch, attempt.raise_if_interrupted):
                base = task["base"]
                if not base and repository.recorded(branch, "task") == str(task["id"]):
                    base = repository.recorded(branch, "base")  # no attempt has reported yet
                others = [task["branch"]] if task["branch"] != branch else []
                repository = repository.onto(base, *others)
                work = TaskWork(repository, self.settings.with_the_file_of(repository), attempt)
                ending = work.do(command)
                if work.merged:
                    tidying.remove_merged(repository, branch, attempt.remark)
                return ending
        finally:
            with suppress(GitError):
                tidying.tidy(repository, attempt.console.say)
