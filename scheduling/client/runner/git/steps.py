"""Doing a claim's steps in its task's worktree: the command's first, then the runner's own."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from scheduling.client.runner import github, results
from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.brief import entries, fenced
from scheduling.client.runner.git import base_guard, branches, diffs
from scheduling.client.runner.git.checks import Checks
from scheduling.client.runner.git.commands import GitError, listed
from scheduling.client.runner.git.merging import NO_CHANGE, Merge
from scheduling.client.runner.git.messages import Messages
from scheduling.client.runner.git.repository import Repository, branch_for
from scheduling.client.runner.git.settings import WorkSettings
from scheduling.client.runner.git.worktree import Worktree
from scheduling.client.runner.lease import Ending
from scheduling.client.runner.results import NeedsPerson, RetryLater
from scheduling.client.server import Json, NotApproved
from scheduling.texts import MAX_COMMITS, first_few, one_line
from workflows import limits
from workflows.definition import Action
from workflows.exceptions import Refused

_SETTING = """\
You are in a git worktree of this task's own, on the branch `{branch}`. Stay on it.
`git diff {base}...` shows what the task has changed so far. Whatever you leave here is committed
for you, so you need not commit. Do not push. Files that git ignores, and new files that are named
like secrets, are left out."""
_CONFLICTS = """

`{base}` has changed, and merging it in left a conflict in: {files}
Edit those files so that they keep the intent of both sides, and remove the markers."""
_NOT_SET_UP = """

Setting this worktree up failed, though it works on `{base}`. Mend that first:

