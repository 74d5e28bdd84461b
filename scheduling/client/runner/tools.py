"""The coding agents that `--use` knows: how each is run, and how to read what it prints."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from scheduling.client.runner.results import Exit
from scheduling.client.server import Json

REST_SECONDS = 60


class Tool(Protocol):
    def command(self, arguments: Sequence[str]) -> list[str]: ...

    def read(self, ended: Exit) -> Exit:
        """The same exit, with the answer or the error in place of the structured output."""


class Claude:
    """Claude Code prints one object as it ends."""

    _REFUSED = re.compile("credit balance|not logged in|/login", re.IGNORECASE)

    def command(self, arguments: Sequence[str]) -> list[str]:
        allowed = "--allowedTools=Read,Edit,Write,Bash"
        return ["claude", "-p", "--output-format", "json", allowed, *arguments]

    def read(self, ended: Exit) -> Exit:
        reports = [each for each in _objects(ended.stdout) if "is_error" in each]
        if not reports:
            return _unreadable(ended)
        report = reports[-1]
        text, cost = str(report.get("result") or ""), report.get("total_cost_usd")
        if not report["is_error"] and not ended.status:
            return Exit(0, text, "", cost)
        failed = Exit(ended.status or 1, text or str(report.get("subtype")), "", cost)
        if report.get("api_error_status") in (429, 529):
            return failed._replace(retry_after=REST_SECONDS)
        if report.get("api_error_status") in (401, 402, 403) or self._REFUSED.search(text):
            return failed._replace(retry_after=REST_SECONDS, needs_person=True)
        return failed


@dataclass(frozen=True)
class Codex:
    """Codex prints an event on each line. It counts tokens, and tells a limit only in words."""

    price: tuple[float, float] | None = None  # of a million tokens in, and out

    _REFUSED = re.compile("status:? 40[123]|quota exceeded|missing environment var", re.IGNORECASE)
    _LIMIT = re.compile("status:? 429|(usage|rate) limit", re.IGNORECASE)

    def command(self, arguments: Sequence[str]) -> list[str]:
        sandbox = ["--sandbox", "workspace-write"]
        if any(each.partition("=")[0] in ("-s", "--sandbox") for each in arguments):
            sandbox = []  # it refuses a second one
        return ["codex", "exec", "--json", *sandbox, *arguments, "-"]

    def read(self, ended: Exit) -> Exit:
        answer, error, turns = "", "", []
        for event in _objects(ended.stdout):
            match event:
                case {"item": {"type": "agent_message", "text": str(text)}}:
                    answer = text
                case {"type": "turn.completed", "usage": dict(usage)}:
                    turns.append(usage)
                case {"type": "turn.failed", "error": {"message": str(text)}}:
                    error = text
        cost = self._cost(turns)
        if self._REFUSED.search(error):
            return Exit(ended.status or 1, error, "", cost, REST_SECONDS, needs_person=True)
        if self._LIMIT.search(error):
            return Exit(ended.status or 1, error, "", cost, REST_SECONDS)
        if error:
            return Exit(ended.status or 1, error, "", cost)
        if not turns:
            return _unreadable(ended)
        return Exit(ended.status, answer, "", cost)

    def _cost(self, turns: list[Json]) -> float | None:
        if not self.price or not turns:
            return None
        taken: int = sum(usage.get("input_tokens", 0) for usage in turns)
        given: int = sum(usage.get("output_tokens", 0) for usage in turns)
        return (taken * self.price[0] + given * self.price[1]) / 1_000_000


def _objects(printed: str) -> Iterator[Json]:
    for line in printed.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):
                yield json.loads(line)


def _unreadable(ended: Exit) -> Exit:
    """A tool that never reported has done nothing that counts, whatever its exit code."""
    if ended.status:
        return ended
    return Exit(1, ended.stdout, f"{ended.stderr}\nIt exited 0, but printed no result.".strip())
