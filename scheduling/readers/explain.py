"""Tasks as people and programs see them: where each stands, and why it waits."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from django.utils import timezone

from scheduling.budgets import tidy
from scheduling.planner import routing
from scheduling.planner.board import Board
from scheduling.planner.gates import ABSENT, CANCELLED, CHILDLESS, MAX_NAMED_TASKS, Reason, Wait
from scheduling.planner.moves import Why
from scheduling.planner.transitions.code import CLOSED_UNMERGED
from scheduling.planner.waiting import Explainer
from scheduling.readers import relations
from scheduling.readers.choices import why_workflows
from scheduling.readers.obligations import obligations_of, standing_approvals
from scheduling.readers.offers import recent_offers, work_tokens
from scheduling.teams import NO_PROJECT, ProjectAccess
from scheduling.texts import counted, first_few, task_named
from scheduling.tick.view import PlanView
from workflows.columns import ColumnSpec
from workflows.models import Priority, Task
from workflows.rules import read_requirements
from workflows.selection import SelectionCache, resolve_workflow

Json = dict[str, Any]

MAX_BLOCKERS = 5
MAX_PROJECTS_FOLLOWED = 5  # along a chain of blockers


_SENTENCES = {
    Reason.PAUSED: "Paused",
    Reason.PLANNING: "The task has not been planned yet",
    Reason.APPROVAL: "Needs a person's approval",
    Reason.QUESTION: "An agent has asked a question",
    Reason.DEPENDENCY: "Depends on {on}",
    Reason.PARENT: "It is part of {on}, which {detail}",
    Reason.CHILDREN: "Waits for its children to finish: {on}",
    Reason.FILES: "Needs files that {on} has",
    Reason.COLUMN_FULL: "{room} is at its limit of {limit} ({on})",
    Reason.PROJECT_FULL: "The project is at its limit of {limit} in work ({on})",
    Reason.REVIEW_FULL: "No new task starts while {limit} or more are in review ({on})",
    Reason.PROJECT_PAUSED: "The project is paused",
    Reason.BACKOFF: "Tries again at {until}",
    Reason.PULL_REQUEST: "Its pull request is not merged",
    Reason.UNMERGED: "Its code is not merged, and no merge step lies ahead. Move the task back to "
    "a column that merges, or cancel it. If you merged the code yourself, move the task to the end",
    Reason.TIMER: "Held until {until}",
    Reason.MANUAL: "A person must clear it or move it",
    Reason.EVENT: "Waits for an external event",
    Reason.AGENT: "No agent has claimed it yet",
    Reason.BUDGET: "The {detail}'s budget for this month is spent",
    Reason.BROKEN: "Cannot move: {detail}",
    Reason.NEXT_TICK: "Moves on the next tick",
}
# By reason and detail.
_SPECIAL_CASES = {
    (Reason.DEPENDENCY, CANCELLED): "Depends on {on}, which was cancelled. Reopen that task, or "
    "remove the link",
    (Reason.DEPENDENCY, ABSENT): "Depends on an open issue that was not imported",
    (Reason.PARENT, CANCELLED): "It is part of {on}, which was cancelled. Reopen that task, cancel "
    "this one, or change its parent",
    (Reason.CHILDREN, CANCELLED): "No child is left to do, but {on} ended as cancelled. Move the "
    "epic to the end, or cancel it",
    (Reason.CHILDREN, ABSENT): "Its tracker has open children that were not imported",
    (Reason.CHILDREN, CHILDLESS): "This epic has no children. Add some, or move it to the end",
}
# For people, where the reason that is stored with a move is a word of the code.
WHY_MOVED: dict[str, str] = {
    Why.RELEASED: "ready to go on",
    Why.REHOMED: "its workflow changed",
    Why.ROLLED_BACK: "lost its agent",
}
UNKNOWN_COSTS = (
    "three attempts in a row had an unknown cost, so its limit on spend cannot be kept. "
    "Give Codex runners --price, or mend what cuts the runs short. Then resume the project"
)


class Explanation:
    """One project, through the planner that ticks it. Make one per request, and use it inside
    `consistent_reads` or the project's lock.

    It plans the project's window where that gives the same answers as the full plan.
    """

    def __init__(self, project_id: int, access: ProjectAccess = NO_PROJECT) -> None:
        """It names another project's task only if that project is within `access`."""
        self.project_id = project_id
        self.access = access
        self._others = {project_id: self}  # by project, for chains of blockers that lead there
        self.selections = SelectionCache()
        self.now = timezone.now()
        self._view = PlanView(project_id, self.selections, self.now)

    @property
    def explainer(self) -> Explainer:
        return self._view.full

    def focus(self, task_ids: Collection[int]) -> Explainer:
        """Say which tasks will be asked about, so that one window serves them all."""
        return self._view.of(task_ids)

    def waiting(self, task_id: int, row: Task | None = None) -> list[Json]:
        explainer = self._view.of([task_id])
        board = explainer.plan.board
        return [
            {
                "reason": wait.reason,
                "on": keys_behind(wait, board, self.access),
                "text": self._words(wait, board, row),
            }
            for wait in explainer.waits(task_id)
        ]

    def _words(self, wait: Wait, board: Board, row: Task | None) -> str:
        if wait.reason is Reason.AGENT and wait.detail:
            return routing.why_unmet(wait.detail, self._offers) or (
                f"No agent that has {routing.listed(wait.detail)} has claimed it yet"
            )
        if wait.reason is Reason.AGENT and not self._has_agents:
            return "A person must do it and clear it, since the project has no agent"
        return in_words(wait, board, row, self.access)

    @cached_property
    def _has_agents(self) -> bool:
        return work_tokens(self.project_id).exists()

    @cached_property
    def _offers(self) -> set[routing.Offer]:
        return recent_offers(self.project_id)[self.project_id]

    def blockers(self, task_id: int) -> list[Json]:
        """The first few tasks that it waits on, and where each stands."""
        explainer = self._view.of([task_id])
        first = dict.fromkeys(islice(explainer.blockers(task_id), MAX_BLOCKERS))
        return [_whereabouts(other, explainer.plan.board, self.access) for other in first]

    def root_blocker_id(self, task_id: int) -> int | None:
        root = self._root(task_id)
        return root and root[1]

    def _root(self, task_id: int) -> "tuple[Explanation, int] | None":
        """The end of the chain, and its project's explanation. None if it is out of sight."""
        explanation, found = self, None
        for _ in range(MAX_PROJECTS_FOLLOWED):
            explainer = explanation._view.of([task_id])
            root = explainer.root_blocker(task_id)
            if root is None:
                break
            outsider = explainer.plan.board.snapshot.outsiders.get(root)
            elsewhere = outsider.project_id if outsider else None
            if elsewhere is None:
                return explanation, root
            if not self.access.has(elsewhere):
                break
            if elsewhere not in self._others:
                self._others[elsewhere] = Explanation(elsewhere, self.access)
            explanation, task_id = self._others[elsewhere], root
            if root in explainer.plan.board.cancelled:
                break
            found = explanation, root
        return found

    def root_blocker(self, task_id: int) -> Json | None:
        """The task at the end of the chain, and what that one needs."""
        found = self._root(task_id)
        if found is None:
            return None
        explanation, root = found
        board = explanation._view.of([task_id if explanation is self else root]).plan.board
        if root not in board.tasks and root not in board.snapshot.outsiders:
            return None  # it finishes on the next tick
        place = _whereabouts(root, board, self.access)
        if explanation is not self:
            place["task"] = f"{board.snapshot.project_key}/{place['task']}"
        return place | {"waiting": explanation.waiting(root)}

    def describe(self, tasks: Sequence[Task]) -> list[Json]:
        """The tasks in the shape that the API and `tickboard tasks` give them."""
        # Planning first primes the cache, so that only finished tasks are left to read.
        self.focus([task.pk for task in tasks])
        facts = describe_facts(tasks, self.selections, self.access)
        children = relations.count_children([task.pk for task in tasks])
        for fact, task in zip(facts, tasks, strict=True):
            if task.pk in children:
                total, finished, cancelled, cost = children[task.pk]
                counts = {"count": total, "finished": finished, "cancelled": cancelled}
                fact["children"] = counts | {"cost": cost}
        return [fact | self._why(task) for fact, task in zip(facts, tasks, strict=True)]

    def _why(self, task: Task) -> Json:
        waiting = self.waiting(task.pk, task)
        if not waiting:
            return {}
        return {
            "waiting": waiting,
            "waiting_since": task.entered_at,
            "blockers": self.blockers(task.pk),
            "root_blocker": self.root_blocker(task.pk),
        }