{fault}"""


class TaskWork:
    """Its user holds the lock on the task's branch, and has fetched."""

    def __init__(self, repository: Repository, settings: WorkSettings, attempt: Attempt) -> None:
        self.repository = repository
        self.settings = settings
        self.attempt = attempt
        self.task = attempt.claim["task"]
        self.checks = Checks(repository, attempt, settings)
        self.messages = Messages(self.task, settings.commit_message)
        name = branch_for(attempt.claim["project"], self.task["key"])
        self.worktree = Worktree(repository, name, self.messages)
        self.branch = branches.TaskBranch(self.worktree, self.task, attempt.remark)
        self.merged = False  # by this attempt: all that its own branch has

    def do(self, command: Sequence[str]) -> Ending:
        """A merge is always a claim of its own. A pull request may follow the command's steps."""
        steps = self.attempt.claim["steps"]
        actions = {step["action"] for step in steps}
        prompts = [step for step in steps if step["action"] == Action.PROMPT]
        self.worktree.recover()
        if self.worktree.exists:  # after a runner that was killed
            base_guard.restore(self.worktree, self.attempt.remark)
        branch, tip = self._find_code()
        if Action.MERGE in actions:
            return self._merge_reported(branch, tip)
        if Action.PULL_REQUEST not in actions:
            return self._build(command, prompts, tip)
        if not prompts:
            code = self._publish(tip or self._fresh_start())
            return self._then_propose(self._checked(Ending("finish", {"output": ""} | code)))
        built = self._build(command, prompts, tip)
        try:
            return self._then_propose(built)
        except (GitError, RetryLater) as error:
            # To put it off would run the command again each time, at its cost and without end.
            output = f"{built.body['output']}\n\n{error}".strip()
            question = "The pull request is held up; see the report. Answer to have it tried again."
            asking = {"output": output, "question": question, "needs_approval": False}
            return Ending("finish", built.body | asking)

    def _then_propose(self, ending: Ending) -> Ending:
        body = ending.body
        if ending.action != "finish" or body.get("question") or body.get("wait"):
            return ending
        proposed = self._propose(self.branch.name, body["commit"])
        output = f"{body['output']}\n\n{proposed['output']}".strip()
        return Ending("finish", body | proposed | {"output": output})

    def _find_code(self) -> tuple[str, str | None]:
        """The branch that has the task's code, and its tip. None if no branch has."""
        repository, reported = self.repository, self.task["branch"]
        names = [self.branch.name]
        if repository.is_branch_name(reported):
            names.insert(0, reported)
        self.branch.disown_leftovers()
        for name in names:
            tip = repository.tip_of(name)
            if tip:
                return name, tip
        return self.branch.name, None

    def _reported_commit(self) -> str | None:
        """If this clone has it. A name is no commit, since it could come to mean another."""
        reported = self.task["commit"]
        found: str | None = reported and self.repository.git.commit_of(reported)
        if found and found.startswith(reported):
            return found
        return None

    def _refuse_if_elsewhere(self) -> None:
        """For a task whose code was not found: it must have none, or have been merged."""
        for newest in self.task["commits"][:1]:
            if not self.repository.has_merged(self.task["commit"] or newest["sha"]):
                raise GitError(
                    f"the task's code, on {self.task['branch']}, is not in "
                    f"{self.repository.git.folder}. Runners on several machines need --remote. "
                    f"To begin afresh, make a branch {self.branch.name} and send the task back"
                )

    def _fresh_start(self) -> str:
        self._refuse_if_elsewhere()
        approved = self.task["approved"] and self._reported_commit()
        return approved or self.repository.git("rev-parse", self.repository.base_ref)

    def _merge_reported(self, branch: str, tip: str | None) -> Ending:
        commit = tip
        if self.task["commit"]:
            commit = self._reported_commit()
            if commit and branch == self.branch.name:
                self.branch.pin(commit)
                self.branch.keep(commit)
                self._refuse_what_was_not_shown(commit)
        if not commit:
            self._refuse_if_elsewhere()
            if self.task["commits"]:  # which were squashed into the base, on another machine
                commit = self.task["commit"] or self.task["commits"][0]["sha"]
            elif self.task["branch"] == self.branch.name:
                return Ending("finish", {"output": NO_CHANGE})
            else:
                raise GitError(
                    f"there is no branch {self.task['branch'] or branch} to merge in "
                    f"{self.repository.git.folder}; send the task back, or report its `branch`"
                )
        return self._merge(branch, commit)

    def _refuse_what_was_not_shown(self, commit: str) -> None:
        """The task's page leaves out what the base had at the time, which this base may lack."""
        shown = {each["sha"] for each in self.task["commits"]}
        if len(shown) == MAX_COMMITS or self.repository.has_merged(commit):
            return
        for each in diffs.commits_beyond_base(self.repository, commit):
            if each["sha"] not in shown:
                raise NeedsPerson(
                    f"not merged: {self.repository.base} would also gain {each['sha'][:12]} "
                    f"({each['subject']}), which the task never showed. Send the task back."
                )

    def _merge(self, branch: str, commit: str) -> Ending:
        merge = Merge(
            self.repository,
            self.attempt,
            self.checks,
            self.messages,
            branch,
            commit,
            self.settings.squash,
        )
        try:
            ending = merge.run()
        except NotApproved as error:  # with the code, a person sees what there is to approve
            refusal = results.refusal(RetryLater(f"not merged: {error}", seconds=1))
            if self.repository.has_merged(commit):
                return refusal
            return Ending("fail", refusal.body | self._describe(branch, commit))
        own_tip = self.repository.git.commit_of(f"refs/heads/{self.branch.name}")
        self.merged = ending.action == "finish" and own_tip == commit
        return ending

    def _propose(self, branch: str, commit: str) -> Json:
        repository = self.repository
        if not repository.git.changed(f"{repository.base_ref}...{commit}"):
            output = "No pull request was opened: the task changed no file."
            return {"output": output, "needs_approval": True}
        if not repository.remote:
            raise NeedsPerson("to open a pull request, the runner needs --remote")
        address = repository.git("config", f"remote.{repository.remote}.url")
        title, description = self.messages.title, self.messages.description
        proposal = github.PullRequest(branch, repository.base, title, description)
        url, is_new = github.open_once(address, proposal)
        output = f"Updated {url}"
        if is_new:
            output = f"Opened {url}"
        self.attempt.say(output)
        return {"output": output, "pr_url": url}

    def _build(self, command: Sequence[str], steps: list[Json], tip: str | None) -> Ending:
        worktree = self.worktree
        conflicts = worktree.prepare(
            tip or self._fresh_start(),
            with_base=not self.task["approved"],  # another tip would end the approval
            keep_conflicts=self._was_sent_back(),
        )
        self.branch.adopt()
        setting = self._set_up(conflicts)
        base_guard.watch(worktree)
        try:
            ending = self.attempt.ask(command, steps, worktree.path, setting)
        finally:
            self.branch.keep(self._reported_commit())
            base_guard.restore(worktree, self.attempt.remark)
        finished = ending.action == "finish" and not ending.body.get("question")
        try:
            unresolved = worktree.unresolved()
            if unresolved and finished:
                raise GitError(f"a conflict's markers are still in: {listed(unresolved)}")
            if unresolved or (conflicts and not finished):
                return ending  # the next attempt goes on from here
            worktree.commit()
            code = self._publish(worktree.git("rev-parse", "HEAD")) | self._warnings()
        except Refused as error:
            if ending.action == "fail":
                return ending
            return results.refusal(error)
        if ending.action == "finish":
            code |= self._files(ending.body, code["commit"])
        ending = Ending(ending.action, ending.body | code)
        if finished and not ending.body.get("wait"):
            return self._checked(ending)
        return ending

    def _warnings(self) -> Json:
        warnings: Json = {}
        if self.attempt.denials:
            warnings["permission_denials"] = list(self.attempt.denials)[-limits.FILES :]
        left_out = self.worktree.left_out()
        if left_out is not None:
            warnings["ignored_files"] = left_out[: limits.FILES]
        if left_out:
            self.attempt.remark(f"Not committed, as ignored or secret: {first_few(left_out, 10)}")
        return warnings

    def _checked(self, ending: Ending) -> Ending:
        """Check a finished step's commit, unless it has passed already. A fault sends it back."""
        repository, name, tip = self.repository, self.branch.name, ending.body["commit"]
        if not self.settings.check or not ending.body["changed_files"]:
            return ending
        fault = ""
        if repository.recorded(name, "checked") != f"{tip} {self.settings.check}":
            try:
                fault = self.checks.run_on(tip, name)
            except RetryLater as error:  # no reason to pay for the step again: the merge checks too
                self.attempt.remark(f"Not checked: {error}")
                return ending
            except Refused as error:
                fault = f"the check did not end: {error}"
        body = ending.body | {"check": {"commit": tip, "passed": not fault}}
        if not fault:
            repository.record(name, "checked", f"{tip} {self.settings.check}")
            return Ending("finish", body)
        try:
            self.checks.try_the_base(repository.base_ref, with_check=True)
        except Refused as error:
            self.attempt.remark(f"The check failed, but this task is not the only cause. {error}")
            return Ending("finish", body)
        return results.as_send_back(body, f"On {tip[:12]}, {fault}")

    def _set_up(self, conflicts: list[str]) -> str:
        """Returns what the command is told of its worktree."""
        base_ref = self.worktree.base_ref
        base = base_ref.split("/", 2)[2]
        setting = _SETTING.format(branch=self.branch.name, base=base)
        if conflicts:
            setting += _CONFLICTS.format(base=base, files=one_line(listed(conflicts)))
        fault = self.checks.set_up(self.worktree.git)
        if fault:
            self.checks.try_the_base(base_ref, with_check=False)
            setting += _NOT_SET_UP.format(base=base, fault=fenced(fault))
        return setting

    def _publish(self, tip: str) -> Json:
        code = self._describe(self.branch.name, self.branch.publish(tip))
        if code["commits"]:
            self.repository.record(self.branch.name, "built", code["commit"])
        return code

    def _describe(self, branch: str, tip: str) -> Json:
        return diffs.describe(self.repository, branch, tip)

    def _was_sent_back(self) -> bool:
        """Then the step is to mend the code, so it settles conflicts too. A review does not."""
        kinds = [entry["kind"] for entry in entries(self.task)]
        return [kind for kind in kinds if kind in ("output", "note")][-1:] == ["note"]

    def _files(self, body: Json, tip: str) -> Json:
        """The task keeps the files that it named, and also holds those that it changed."""
        named = body.get("files")
        if named is None:
            named = self.task["files"]
        changed = self.repository.git.changed(f"{self.repository.base_ref}...{tip}")
        if not changed or not isinstance(named, list):
            return {}
        return {"files": _as_task_files([*map(str, named), *changed])}


def _as_task_files(paths: list[str]) -> list[str]:
    """Folders stand in for paths that are too long or too many, and `?` for a control character."""
    parts = [PurePosixPath(re.sub(r"[\x00-\x1f]", "?", path)).parts for path in paths]
    for depth in range(max(map(len, parts)), 0, -1):
        covering = list(dict.fromkeys("/".join(each[:depth]) for each in parts))
        if len(covering) <= limits.FILES and max(map(len, covering)) <= limits.PATH:
            return covering
    return ["**"]
