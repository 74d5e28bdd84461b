"""What the planner is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.records import Config, Selection
from workflows.rules import RuleSpec


class TaskState(NamedTuple):
    """One unfinished task. A tuple, because a tick builds thousands."""

    id: int
    key: str
    column_id: int
    entered_at: datetime | None  # loaded only where the column is `timed`
    files: str = ""
    version: int = 1
    labels: str = ""
    priority: int = 2
    planned: bool = False
    required: str = ""
    claim_needs: str = ""
    retry_at: datetime | None = None
    leased_until: datetime | None = None
    # Most tasks have the rest at their defaults, which `tick/rows.py` makes use of.
    paused: bool = False
    planning: bool = False
    awaiting_approval: bool = False
    cleared: bool = False
    bound_for_id: int | None = None
    finished: bool = False
    needs_rollback: bool = False
    failures: int = 0
    pr_url: str = ""
    pr_state: str = ""
    started: bool = False
    question: str = ""
    once_finished: bool = False
    rule_inputs_hash: str = ""
    left_inbox: str = ""
    changed_files: str = ""
    steps_done: str = ""
    code_state: str = ""
    approved: bool = False
    approved_for: str = ""
    approval_asked: bool = False
    merge_left: bool = False
    needs: str = ""
    parent_id: int | None = None
    epic: bool = False
    absent_blockers: str = ""
    absent_children: str = ""

    @classmethod
    def of(cls, row: object) -> "TaskState":
        """From a Task, which does not know of its lease."""
        return cls._make([getattr(row, name, None) for name in cls._fields])


class Outsider(NamedTuple):
    """An unfinished or cancelled task that the snapshot leaves out, but has a relation of."""

    key: str  # with its project's in front, if that is another
    column: ColumnSpec  # terminal only if it was cancelled
    parent_id: int | None = None
    project_id: int | None = None  # if that is another


class QueueTail(StrEnum):
    """What is known of the tasks that a window leaves out."""

    UNKNOWN = "unknown"  # any of them may be able to move
    STUCK = "stuck"  # none can, until another task has moved
    RESERVING = "reserving"  # stuck, and some have reserved files
    REHOMING = "rehoming"  # some may have to be re-homed, which comes before any release


@dataclass(frozen=True)
class Snapshot:
    """One project's open work."""

    config: Config
    workflows: Mapping[int, WorkflowSpec]
    tasks: Sequence[TaskState]  # in release order
    selections: Mapping[int, Selection | None]
    dependencies: Sequence[tuple[int, int]]  # a task, and one that it depends on
    outsiders: Mapping[int, Outsider] = field(default_factory=dict)
    project_id: int = 0
    project_key: str = ""
    rules: Sequence[RuleSpec] = ()
    stand_ins: Collection[int] = ()  # in a window, the tasks that stand for the rest of a queue
    queue_tail: QueueTail = QueueTail.UNKNOWN
    children: Sequence[tuple[int, int]] = ()  # an epic, and an unfinished or cancelled child
    with_a_done_child: Collection[int] = ()  # epics
    spent_budget: str = ""  # "project" or "site", if its budget for the month is spent

    @property
    def whole(self) -> bool:
        return not self.stand_ins
