"""A task's branch, here and on the remote: whose it is, what it has, and what is set aside."""

from collections.abc import Callable
from contextlib import suppress

from scheduling import texts
from scheduling.client.runner.git import contents
from scheduling.client.runner.git.commands import GitError
from scheduling.client.runner.git.repository import PREFIX, Repository
from scheduling.client.runner.git.worktree import Worktree
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.client.server import Json
from workflows import limits

ASIDE = "tickboard-aside/"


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

    def disown_leftovers(self) -> None:
        """Set aside what another task of this key left, and what another clone has dropped."""
        if "id" in self._task:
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

    def pin(self, commit: str) -> None:
        """Set aside all that the branch has beyond this commit."""
        why = f"It goes beyond {commit[:12]}, which was reported, so it is not merged"
        self._set_ours_aside(commit, why)
        theirs = self._theirs()
        if theirs and self._goes_beyond(theirs, commit):
            self._set_theirs_aside(theirs, commit, why)

    def adopt(self) -> None:
        if "id" in self._task:
            self._record("task", str(self._task["id"]))

    def publish(self, tip: str) -> None:
        theirs = self._theirs()
        if not self._repository.remote or (not theirs and self._repository.has_merged(tip)):
            return
        if tip != theirs:
            # The command may have rewritten the branch. What somebody else pushed is not lost.
            lease = f"--force-with-lease={self._ref}:{theirs or ''}"
            try:
                self._repository.push(lease, f"{tip}:{self._ref}")
            except GitError:
                self._repository.fetch()  # a remote that is away is no fault of the work
                raise
        self._record("pushed", tip)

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
        self._repository.remove_worktree(self._worktree.path)
        with self._repository.lock("worktrees"):
            self._git("branch", "-M", self.name, aside)
            if keep:
                self._git("branch", "--no-track", self.name, keep)
        if keep:
            self.adopt()
        self._remark(f"Set {ours[:12]} aside as {aside}, in {self._git.folder}. {why}.")

    def _set_theirs_aside(self, theirs: str, keep: str | None, why: str) -> None:
        aside, lease = self._aside(theirs), f"--force-with-lease={self._ref}:{theirs}"
        self._repository.push(f"{theirs}:refs/heads/{aside}")
        self._repository.push(lease, f"{keep or ''}:{self._ref}")
        self._repository.fetch()
        self._remark(f"Set {theirs[:12]} aside as {aside}, on {self._repository.remote}. {why}.")

    def _goes_beyond(self, tip: str, commit: str) -> bool:
        return not self._git.contains(commit, tip) and not self._repository.has_merged(tip)

    def _aside(self, commit: str) -> str:
        return f"{ASIDE}{self.name.removeprefix(PREFIX)}-{commit[:8]}"

    def _ours(self) -> str | None:
        return self._git.commit_of(self._ref)

    def _theirs(self) -> str | None:
        if not self._repository.remote:
            return None
        return self._git.commit_of(self._repository.remote_ref(self.name))

    def _recorded(self, fact: str) -> str:
        return self._git.run("config", f"branch.{self.name}.tickboard-{fact}").stdout.strip()

    def _record(self, fact: str, value: str) -> None:
        """Git keeps this with the branch: it is renamed and deleted with it."""
        if self._ours() and self._recorded(fact) != value:
            with self._repository.lock("worktrees"):
                self._git("config", f"branch.{self.name}.tickboard-{fact}", value)


def commits_beyond_base(repository: Repository, tip: str) -> list[Json]:
    log = ("rev-list", "--no-merges", f"--max-count={texts.MAX_COMMITS}", "--pretty=oneline")
    lines = repository.git(*log, f"{repository.base_ref}..{tip}", "--").split("\n")
    commits = [line.partition(" ") for line in lines if line]
    return [{"sha": sha, "subject": subject[: limits.TITLE]} for sha, _, subject in commits]


def describe(repository: Repository, branch: str, tip: str) -> Json:
    """The code, as each ending takes it."""
    git, base = repository.git, repository.base_ref
    span = f"{base}...{tip}"
    changed = git.changed(span)
    names = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "-c")
    touched = git.paths("log", *names, f"{base}..{tip}", "--")
    diff = git("diff", "--no-ext-diff", "--no-textconv", "--no-color", span, "--")
    return {
        "branch": branch,
        "base": repository.base,
        "commit": tip,
        "commits": commits_beyond_base(repository, tip),
        "changed_files": changed[: limits.FILES + 1],
        "history_files": sorted(set(touched) - set(changed))[: limits.FILES + 1],
        "diff": texts.fit_start(diff),
    }


def tidy(repository: Repository) -> None:
    """Remove our branches that the base has whole, with their worktrees, unless in use."""
    listing = ("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", f"refs/heads/{PREFIX}")
    merged = repository.git(*listing, "--merged", repository.base_ref).splitlines()
    squashed = set(repository.squashed())
    for line in repository.git(*listing).splitlines():
        tip, _, branch = line.partition(" ")
        if (line in merged or tip in squashed) and branch != repository.base:
            with suppress(RetryLater, GitError), repository.lock(branch, _give_up):
                _remove_if_spent(repository, branch, tip)


def _remove_if_spent(repository: Repository, branch: str, tip: str) -> None:
    path = repository.path_for(branch)
    if repository.git.commit_of(f"refs/heads/{branch}") != tip:
        return
    if path.exists():
        git = repository.git.at(path)
        if repository.checkout_of(branch) != path or git.changed("HEAD"):
            return
        if contents.new_files(git) or contents.stranded(git, repository.base_ref):
            return
    repository.remove_worktree(path)
    with repository.lock("worktrees"):
        repository.git("branch", "-D", branch)


def _give_up() -> None:
    raise RetryLater("it is in use")
