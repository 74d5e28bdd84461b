"""Doing a claim's steps in its task's worktree: the command's first, then the merge."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from scheduling.runner import results
from scheduling.runner.attempt import Attempt
from scheduling.runner.brief import entries
from scheduling.runner.client import Ending, Json
from scheduling.runner.git.commands import GitError
from scheduling.runner.git.merging import Merge, listed
from scheduling.runner.git.repository import Repository, branch_for
from scheduling.runner.git.worktree import Worktree
from scheduling.runner.results import NotNow
from scheduling.texts import one_line
from workflows import limits
from workflows.definition import Action
from workflows.exceptions import Refused

_SETTING = """\
You are in a git worktree of this task's own, on the branch `{branch}`. Stay on it.
`git diff {base}...` shows what the task has changed so far. Whatever you leave here is committed
for you, so you need not commit. Do not push."""
_CONFLICTS = """

`{base}` has changed, and merging it in left a conflict in: {files}
Edit those files so that they keep the intent of both sides, and remove the markers."""


@dataclass(frozen=True)
class Workshop:
    """The repositories that a runner works in."""

    repositories: Mapping[str, Repository]  # by project
    default: Repository | None
    check: str | None

    def do(self, attempt: Attempt, command: Sequence[str]) -> Ending:
        project = attempt.claim["project"]
        repository = self.repositories.get(project, self.default)
        if repository is None:
            raise NotNow(f"the runner has no repository for it; give --repo {project}=PATH", 60)
        work = _Work(repository, attempt)
        try:
            with repository.lock(work.branch, attempt.raise_if_interrupted):
                return work.do(command, self.check)
        finally:
            with suppress(GitError):
                repository.tidy()


class _Work:
    def __init__(self, repository: Repository, attempt: Attempt) -> None:
        self.repository = repository
        self.attempt = attempt
        self.task = attempt.claim["task"]
        self.branch = branch_for(attempt.claim["project"], self.task["key"])
        self.subject = one_line(f"{self.task['key']}: {self.task['title']}")

    def do(self, command: Sequence[str], check: str | None) -> Ending:
        steps = self.attempt.claim["steps"]
        prompts = [step for step in steps if step["action"] != Action.MERGE]
        branch, tip = self._find_code()
        if prompts == steps:
            return self._build(command, prompts, tip)
        if not prompts:
            return self._merge(branch, tip, check)
        built = self._build(command, prompts, tip)
        if built.action != "finish" or built.body.get("question"):
            return built
        if built.body.get("needs_approval"):
            question = f"The agent asked for approval. Answer to have {self.branch} tried again."
            return Ending("finish", built.body | {"question": question, "needs_approval": False})
        merged = self._merge(self.branch, self.repository.tip_of(self.branch), check)
        if merged.action != "finish":
            return Ending(merged.action, merged.body | results.cost_of(built.body))
        output = f"{built.body['output']}\n\n{merged.body['output']}".strip()
        return Ending("finish", built.body | {"output": output})

    def _find_code(self) -> tuple[str, str | None]:
        """The branch that has the task's code, and its commit. None if there is no code yet."""
        repository, reported = self.repository, self.task["branch"]
        names = [self.branch]
        if reported and repository.git.succeeds("check-ref-format", f"refs/heads/{reported}"):
            names.insert(0, reported)
        repository.fetch(*(name for name in names if name != self.branch))
        for name in names:
            tip = repository.tip_of(name)
            if tip:
                return name, tip
        for commit in self.task["commits"][:1]:
            known = repository.git.commit_of(commit["sha"])
            if not known or not repository.git.contains(repository.base_ref, known):
                raise GitError(
                    f"the task's branch {reported} is not in {repository.git.folder}. Runners on "
                    f"several machines need --remote. To begin afresh, make a branch {self.branch}"
                )
        return self.branch, None

    def _merge(self, branch: str, tip: str | None, check: str | None) -> Ending:
        if tip:
            return Merge(self.repository, self.attempt, branch, tip, self.subject, check).run()
        if self.task["commits"]:
            return Ending("finish", {"output": f"{self.repository.base} already has its commits."})
        if self.task["branch"] == self.branch:
            return Ending("finish", {"output": "Nothing to merge: the task changed no file."})
        raise GitError(
            f"there is no branch {self.task['branch'] or self.branch} to merge in "
            f"{self.repository.git.folder}; build the task with --worktree, or report its `branch`"
        )

    def _build(self, command: Sequence[str], steps: list[Json], tip: str | None) -> Ending:
        worktree = Worktree(self.repository, self.branch, self.subject)
        conflicts = worktree.prepare(tip or worktree.base_ref, keep_conflicts=self._was_sent_back())
        base = worktree.base_ref.split("/", 2)[2]
        setting = _SETTING.format(branch=self.branch, base=base)
        if conflicts:
            setting += _CONFLICTS.format(base=base, files=one_line(listed(conflicts)))
        ending = self.attempt.ask(command, steps, worktree.path, setting)
        finished = ending.action == "finish" and not ending.body.get("question")
        try:
            unresolved = worktree.unresolved()
            if unresolved and finished:
                raise GitError(f"a conflict's markers are still in: {listed(unresolved)}")
            if unresolved or (conflicts and not finished):
                return ending  # the next attempt goes on from here
            worktree.commit()
            worktree.publish()
            if ending.action == "finish":
                return Ending("finish", self._with_code(ending.body, worktree.describe()))
        except Refused as error:
            if ending.action != "fail":
                return results.refusal(error, instead_of=ending)
        return ending

    def _was_sent_back(self) -> bool:
        """Then the step is to mend the code, so it settles conflicts too. A review does not."""
        kinds = [entry["kind"] for entry in entries(self.task)]
        return [kind for kind in kinds if kind in ("output", "note")][-1:] == ["note"]

    def _with_code(self, body: Json, code: Json) -> Json:
        """The task keeps the files that it named, and also holds those that it changed."""
        named = body.get("files")
        if named is None:
            named = self.task["files"]
        if code["changed_files"] and isinstance(named, list):
            body = body | {"files": _as_task_files([*map(str, named), *code["changed_files"]])}
        return body | code | {"changed_files": code["changed_files"][: limits.FILES + 1]}


def _as_task_files(paths: list[str]) -> list[str]:
    """Folders stand in for paths that are too long or too many, and `?` for a control character."""
    parts = [PurePosixPath(re.sub(r"[\x00-\x1f]", "?", path)).parts for path in paths]
    for depth in range(max(map(len, parts)), 0, -1):
        covering = list(dict.fromkeys("/".join(each[:depth]) for each in parts))
        if len(covering) <= limits.FILES and max(map(len, covering)) <= limits.PATH:
            return covering
    return ["**"]