def _whereabouts(task_id: int, board: Board, access: ProjectAccess) -> Json:
    key, column, _, elsewhere = board.whereabouts(task_id)
    if elsewhere and not access.has(elsewhere):
        return {"task": relations.HIDDEN, "column": "", "column_name": ""}
    return {"task": key, "column": column.key, "column_name": column.name}


def describe_facts(
    tasks: Sequence[Task], selections: SelectionCache, access: ProjectAccess = NO_PROJECT
) -> list[Json]:
    """The same shape without the planner, and so with no waiting reason."""
    selections.prime(tasks)
    depends_on = relations.dependency_names([task.pk for task in tasks], access)
    parents = relations.parent_keys(tasks)
    why = why_workflows(tasks, selections)
    approvals = standing_approvals(tasks, selections)
    return [
        _facts(task, selections)
        | {"depends_on": depends_on[task.pk], "why_workflow": why[task.pk]}
        | {"approved": approvals.get(task.pk), "parent": parents.get(task.parent_id)}
        for task in tasks
    ]


def _facts(task: Task, selections: SelectionCache) -> Json:
    resolution = resolve_workflow(task, selections)
    _, column = selections.locate(task.project_id, task.column_id)
    return {
        "key": task.key,
        "title": task.title,
        "description": task.description,
        "workflow": resolution.workflow.key,
        "source": resolution.source,
        "rule": resolution.rule,
        "requirements": [requirement.name for requirement in read_requirements(task.required)],
        "needs": obligations_of(task, selections).needs.splitlines(),
        "version": task.version,
        "labels": str(task.labels).splitlines(),
        "column": column.key,
        "finished": column.terminal,
        "cancelled": cancellation(task, column),
        "priority": Priority(task.priority).label,
        "files": str(task.files).splitlines(),
        "epic": task.epic,
        "children": None,
        "unplaced_links": task.unplaced_links.splitlines(),
        "paused": task.paused,
        "planning": task.planning,
        "awaiting_approval": task.awaiting_approval,
        "question": task.question,
        "cleared": task.cleared,
        "failures": task.failures,
        "cost": tidy(task.cost),
        "cost_unknown": task.cost_unknown,
        "last_error": task.last_error,
        "pr_url": task.pr_url,
        "created_at": task.created_at,
        "waiting": [],
        "waiting_since": None,
        "blockers": [],
        "root_blocker": None,
    }


