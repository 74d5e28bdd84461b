"""One task as the board and its own page show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scheduling.admin.common.pages import url
from scheduling.models import Lease
from scheduling.planner.gates import Reason
from scheduling.planner.obligations import Obligations
from scheduling.planner.waiting import NEEDS_A_PERSON
from scheduling.readers.explain import Explanation
from scheduling.readers.obligations import obligations_of
from scheduling.readers.relations import Children, count_children, parent_keys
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
    clear_label: str = ""
    parent: str = ""  # its key
    children: Children | None = None  # of an epic

    @property
    def href(self) -> str:
        return url("workflows_task_change", self.task.pk)

    @property
    def tone(self) -> str:
        if self.column.terminal and self.task.cancelled_at:
            return "cancelled"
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
    def can_go_back(self) -> bool:
        worked = first_of(Kind.WORKING, (self.column, *self.workflow.before(self.column)))
        return bool(
            worked or (self.task.awaiting_approval and self.workflow.has_steps(self.column))
        )


def clear_label(obligations: Obligations) -> str:
    """What clearing would do to this task, as the label of its button. "" if it gets none."""
    task, workflow = obligations.task, obligations.workflow
    if task.epic:
        return ""
    if obligations.clearing_approves:
        return "" if task.awaiting_approval else "Approve"
    if task.cleared or (obligations.has_code and obligations.needs_no_agent):
        return ""
    target = workflow.following(obligations.column)
    if task.bound_for_id:
        target = next((each for each in workflow.columns if each.id == task.bound_for_id), None)
    return f"Allow the move to “{target.name}”" if target else "Clear"


def make_cards(tasks: Sequence[Task], explanation: Explanation) -> list[Card]:
    agents = dict(Lease.held().filter(task__in=tasks).values_list("task", "token__name"))
    explanation.focus([task.pk for task in tasks])
    explanation.selections.prime(task for task in tasks if not task.finished)
    parents, epics = parent_keys(tasks), [task.pk for task in tasks if task.epic]
    children = count_children(epics) if epics else {}
    return [
        replace(
            _card(task, explanation, agents),
            parent=parents.get(task.parent_id, ""),
            children=children.get(task.pk),
        )
        for task in tasks
    ]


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
    waiting = explanation.waiting(task.pk, task)
    label = clear_label(obligations_of(task, explanation.selections))
    return Card(task, workflow, column, waiting, blocker, root, agent, label)
