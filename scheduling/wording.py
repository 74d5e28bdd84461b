"""Waiting reasons in plain words."""

from datetime import datetime
from itertools import islice

from django.utils import timezone

from scheduling import github
from scheduling.planner.board import Board
from scheduling.planner.gates import MOST_NAMED, Reason, Wait
from workflows.models import Task

_SENTENCES = {
    Reason.PAUSED: "Paused",
    Reason.PLANNING: "Being planned",
    Reason.APPROVAL: "Needs a person's approval",
    Reason.DEPENDENCY: "Depends on {on}",
    Reason.FILES: "Needs files that {on} has",
    Reason.COLUMN_FULL: "{column} is at its limit of {limit} ({on})",
    Reason.PROJECT_FULL: "The project is at its limit of {slots} in work ({on})",
    Reason.PROJECT_PAUSED: "The project is paused",
    Reason.BACKOFF: "Tries again at {until}",
    Reason.PULL_REQUEST: "Its pull request is not merged",
    Reason.TIMER: "Held until {until}",
    Reason.MANUAL: "A person must clear or move it",
    Reason.EVENT: "Waits for an external event",
    Reason.AGENT: "No agent has claimed it yet",
    Reason.BROKEN: "Cannot move: {detail}",
    Reason.NEXT_TICK: "Moves on the next tick",
}


def keys_behind(wait: Wait, board: Board, most: int = MOST_NAMED) -> list[str]:
    return [board.tasks[task_id].key for task_id in islice(wait.on, most)]


def in_words(wait: Wait, board: Board, task: Task | None = None) -> str:
    """One sentence. Given the task's row, it also tells of its last error or pull request."""
    more = f" and {len(wait.on) - 3} more" if len(wait.on) > 3 else ""
    sentence = _SENTENCES[wait.reason].format(
        on=", ".join(keys_behind(wait, board, 3)) + more,
        column=wait.place and wait.place.column.name,
        limit=wait.place and wait.place.limit,
        slots=board.config.max_concurrent,
        until=wait.until and _moment(wait.until),
        detail=wait.detail,
    )
    if wait.detail == "reserved":
        return sentence + " reserved"
    if wait.detail == "rehome":
        return f"Cannot change workflow yet. {sentence}"
    return sentence + (_particulars(wait.reason, task) if task else "")


def _particulars(reason: Reason, task: Task) -> str:
    if reason is Reason.PULL_REQUEST:
        checked = task.pr_checked_at and f"checked {_moment(task.pr_checked_at)}"
        facts = [
            task.pr_state,
            checked or "not checked yet",
            task.pr_error if github.api_url() else github.NOT_CONFIGURED,
        ]
        return f" ({'; '.join(filter(None, facts))})"
    if task.last_error and (
        reason is Reason.BACKOFF or (reason is Reason.PAUSED and task.failures)
    ):
        count = f"{task.failures} failure{'s' * (task.failures != 1)}"
        last_line = task.last_error.strip().rpartition("\n")[2][:200]
        return f" after {count}: {last_line}" if task.failures else f": {last_line}"
    return ""


def _moment(moment: datetime) -> str:
    local = timezone.localtime(moment) if 1 < moment.year < 9999 else moment
    return f"{local:%Y-%m-%d %H:%M:%S %Z}"
