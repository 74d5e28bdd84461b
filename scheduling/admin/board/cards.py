"""One task as the board and its own page show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scheduling.admin.common.pages import url
from scheduling.models import Lease
from scheduling.planner.gates import Reason
from scheduling.planner.waiting import NEEDS_A_PERSON
from scheduling.readers.explain import Explanation
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec, first_of
from workflows.models import Task


@dataclass(frozen=True)
class Card:
    task: Task
    workflow: WorkflowSpec  # the one that it stands in
    column: ColumnSpec
    waiting: list[dict[str, Any]]
    blocker: dict[str, Any] | None  # the first task that it waits on, unless that is the root
    root: dict[str, Any] | None
    agent: str | None

    @property
    def href(self) -> str:
        return url("workflows_task_change", self.task.pk)

    @property
    def tone(self) -> str:
        reasons = {wait["reason"] for wait in self.waiting}
        if Reason.BROKEN in reasons or (self.task.failures and self.stopped):
            return "bad"
        if self.agent:
            return "busy"
        return "warn" if reasons & NEEDS_A_PERSON else ""

    @property
    def stopped(self) -> bool:
        return self.task.paused or any(w["reason"] == Reason.BACKOFF for w in self.waiting)

    @property
    def passing_on(self) -> str:
        return passing_on(self.task, self.workflow, self.column)

    @property
    def can_go_back(self) -> bool:
        worked = first_of(Kind.WORKING, (self.column, *self.workflow.before(self.column)))
        return bool(
            worked or (self.task.awaiting_approval and self.workflow.has_steps(self.column))
        )


def passing_on(task: Task, workflow: WorkflowSpec, column: ColumnSpec) -> str:
    """What clearing would do to this task, as the label of its button."""
    target = workflow.following(column)
    if task.bound_for_id:
        target = next((each for each in workflow.columns if each.id == task.bound_for_id), None)
    verb = "Pass on"
    if not task.approved and (task.approval_asked or "human-review" in column.trait_names):
        verb = "Approve and pass on"
    return f"{verb} to {target.name}" if target else verb


def make_cards(tasks: Sequence[Task], explanation: Explanation) -> list[Card]:
    agents = dict(Lease.held().filter(task__in=tasks).values_list("task", "token__name"))
    explanation.focus([task.pk for task in tasks])
    return [_card(task, explanation, agents) for task in tasks]


def _card(task: Task, explanation: Explanation, agents: Mapping[int, str | None]) -> Card:
    workflow, column = explanation.selections.locate(task.project_id, task.column_id)
    agent = None
    if task.pk in agents:
        agent = agents[task.pk] or "An agent"
    if column.terminal:
        return Card(task, workflow, column, [], None, None, agent)
    blocker, root = None, explanation.root_blocker(task.pk)
    if root:
        root["id"] = explanation.root_blocker_id(task.pk)
        first = explanation.blockers(task.pk)[0]
        if first["task"] != root["task"]:
            blocker = first
    return Card(task, workflow, column, explanation.waiting(task.pk, task), blocker, root, agent)
