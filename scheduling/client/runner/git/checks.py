"""Setting a worktree up, checking it, and telling whose fault it is if either fails."""

from dataclasses import dataclass

from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.brief import variables
from scheduling.client.runner.git import contents
from scheduling.client.runner.git.commands import Git, GitError
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.results import RETRY_LATER, NeedsPerson, RetryLater

# Git follows a submodule to a folder of this machine only if told to. The repository is trusted:
# its hooks and its checks are run.
_FROM_ANYWHERE = ("-c", "protocol.file.allow=always")


@dataclass(frozen=True)
class Checks:
    """`set_up` and `run` return what went wrong, or ""."""

    repository: Repository
    attempt: Attempt
    setup: str | None
    check: str | None
    retries: int

    def set_up(self, git: Git) -> str:
        """Fill the submodules, and run `--setup` unless it has passed in this worktree."""
        try:
            self._fill_submodules(git)
        except GitError as error:
            return f"filling the submodules failed.\n{error}"
        if not self.setup or git.own_file("tickboard-ready").exists():
            return ""
        self.attempt.say(f"setting up: {self.setup}")
        with contents.not_for_committing(git):
            fault = self._shell("set-up", self.setup, git)
        if not fault:
            git.own_file("tickboard-ready").touch()
        return fault

    def run(self, git: Git) -> str:
        fault = self._check_once(git)
        for _ in range(self.retries):
            if fault:
                fault = self._check_once(git)
        return fault

    def try_the_base(self, base: str, *, with_check: bool) -> None:
        """After a fault: raise NeedsPerson if the base has it too, without the task."""
        repository = self.repository
        scratch = repository.folder / "base.tmp"
        self.attempt.say(f"trying {repository.base} alone")
        with repository.lock("base", self.attempt.raise_if_interrupted):
            try:
                git = repository.add_worktree(scratch, "--detach", base)
                fault = self.set_up(git)
                if with_check and not fault:
                    fault = self._check_once(git)
            finally:
                repository.remove_worktree(scratch)
        if fault:
            raise NeedsPerson(
                f"On {repository.base} alone, {fault}\n"
                f"The set-up or check fails on {repository.base} without this task. Mend that; if "
                "it needs what git ignores, such as .venv, give the runner --setup."
            )

    def _fill_submodules(self, git: Git) -> None:
        if not (git.folder / ".gitmodules").exists():
            return
        if contents.stranded(git, self.repository.base_ref):
            return  # an update would leave that work behind
        with self.repository.lock("worktrees"):  # it writes the config that they share
            git("submodule", "-q", "init")
        git.online()(*_FROM_ANYWHERE, "submodule", "-q", "update", "--init", "--recursive")

    def _check_once(self, git: Git) -> str:
        if not self.check:
            return ""
        self.attempt.say(f"checking: {self.check}")
        return self._shell("check", self.check, git)

    def _shell(self, name: str, script: str, git: Git) -> str:
        env = variables(self.attempt.claim) | {"TICKBOARD_REPO": str(self.repository.checkout)}
        ended = self.attempt.run(["/bin/sh", "-c", script], git.folder, env)
        if not ended.status:
            return ""
        fault = f"the {name} `{script}` failed ({ended.cause}).\n{ended.last_words}".strip()
        if ended.status == RETRY_LATER:
            raise RetryLater(fault, seconds=60)
        return fault