def cancellation(task: Any, column: ColumnSpec) -> Json | None:
    """`task` is a row, or a line of a list."""
    if task.cancelled_at and column.terminal:
        return {"by": task.cancelled_by, "at": task.cancelled_at, "note": task.cancel_note}
    return None


def keys_behind(
    wait: Wait, board: Board, access: ProjectAccess, most: int = MAX_NAMED_TASKS
) -> list[str]:
    keys = (_whereabouts(task_id, board, access)["task"] for task_id in islice(wait.on, most))
    return list(dict.fromkeys(keys))


def in_words(
    wait: Wait, board: Board, task: Task | None = None, access: ProjectAccess = NO_PROJECT
) -> str:
    """One sentence. Given the task's row, it also tells of its last error or pull request."""
    stopped = wait.reason in (Reason.BUDGET, Reason.PROJECT_PAUSED)
    if stopped and board.config.paused_for_unknown_costs:
        return f"The project is paused: {UNKNOWN_COSTS}"
    more = f" and {len(wait.on) - 3} more" if len(wait.on) > 3 else ""
    sentence = _SPECIAL_CASES.get((wait.reason, wait.detail), _SENTENCES[wait.reason]).format(
        on=", ".join(map(task_named, keys_behind(wait, board, access, 3))) + more,
        room=wait.room and wait.room.name,
        limit=wait.room and wait.room.limit,
        until=wait.until and _moment(wait.until),
        detail=wait.detail,
    )
    if task and wait.reason is Reason.PULL_REQUEST and task.pr_state == "unrelated":
        return task.pr_error
    if wait.reason is Reason.APPROVAL and wait.detail:
        return f"{sentence}: {wait.detail}"
    if task and wait.detail == ABSENT:
        absent = task.absent_children if wait.reason is Reason.CHILDREN else task.absent_blockers
        return f"{sentence}: {first_few(absent.splitlines(), MAX_BLOCKERS)}"
    if task and wait.reason is Reason.QUESTION and task.question == CLOSED_UNMERGED:
        return CLOSED_UNMERGED.removesuffix(".")
    if wait.detail == "reserved":
        return sentence + " reserved"
    if wait.detail == "rehome":
        return f"Cannot change workflow yet. {sentence}"
    return sentence + (_particulars(wait.reason, task) if task else "")


def _particulars(reason: Reason, task: Task) -> str:
    if reason is Reason.PULL_REQUEST:
        from scheduling.readers import github  # here, as httpx would slow every command's start

        checked = task.pr_checked_at and f"checked {_moment(task.pr_checked_at)}"
        facts = [
            task.pr_state,
            checked or "not checked yet",
            task.pr_error if github.api_url() else github.NOT_CONFIGURED,
        ]
        return f" ({'; '.join(filter(None, facts))})"
    if reason is Reason.PAUSED and task.is_paused_for_cost:
        return f" at a cost of {task.cost:,.2f}, past its project's limit"
    if reason is Reason.PAUSED and task.pause_cause:
        return f": {task.pause_cause}"
    stopped_by_agents = reason is Reason.PAUSED and (task.failures or task.send_backs)
    if task.last_error and (reason is Reason.BACKOFF or stopped_by_agents):
        count = counted(task.failures, "failure")
        last_line = task.last_error.strip().rpartition("\n")[2][:200]
        return f" after {count}: {last_line}" if task.failures else f": {last_line}"
    return ""


def _moment(moment: datetime) -> str:
    local = timezone.localtime(moment) if 1 < moment.year < 9999 else moment
    return f"{local:%Y-%m-%d %H:%M:%S %Z}"
