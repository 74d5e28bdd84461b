"""A repository: its base branch, its remote, and the branches and worktrees that are ours."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from scheduling import texts
from scheduling.client.runner.environment import GITHUB_TOKENS
from scheduling.client.runner.git.commands import Git, GitError
from scheduling.client.runner.git.locks import locked
from scheduling.client.runner.git.remotes import Address
from scheduling.client.runner.results import NeedsPerson
from workflows.exceptions import Invalid

PREFIX = "tickboard/"
ASIDE = "tickboard-aside/"
SQUASHED = "Tickboard-Commit"  # the trailer by which a squash names the commit that it stands for

_NAMELESS = {
    "GIT_AUTHOR_NAME": "Tickboard",
    "GIT_AUTHOR_EMAIL": "tickboard@localhost",
    "GIT_COMMITTER_NAME": "Tickboard",
    "GIT_COMMITTER_EMAIL": "tickboard@localhost",
}


def branch_for(project: str, key: str) -> str:
    return f"{PREFIX}{_safe(project, project.lower())}/{_safe(key, key.upper())}"


def aside_for(branch: str, commit: str) -> str:
    """The branch that keeps a commit which a task's branch, or the base, is not to have."""
    return f"{ASIDE}{branch.removeprefix(PREFIX)}-{commit[:8]}"


def _safe(key: str, usual_case: str) -> str:
    """A name for a ref and a folder that no other key gets, even where case does not count."""
    slug = "-".join(re.findall("[A-Za-z0-9]+", key))
    if slug == key == usual_case:
        return slug
    return f"{slug[:40]}_{hashlib.sha256(key.encode()).hexdigest()[:8]}"


class Checkout(NamedTuple):
    path: Path
    branch: str  # "" if detached
    whole: bool  # neither half made nor deleted


