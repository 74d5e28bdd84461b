from datetime import datetime
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import BaseModel, Field, model_validator

from scheduling.planner.gates import Reason
from scheduling.tasks.edits import TaskEdit
from workflows import limits

MAX_BODY_VALUES = 50_000  # in the JSON of one request

Key = Annotated[str, Field(max_length=limits.KEY, pattern=r"^[^\x00]*$")]


class Body(BaseModel, extra="forbid"):
    @model_validator(mode="before")
    @classmethod
    def _within_the_limit(cls, body: Any) -> Any:
        """Judging a value, and wording what is wrong with it, costs far more than parsing it."""
        pending, count = [body], 0
        while pending:
            value = pending.pop()
            if isinstance(value, dict | list):
                count += len(value)
                if count > MAX_BODY_VALUES:
                    raise ValueError(f"it has more than the limit of {MAX_BODY_VALUES:,} values")
                pending += value.values() if isinstance(value, dict) else value
        return body


class Versioned(Body):
    version: int | None = Field(
        None,
        description="The version that you last saw. If the task has changed since, you get 409, "
        "`stale`.",
    )


class TaskFields(Body):
    title: str | None = None
    description: str | None = None
    workflow: str | None = Field(
        None, description="Null or empty: the rules' choice, or the default."
    )
    steps: list[str] | None = Field(
        None, fail_fast=True, description="The optional steps switched on. Null: the defaults."
    )
    column: str | None = None
    priority: str | None = Field(None, examples=["urgent", "high", "normal", "low"])
    depends_on: list[str] | None = Field(None, fail_fast=True, examples=[["12", "api/7"]])
    unplaced_links: list[str] | None = Field(None, fail_fast=True)
    parent: str | None = Field(None, description="A key in the same project. Null: none.")
    epic: bool | None = None
    files: list[str] | None = Field(None, fail_fast=True)
    labels: list[str] | None = Field(None, fail_fast=True)
    needs: list[str] | None = Field(None, fail_fast=True, description="The task's own.")
    paused: bool | None = None
    planning: bool | None = None
    awaiting_approval: bool | None = None
    pr_url: str | None = None
    created_at: datetime | None = None
    key: str | None = Field(None, description="A new task with none gets the next number.")

    def as_edit(self, **fixed: Any) -> TaskEdit:
        fields = self.model_dump(exclude_unset=True) | fixed
        if "workflow" in fields:
            fields["workflow"] = self.workflow or ""
        if "parent" in fields:
            fields["parent"] = self.parent or ""
        if "steps" in fields and self.steps is None:
            fields["default_steps"] = True
        if self.created_at and timezone.is_naive(self.created_at):
            zone = timezone.get_default_timezone()
            fields["created_at"] = timezone.make_aware(self.created_at, zone)
        return TaskEdit(**fields)


class TaskChanges(TaskFields, Versioned):
    pass


class TaskQuery(BaseModel):
    limit: int = Field(100, ge=1, le=1_000)
    offset: int = Field(0, ge=0, le=1_000_000_000)
    column: Key | None = None
    finished: bool | None = None
    parent: Key | None = Field(None, description="Only the children of the task with this key.")
    label: str | None = Field(None, description="In any letter case.")
    workflow: Key | None = Field(None, description="The workflow that the task should follow.")
    reason: Reason | None = Field(None, description="One of its reasons to wait.")
    needs_person: bool = Field(False, description="Only tasks that nobody but a person can move.")
    q: str | None = Field(None, description="Words of its key, title, labels or files.")
    whole: bool = Field(False, description="Cut no text, however large the answer.")


class SelectionIn(Versioned):
    workflow: str
    step_ids: list[str] | None = Field(
        None, fail_fast=True, description="Optional steps; null: the defaults."
    )


class MoveIn(Versioned):
    column: str = Field(min_length=1)
    merged_by_hand: bool = Field(False, description="Your word that you merged its code yourself.")


class ApproveIn(Versioned):
    commit: Key | None = Field(
        None, description="As you last saw it. To approve code, give this or `version`."
    )


class CancelIn(Versioned):
    note: str = ""
    children: bool = Field(False, description="Cancel its unfinished descendants too.")


class EventIn(Body):
    name: str = ""


class NoteIn(Versioned):
    note: str


class Waiting(BaseModel):
    reason: Reason
    on: list[str]
    text: str


