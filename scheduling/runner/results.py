"""From how a command ended, and the result file that it wrote, to how its lease ends."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scheduling import texts
from scheduling.runner.client import Ending, Json
from workflows.exceptions import Invalid, Refused, naming

RETRY_LATER = os.EX_TEMPFAIL
MAX_RESULT_BYTES = 100 * 2**20

_LONGEST_ERROR = 4_000


class NotNow(Refused):
    """The task cannot be done at the moment, through no fault of its own."""

    def __init__(self, message: str, seconds: int = 30) -> None:
        super().__init__(message)
        self.seconds = seconds


class Exit(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def cause(self) -> str:
        if self.status < 0:
            return f"killed by signal {-self.status}"
        return f"exit code {self.status}"

    @property
    def last_words(self) -> str:
        ends = (texts.fit_end(text, _LONGEST_ERROR) for text in (self.stdout, self.stderr))
        return "\n".join(end for end in ends if end)


def ending(ended: Exit, result: Path) -> Ending:
    if ended.status:
        return _failure(ended, result)
    body = _read(result)
    note = body.pop("send_back", None)
    if body.get("output") is None:
        body["output"] = ended.stdout
    if not note:
        return Ending("finish", body)
    if note is True:
        note = body["output"]
    return Ending("send-back", {"note": note} | _only(body, "cost", "tasks"))


def refusal(error: Refused, instead_of: Ending | None = None) -> Ending:
    """The failure to report for an error. What was spent on the attempt is still told."""
    body: Json = {"error": texts.fit(str(error))}
    if isinstance(error, NotNow):
        body["retry_after"] = error.seconds
    if instead_of:
        body |= cost_of(instead_of.body)
    return Ending("fail", body)


def is_failure(ending: Ending) -> bool:
    put_off = ending.body.get("retry_later") or "retry_after" in ending.body
    return ending.action == "fail" and not put_off


def _failure(ended: Exit, result: Path) -> Ending:
    error = f"{ended.cause}\n{ended.last_words}".strip()
    body = {"error": error, "retry_later": ended.status == RETRY_LATER}
    with suppress(Invalid):
        body |= cost_of(_read(result))
    return Ending("fail", body)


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
    body.pop("claim_next", None)  # which is the runner's to ask
    for name, value in body.items():
        if isinstance(value, str):
            body[name] = texts.fit(value)
    return body


def cost_of(body: Json) -> Json:
    """The cost, if the server will take it: a failure has to be heard."""
    cost = body.get("cost")
    if type(cost) in (int, float) and 0 <= body["cost"] <= texts.MAX_COST:
        return {"cost": cost}
    return {}


def _only(body: Json, *names: str) -> Json:
    return {name: body[name] for name in names if name in body}
