"""From how a command ended, and the result file that it wrote, to how its lease ends."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from scheduling import texts
from scheduling.client.runner.lease import Ending
from scheduling.client.server import Json
from workflows.exceptions import Invalid, Refused, naming

RETRY_LATER = os.EX_TEMPFAIL
MAX_RESULT_BYTES = 100 * 2**20

LONGEST_RETRY = 86_400  # seconds

RESULT_KEYS = {
    *("output", "question", "send_back", "needs_approval", "retry_after", "cost", "log"),
    *("tasks", "wait", "files", "pr_url"),
    *("branch", "base", "commit", "commits", "changed_files", "history_files", "diff"),
    *("cost_unknown", "file_counts", "check", "ignored_files", "permission_denials"),
}
TASK_KEYS = {
    *("title", "description", "key", "workflow", "steps", "priority"),
    *("depends_on", "files", "labels", "needs"),
}

_LONGEST_ERROR = 4_000
_TEXT_OF = {"finish": "output", "send-back": "note", "fail": "error"}


class RetryLater(Refused):
    """The task cannot be done at the moment, through no fault of its own."""

    def __init__(self, message: str, seconds: int = 30) -> None:
        super().__init__(message)
        self.seconds = seconds


class NeedsPerson(RetryLater):
    """The same, and it will stay so until somebody mends the repository or the runner."""

    def __init__(self, message: str, seconds: int = 60) -> None:
        super().__init__(message, seconds)


class ToolError(NamedTuple):
    """A fault of the tool, its account or its model's server, and not of the task."""

    resets_in: int | None = None  # seconds, if it is a limit whose end is known
    needs_person: bool = False  # its key was refused, or its credit is gone


class Exit(NamedTuple):
    status: int
    stdout: str
    stderr: str
    cost: float | None = None  # as a tool itself reports it
    cost_unknown: bool = False
    tool_error: ToolError | None = None
    denials: Sequence[str] = ()  # what a tool refused its model

    @property
    def cause(self) -> str:
        if self.status < 0:
            return f"killed by signal {-self.status}"
        return f"exit code {self.status}"

    @property
    def last_words(self) -> str:
        ends = (texts.fit_end(text, _LONGEST_ERROR) for text in (self.stdout, self.stderr))
        return "\n".join(end for end in ends if end)


def ending(ended: Exit, result: Path, warn: Callable[[str], None]) -> Ending:
    try:
        body = _known(_read(result), warn)
    except Invalid as error:
        if not ended.status:
            return Ending("fail", refusal(error).body | cost_of(_tools_cost(ended)))
        body = {}
    body |= _tools_cost(ended)
    retry_after = _seconds(body.pop("retry_after", None), warn)
    if ended.status or retry_after is not None:
        return Ending("fail", _failure(ended, retry_after) | cost_of(body))
    if not body.get("wait"):
        body.pop("wait", None)
    note = body.pop("send_back", None)
    if body.get("output") is None:
        body["output"] = ended.stdout
    if not note:
        return Ending("finish", body)
    if note is True:
        note = body["output"]
    return Ending("send-back", {"note": note} | _only(body, "cost", "cost_unknown", "tasks"))


def as_send_back(finish: Json, note: str) -> Ending:
    """In place of this finish, with all that both endings take."""
    only_in_a_finish = ("output", "question", "needs_approval", "wait", "files", "pr_url")
    kept = {name: value for name, value in finish.items() if name not in only_in_a_finish}
    return Ending("send-back", kept | {"note": texts.fit(note)})


def _tools_cost(ended: Exit) -> Json:
    if ended.cost is not None:
        return {"cost": ended.cost}
    if ended.cost_unknown:
        return {"cost_unknown": True}
    return {}


def refusal(error: Refused) -> Ending:
    """The failure to report for an error."""
    body: Json = {"error": texts.fit(str(error))}
    if isinstance(error, RetryLater):
        body["retry_after"] = error.seconds
    if isinstance(error, NeedsPerson):
        body["needs_person"] = True
    return Ending("fail", body)


def with_remarks(ending: Ending, remarks: list[str]) -> Ending:
    """Put what the runner has to say before the text that goes into the task's history."""
    name = _TEXT_OF[ending.action]
    text = ending.body.get(name, "")
    if not remarks or not isinstance(text, str):
        return ending
    return Ending(ending.action, ending.body | {name: "\n\n".join([*remarks, text]).strip()})


def _failure(ended: Exit, retry_after: int | None) -> Json:
    error = f"{ended.cause}\n{ended.last_words}".strip()
    if retry_after is None:
        return {"error": error, "retry_later": ended.status == RETRY_LATER}
    return {"error": error, "retry_later": True, "retry_after": retry_after}


def _seconds(value: object, warn: Callable[[str], None]) -> int | None:
    if isinstance(value, int | float) and value >= 0:
        return math.ceil(min(value, LONGEST_RETRY))
    if value is not None:
        warn("Warning: the result file's `retry_after` is no number of seconds, and was ignored.")
    return None


def _known(body: Json, warn: Callable[[str], None]) -> Json:
    """Work that was paid for is not thrown away over a key that means nothing here."""
    unknown = set(body) - RESULT_KEYS
    body = _only(body, *RESULT_KEYS)
    tasks = body.get("tasks")
    if isinstance(tasks, list) and all(isinstance(task, dict) for task in tasks):
        unknown.update(f"tasks.{name}" for task in tasks for name in set(task) - TASK_KEYS)
        body["tasks"] = [_only(task, *TASK_KEYS) for task in tasks]
    if unknown:
        names = texts.one_line(texts.storable(", ".join(sorted(unknown))))[:500]
        warn(f"Warning: the result file has unknown keys, which were ignored: {names}")
    return body


def _read(result: Path) -> Json:
    if not result.is_file():
        return {}
    with naming("TICKBOARD_RESULT"):
        if result.stat().st_size > MAX_RESULT_BYTES:
            raise Invalid(f"the file is larger than the limit of {MAX_RESULT_BYTES // 2**20} MB")
        try:
            body = texts.parse_report(result.read_bytes().strip() or b"{}")
        except OSError as error:
            raise Invalid(str(error.strerror)) from error
        if not isinstance(body, dict):
            raise Invalid("expected a JSON object")
    for name, value in body.items():
        if isinstance(value, str):
            body[name] = texts.fit(value)
    return body


def cost_of(body: Json) -> Json:
    """The cost, if the server will take it: a failure has to be heard."""
    paid: Json = {}
    if type(body.get("cost")) in (int, float) and 0 <= body["cost"] <= texts.MAX_COST:
        paid["cost"] = body["cost"]
    if body.get("cost_unknown") is True:
        paid["cost_unknown"] = True
    return paid


def _only(body: Json, *names: str) -> Json:
    return {name: body[name] for name in names if name in body}