class BlockerOut(BaseModel):
    task: str
    column: str = ""
    column_name: str = ""


class RootBlocker(BlockerOut):
    waiting: list[Waiting]


class Approved(BaseModel):
    by: str
    at: datetime
    commit: str | None


class Cancelled(BaseModel):
    by: str
    at: datetime
    note: str


class ChildrenOut(BaseModel):
    count: int
    finished: int = Field(description="Cancelled children are included.")
    cancelled: int
    cost: float


class TaskOut(BaseModel):
    project: str
    key: str
    title: str
    description: str
    workflow: str
    source: Literal["selection", "rule", "project-default"]
    rule: str | None
    why_workflow: str
    requirements: list[str] = Field(description="The names of the requirements that apply.")
    needs: list[str] = Field(description="All that a claim of it needs now.")
    approved: Approved | None
    version: int
    labels: list[str]
    column: str
    finished: bool
    cancelled: Cancelled | None = Field(description="A cancelled task is also `finished`.")
    priority: str
    depends_on: list[str]
    unplaced_links: list[str] = Field([], description="Blocking issues that were not imported.")
    parent: str | None = None
    epic: bool = False
    children: ChildrenOut | None = Field(None, description="Null if it has none, and in a claim.")
    files: list[str]
    paused: bool
    planning: bool
    awaiting_approval: bool
    question: str = Field(description="What its agent has asked, until it is answered.")
    cleared: bool
    failures: int
    cost: float = Field(description="All that agents have reported so far.")
    cost_unknown: bool = Field(False, description="An attempt's cost is missing from `cost`.")
    last_error: str
    pr_url: str
    created_at: datetime
    waiting: list[Waiting]
    waiting_since: datetime | None = None
    blockers: list[BlockerOut] = []
    root_blocker: RootBlocker | None
    cut: list[str] = Field([], description="The fields whose text was cut, to bound the answer.")


class StepOut(BaseModel):
    key: str
    name: str
    prompt: str
    action: str = Field(examples=["prompt", "merge"])


class EntryOut(BaseModel):
    kind: Literal["output", "note", "question", "answer"] = "output"
    at: datetime
    by: str
    column: str
    text: str


class Commit(BaseModel):
    sha: str = Field(max_length=limits.KEY)
    subject: str = ""


class FileOut(BaseModel):
    path: str
    added: int = Field(ge=0, description="Lines. A binary file has none.")
    removed: int = Field(ge=0)
    shown: bool = Field(True, description="False: the diff had no room for this file.")
    generated: bool = Field(False, description="A lock file, or marked linguist-generated.")


class CheckOut(BaseModel):
    commit: Key
    passed: bool


class DiffOut(BaseModel):
    branch: str
    base: str
    commit: str | None
    commits: list[Commit]
    changed_files: list[str]
    diff: str
    files: list[FileOut] = Field(description="Empty if the agent reported no counts.")
    check: CheckOut | None = Field(description="The last check, which may be of an older commit.")
    ignored_files: list[str] = Field(description="Files that the work made, but no commit has.")
    permission_denials: list[str] = Field(description="What the agent's own tool refused to do.")
    version: int = Field(description="The task's version. Send it to approve this diff.")


class TaskDetail(TaskOut):
    steps: list[StepOut]
    outputs: list[EntryOut]
    notes: list[EntryOut] = Field(description="Send-backs, questions and answers.")
    id: int = Field(description="Unlike a key, it is never given to another task.")
    branch: str = ""
    base: str = Field(
        "", description="The branch that the task's branch was cut from, as last reported."
    )
    repository: str = Field("", description="Its project's, as owner/name.")
    merges: bool = Field(False, description="Its workflow has a merge or pull-request step.")
    commit: str | None = Field(None, description="The branch's tip, as last reported.")
    commits: list[Commit] = Field([], description="Newest first.")
    github_issue: int | None = Field(
        None, description="The issue's number, if the task came from GitHub."
    )
    issue_repository: str = Field(
        "", description="That issue's repository, if the export had its `url`."
    )


class TaskPage(BaseModel):
    items: list[TaskOut]
    count: int


class Problem(BaseModel):
    code: str
    message: str


class ErrorOut(BaseModel):
    error: Problem


ERRORS: dict[object, object] = {frozenset({400, 401, 403, 404, 409, 413, 422, 503}): ErrorOut}
