"""Setting a worktree up, checking it, and telling whose fault it is if either fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.brief import variables
from scheduling.client.runner.git import contents
from scheduling.client.runner.git.commands import Git, GitError
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.git.settings import FILE, WorkSettings
from scheduling.client.runner.results import RETRY_LATER, NeedsPerson, RetryLater

# Git follows a submodule to a folder of this machine only if told to. The repository is trusted:
# its hooks and its checks are run.
_FROM_ANYWHERE = ("-c", "protocol.file.allow=always")


@dataclass(frozen=True)
class Checks:
    """`set_up` and `run` return what went wrong, or ""."""

    repository: Repository
    attempt: Attempt
    settings: WorkSettings

    def set_up(self, git: Git) -> str:
        """Fill the submodules, and run the set-up unless it has passed in this worktree."""
        try:
            self._fill_submodules(git)
        except GitError as error:
            return f"filling the submodules failed.\n{error}"
        if not self.settings.setup or git.own_file("tickboard-ready").exists():
            return ""
        self.attempt.say(f"setting up: {self.settings.setup}")
        with contents.not_for_committing(git):
            fault = self._shell("set-up", self.settings.setup, git)
        if not fault:
            git.own_file("tickboard-ready").touch()
        return fault

    def run(self, git: Git) -> str:
        fault = self._check_once(git)
        for _ in range(self.settings.check_retries):
            if fault:
                fault = self._check_once(git)
        return fault

    def run_on(self, commit: str, name: str) -> str:
        """In a scratch worktree, so that nothing which the check writes is ever committed."""
        with self._scratch(name, commit) as git:
            return self.set_up(git) or self.run(git)

    def try_the_base(self, base: str, *, with_check: bool) -> None:
        """After a fault: raise NeedsPerson if the base has it too, without the task."""
        name = self.repository.base
        self.attempt.say(f"trying {name} alone")
        with self._scratch("base", base) as git:
            fault, advice = self.set_up(git), f"The set-up fails on {name} without this task."
            if with_check and not fault:
                fault, advice = (
                    self._check_once(git),
                    f"The check fails on {name} without this task.",
                )
                if not self.settings.setup:
                    advice += (
                        f" If it needs installed packages, give --setup, or `setup` in {FILE}."
                    )
        if fault:
            raise NeedsPerson(f"On {name} alone, {fault}\n{advice}")

    @contextmanager
    def _scratch(self, name: str, commit: str) -> Iterator[Git]:
        repository, name = self.repository, f"{name.replace('/', '+')}.tmp"
        with repository.lock(name, self.attempt.raise_if_interrupted):
            try:
                yield repository.add_worktree(repository.folder / name, "--detach", commit)
            finally:
                repository.remove_worktree(repository.folder / name)

    def _fill_submodules(self, git: Git) -> None:
        if not (git.folder / ".gitmodules").exists():
            return
        if contents.stranded(git, self.repository.base_ref):
            return  # an update would leave that work behind
        with self.repository.lock("worktrees"):  # it writes the config that they share
            git("submodule", "-q", "init")
        git.online()(*_FROM_ANYWHERE, "submodule", "-q", "update", "--init", "--recursive")

    def _check_once(self, git: Git) -> str:
        if not self.settings.check:
            return ""
        self.attempt.say(f"checking: {self.settings.check}")
        return self._shell("check", self.settings.check, git)

    def _shell(self, name: str, script: str, git: Git) -> str:
        env = variables(self.attempt.claim) | {"TICKBOARD_REPO": str(self.repository.checkout)}
        ended = self.attempt.run(["/bin/sh", "-c", script], git.folder, env)
        if not ended.status:
            return ""
        fault = f"the {name} `{script}` failed ({ended.cause}).\n{ended.last_words}".strip()
        if ended.status == RETRY_LATER:
            raise RetryLater(fault, seconds=60)
        return fault