@dataclass(frozen=True)
class Repository:
    git: Git
    base: str
    remote: str | None
    folder: Path  # of the worktrees: beside the repository, so that no tool takes them for a part
    locks: Path
    checkout: Path  # the one that the runner was given, which may be a linked worktree
    base_was_given: bool

    @classmethod
    def open(
        cls,
        path: Path,
        base: str | None,
        remote: str | None,
        passed_env: Mapping[str, str] | None = None,
    ) -> Self:
        """Raise Invalid, with the way out, if tasks could not be worked on there."""
        if not shutil.which("git"):
            raise Invalid("git is not on PATH")
        git = Git(path.resolve())
        found = git.run("rev-parse", "--path-format=absolute", "--git-common-dir")
        if found.status:
            raise Invalid(
                f"{git.folder} is no usable git repository ({found.stderr.strip()}); "
                "run the agent in one, or give --repo PROJECT=PATH"
            )
        base_was_given = bool(base)
        base = base or git("branch", "--show-current")
        if not base:
            raise Invalid(f"{git.folder} is on no branch; give --base BRANCH")
        if remote and remote not in git("remote").splitlines():
            raise Invalid(f'{git.folder} has no remote "{remote}"; `git remote` lists them')
        root = _checkouts(git)[0].path
        env = dict(passed_env or {})
        if not git.succeeds("var", "GIT_COMMITTER_IDENT"):
            env |= _NAMELESS
        locks = Path(found.stdout.removesuffix("\n"), "tickboard")
        checkout = Path(git.run("rev-parse", "--show-toplevel").stdout.removesuffix("\n") or root)
        repository = cls(
            Git(root, env), base, remote, Path(f"{root}.worktrees"), locks, checkout, base_was_given
        )
        if not repository.git.commit_of(repository.base_ref):
            raise Invalid(f'{root} has no commit on a branch "{base}"; make one, or give --base')
        try:
            locks.mkdir(exist_ok=True)
        except OSError as error:
            raise Invalid(f"cannot write in {locks.parent}: {error.strerror}") from error
        return repository

    def onto(self, base: str, *branches: str) -> Self:
        """Fetch, and return the repository of a task that was cut from this base, if from any."""
        ours = self
        if base and self.is_branch_name(base):
            ours = replace(self, base=base)
        ours.fetch(*filter(self.is_branch_name, branches))
        if ours != self and not ours._has_base() and self.base_was_given:
            return self.onto("", *branches)
        ours.require_base()
        for ref in ("refs/heads/tickboard", self.remote_ref("tickboard")):
            if self.git.succeeds("show-ref", "--verify", "-q", ref):
                raise NeedsPerson(
                    f"{self.git.folder} has the branch {ref.split('/', 2)[2]}, so git can make no "
                    f"branch {PREFIX}PROJECT/KEY. Rename that branch"
                )
        return ours

    def require_base(self) -> None:
        """The runner never creates it, least of all on a remote, where it would be published."""
        if not self._has_base():
            raise NeedsPerson(
                f"{self.remote or self.git.folder} has no branch {self.base}, which is the task's "
                "base. Create it there, or give the runner another --base"
            )

    def _has_base(self) -> bool:
        if self.remote:
            return bool(self.git.commit_of(self.remote_ref(self.base)))
        return bool(self.git.commit_of(self.base_ref))

    def is_branch_name(self, name: str) -> bool:
        return bool(name) and self.git.succeeds("check-ref-format", f"refs/heads/{name}")

    def has_remote(self, wanted: str) -> bool:
        """Whether any remote's address ends in this owner/name."""
        listing = self.git.run("config", "--get-regexp", r"^remote\..*\.url$").stdout.splitlines()
        addresses = [Address.parse(line.partition(" ")[2]) for line in listing]
        return any(each and each.repository.lower() == wanted.lower() for each in addresses)

    def recorded(self, branch: str, fact: str) -> str:
        return self.git.run("config", f"branch.{branch}.tickboard-{fact}").stdout.strip()

    def record(self, branch: str, fact: str, value: str) -> None:
        """Git keeps this with the branch: it is renamed and deleted with it."""
        if self.recorded(branch, fact) != value and self.git.commit_of(f"refs/heads/{branch}"):
            with self.lock("worktrees"):
                self.git("config", f"branch.{branch}.tickboard-{fact}", value)

    @property
    def base_ref(self) -> str:
        """With a remote, its base is the one that counts, since other machines merge there."""
        if self.remote and self.git.commit_of(self.remote_ref(self.base)):
            return self.remote_ref(self.base)
        return f"refs/heads/{self.base}"

    def remote_ref(self, branch: str) -> str:
        return f"refs/remotes/{self.remote}/{branch}"

    def tip_of(self, branch: str) -> str | None:
        """The branch's commit, here or on the remote. The remote's, unless ours is ahead of it."""
        ours = self.git.commit_of(f"refs/heads/{branch}")
        theirs = self.remote and self.git.commit_of(self.remote_ref(branch))
        if not theirs or (ours and self.git.contains(ours, theirs)):
            return ours
        return theirs

    def squashed(self) -> list[str]:
        """The commits that were lately squashed into the base."""
        trailers = f"--format=%(trailers:key={SQUASHED},valueonly)"
        return self.git("rev-list", "-1000", trailers, self.base_ref, "--").split("\n")

    def has_merged(self, commit: str) -> bool:
        return self.git.contains(self.base_ref, commit) or commit in self.squashed()

    def path_for(self, branch: str) -> Path:
        return self.folder / branch.removeprefix(PREFIX)

    def lock(
        self, name: str, while_waiting: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        return locked(self.locks / f"{name.replace('/', '+')}.lock", while_waiting)

    def fetch(self, *branches: str) -> None:
        if not self.remote:
            return
        # As patterns, they may match nothing.
        names = dict.fromkeys([self.base, PREFIX.removesuffix("/"), *branches])
        specs = [f"+refs/heads/{name}*:{self.remote_ref(name)}*" for name in names]
        try:
            with self.lock("remote"):
                options = ("-q", "--prune", "--no-write-fetch-head", "--no-recurse-submodules")
                self.git.online()("fetch", *options, self.remote, *specs)
        except GitError as error:
            raise NeedsPerson(str(error)) from error

    def push(self, *args: str) -> None:
        """An error ends with the remote's own words, since a task's card shows the last line."""
        if not self.remote:
            return
        with self.lock("remote"):
            pushed = self.git.online(self._pre_push_without_tokens()).run(
                "push", "-q", self.remote, *args
            )
        if pushed.status:
            said = texts.fit_end(f"{pushed.stdout}\n{pushed.stderr}".strip(), 4_000)
            raise GitError(f"git push failed in {self.git.folder}\n{said}\n{_refusal(said)}")

    def _pre_push_without_tokens(self) -> Path:
        """A folder of hooks, whose only one runs the repository's own."""
        own = self.git("rev-parse", "--path-format=absolute", "--git-path", "hooks/pre-push")
        if not os.access(own, os.X_OK):
            return Path(os.devnull)
        hidden = " ".join(name for name in GITHUB_TOKENS if name not in self.git.env)
        hook = self.locks / "hooks/pre-push"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(
            f'#!/bin/sh\nunset GIT_CONFIG_PARAMETERS {hidden}\nexec {shlex.quote(own)} "$@"\n'
        )
        hook.chmod(0o755)
        return hook.parent

    def checkouts(self) -> list[Checkout]:
        with self.lock("worktrees"):
            return _checkouts(self.git)

    def checkout_of(self, branch: str) -> Path | None:
        having = (each.path for each in self.checkouts() if each.branch == branch and each.whole)
        return next(having, None)

    def add_worktree(self, path: Path, *args: str) -> Git:
        """Make it anew. Git cannot add one while another is being added or removed."""
        self.remove_worktree(path)
        with self.lock("worktrees"):
            self.git("worktree", "add", "-q", path, *args)
        return self.git.at(path)

    def remove_worktree(self, path: Path) -> None:
        with self.lock("worktrees"):
            if any(each.path == path for each in _checkouts(self.git)):
                shutil.rmtree(path, ignore_errors=True)
                self.git("worktree", "remove", "--force", "--force", path)
            for empty in (path.parent, self.folder):
                with suppress(OSError):
                    empty.rmdir()


def _refusal(said: str) -> str:
    """What the remote said, or else git or a hook, on one line."""
    lines = [line.strip() for line in said.splitlines()]
    words = [line.removeprefix("remote:") for line in lines if line.startswith("remote:")]
    if not words:
        words = [line for line in lines if not line.startswith(("To ", "hint:", "error: failed"))]
    return texts.one_line(f"The push was refused: {' '.join(words)}")


def _checkouts(git: Git) -> list[Checkout]:
    """The main one comes first."""
    checkouts = []
    for block in git("worktree", "list", "--porcelain").strip("\n").split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
        path = Path(facts["worktree"])
        whole = path.exists() and facts.get("locked") != "initializing"
        checkouts.append(Checkout(path, facts.get("branch", "").removeprefix("refs/heads/"), whole))
    return checkouts
