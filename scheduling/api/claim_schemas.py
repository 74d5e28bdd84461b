"""The bodies and answers of the routes that agents work through."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field

from scheduling import texts
from scheduling.agents.claims import ClaimRequest
from scheduling.agents.for_review import ForReview
from scheduling.agents.leases import Extras
from scheduling.agents.reports import Code, Report
from scheduling.api.schemas import (
    Body,
    CheckOut,
    Commit,
    EntryOut,
    FileOut,
    Key,
    StepOut,
    TaskDetail,
)
from scheduling.planner.routing import Offer
from scheduling.tasks.edits import TaskEdit
from workflows import limits
from workflows.exceptions import Invalid
from workflows.needs import clean_needs

MAX_PROPOSED_TASKS = 100


class ClaimIn(Body):
    lease_seconds: int = Field(300, ge=1, le=86_400)
    columns: list[Key] = Field([], max_length=limits.COLUMNS, description="Claim only in these.")
    has: list[Key] = Field(
        [], max_length=limits.NEEDS, description="What the agent has that tasks may need."
    )
    only_needed: bool = Field(False, description="Skip tasks that have no needs.")

    def wanted(self, follows: UUID | None = None) -> ClaimRequest:
        offer = Offer(clean_needs(self.has), self.only_needed)
        if offer.only_needed and not offer.has:
            raise Invalid("only_needed would take no task at all; say what the agent has")
        return ClaimRequest(self.lease_seconds, self.columns, follows, offer)


class ClaimAnywhereIn(ClaimIn):
    projects: list[Key] = Field([], fail_fast=True, description="Claim only in these.")


class HeartbeatIn(Body):
    log: str | None = Field(None, description="New output since the last heartbeat.")


class ProposedTask(Body):
    title: str
    description: str | None = None
    key: str | None = None
    workflow: str | None = None
    steps: list[str] | None = Field(None, fail_fast=True)
    priority: str | None = None
    depends_on: list[str] | None = Field(None, fail_fast=True)
    files: list[str] | None = Field(None, fail_fast=True)
    labels: list[str] | None = Field(None, fail_fast=True)
    needs: list[str] | None = Field(None, fail_fast=True)


class EndingIn(Body):
    log: str | None = Field(None, description="New output since the last heartbeat.")
    cost: float | None = Field(
        None,
        ge=0,
        le=texts.MAX_COST,
        description="In any unit, as long as all agents use the same.",
    )
    cost_unknown: bool = Field(
        False, description="The attempt cost money, but the amount is unknown."
    )
    branch: str | None = None
    base: str | None = Field(None, description="The branch that the task is to be merged into.")
    commit: Key | None = Field(None, description="The branch's tip. Default: the newest commit.")
    commits: list[Commit] | None = Field(None, fail_fast=True, description="Newest first.")
    changed_files: list[str] | None = Field(
        None, fail_fast=True, description="The paths that differ from the base."
    )
    history_files: list[str] | None = Field(
        None, fail_fast=True, description="Paths that a commit touched, but the diff does not."
    )
    diff: str | None = None
    file_counts: list[FileOut] | None = Field(
        None, fail_fast=True, description="Each changed file's lines, and whether `diff` has it."
    )
    check: CheckOut | None = Field(None, description="How the check ended, and on which commit.")
    ignored_files: list[str] | None = Field(
        None, fail_fast=True, description="Files that the work made, but no commit has."
    )
    permission_denials: list[str] | None = Field(
        None, fail_fast=True, description="What the agent's own tool refused to do."
    )

    def code(self) -> Code:
        commits = None
        if self.commits is not None:
            commits = [commit.model_dump() for commit in self.commits]
        return Code(
            self.branch,
            commits,
            self.changed_files,
            self.diff,
            self.commit,
            self.base,
            self.history_files,
            ForReview(
                [each.model_dump() for each in self.file_counts or []],
                self.check.model_dump() if self.check else None,
                self.ignored_files,
                self.permission_denials or [],
            ),
        )

    def extras(self) -> Extras:
        return Extras(self.log or "", self.cost, cost_unknown=self.cost_unknown)


class ProposingIn(EndingIn):
    tasks: list[ProposedTask] | None = Field(
        None,
        max_length=MAX_PROPOSED_TASKS,
        fail_fast=True,
        description="New tasks, which begin by awaiting approval.",
    )

    def extras(self) -> Extras:
        edits = [TaskEdit(**task.model_dump()) for task in self.tasks or []]
        return Extras(self.log or "", self.cost, edits, self.cost_unknown)


class FinishIn(ProposingIn):
    output: str | None = None
    question: str | None = Field(None, description="The task waits here for a person's answer.")
    files: list[str] | None = Field(None, fail_fast=True)
    pr_url: str | None = None
    needs_approval: bool = False
    wait: bool = Field(
        False, description="`tasks` are parts of this task, which is claimed again after them."
    )
    claim_next: ClaimAnywhereIn | None = Field(
        None, description="Claims in any of the token's projects."
    )

    def report(self) -> Report:
        return Report(
            output=self.output or "",
            question=self.question or "",
            files=self.files,
            pr_url=self.pr_url,
            needs_approval=self.needs_approval,
            code=self.code(),
            wait=self.wait,
        )


class AgentSendBackIn(ProposingIn):
    note: str


class FailIn(EndingIn):
    error: str | None = None
    retry_later: bool = Field(False, description="Counts as no failure. Waits a minute.")
    retry_after: int | None = Field(
        None, ge=0, le=86_400, description="Counts as no failure. Waits this many seconds."
    )
    needs_person: bool = Field(
        False, description="Counts as no failure. Somebody must mend a fault."
    )

    @property
    def delay(self) -> int | None:
        if (self.retry_later or self.needs_person) and self.retry_after is None:
            return 60
        return self.retry_after


class MergeIn(Body):
    commit: Key = Field(min_length=1)
    changed_files: list[str] = Field(fail_fast=True, description="All that the merge would change.")


class MergeOut(BaseModel):
    commit: str


class LeaseOut(BaseModel):
    lease: UUID
    expires_at: datetime


class DependencyOut(BaseModel):
    key: str
    title: str
    outputs: list[EntryOut]
    unmerged: str | None = Field(None, description="Its branch, if that was never seen merged.")


class ClaimOut(LeaseOut):
    project: str
    task: TaskDetail
    steps: list[StepOut]
    dependencies: list[DependencyOut] = Field(description="What the first few of them reported.")


class Ended(BaseModel):
    lease: UUID
    outcome: str


class FinishOut(Ended):
    next: ClaimOut | None = Field(None, description="With `claim_next`: a claim, or null.")


class LogOut(BaseModel):
    log: str
    running: bool
    agent: str | None
    claimed_at: datetime | None
