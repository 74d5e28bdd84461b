"""The coding agents that `--use` knows: how each is run, and how to read what it prints.

An error of the tool is the runner's trouble, unless the tool says that it is the task's.
"""

import json
import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scheduling.client.runner.results import Exit, ToolError
from scheduling.client.server import Json
from scheduling.texts import one_line

Events = dict[str, Json]  # the last of each type

_LONGEST_LINE = 300  # in the log, of a call of a tool


class Tool(Protocol):
    def command(self, arguments: Sequence[str]) -> list[str]: ...

    def describe(self, event: Json) -> str:
        """What the log says of it, or ""."""

    def read(self, events: Events, ended: Exit) -> Exit:
        """The same exit, with the answer or the error, and the cost."""


class Transcript:
    """Reads a tool's output as it comes. Each line of that is an event, in JSON."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._events: Events = {}
        self._unread = ""

    def add(self, text: str) -> str:
        """Returns what the log gains."""
        *lines, self._unread = (self._unread + text).split("\n")
        return "".join(f"{said}\n" for said in map(self._take, lines) if said)

    def read(self, ended: Exit) -> Exit:
        self._take(self._unread)
        return self._tool.read(self._events, ended)

    def _take(self, line: str) -> str:
        try:
            event = json.loads(line)
        except ValueError:
            return line
        match event:
            case (
                {"type": "item.completed", "item": {"type": str(kind)}}
                | {"type": "system", "subtype": str(kind)}
                | {"type": str(kind)}
            ):
                self._events[kind] = event
                return self._tool.describe(event)
        return line


class Claude:
    def command(self, arguments: Sequence[str]) -> list[str]:
        output = ["--output-format", "stream-json", "--verbose"]
        return ["claude", "-p", *output, "--allowedTools=Read,Edit,Write,Bash", *arguments]

    def describe(self, event: Json) -> str:
        lines = []
        if event["type"] == "assistant":
            for block in event["message"]["content"]:
                if block["type"] == "text":
                    lines.append(block["text"])
                elif block["type"] == "tool_use":
                    lines.append(f"> {_call(block['name'], block['input'], '')}")
        return "\n".join(lines)

    def read(self, events: Events, ended: Exit) -> Exit:
        if "result" not in events:
            return _unreported(events, ended)
        result, cwd = events["result"], events.get("init", {}).get("cwd", "")
        denials = [
            _call(each["tool_name"], each["tool_input"], cwd)
            for each in result.get("permission_denials", [])
        ]
        text, cost = str(result.get("result") or ""), result.get("total_cost_usd")
        read = Exit(0, text, "", cost, cost_unknown=cost is None, denials=denials)
        if not result["is_error"] and not ended.status:
            return read
        failed = read._replace(status=ended.status or 1, stdout=text or result["subtype"])
        too_long = result.get("terminal_reason") == "prompt_too_long"
        if too_long or result["subtype"].startswith("error_max_"):  # turns, or budget
            return failed
        return failed._replace(tool_error=self._error(events))

    def _error(self, events: Events) -> ToolError:
        match events:
            case {"rate_limit_event": {"rate_limit_info": {"status": "rejected", "resetsAt": at}}}:
                return ToolError(resets_in=_seconds_until(at))
            case {"assistant": {"error": "authentication_failed" | "billing_error"}}:
                return ToolError(needs_person=True)
        return ToolError()


class Price(NamedTuple):
    """Of a million tokens."""

    taken: float
    given: float
    cached: float


@dataclass(frozen=True)
class Codex:
    """Codex counts tokens only when a turn completes, and tells of an error only in words."""

    price: Price | None = None

    _OWN_SANDBOX = re.compile(
        "-s|--sandbox|--yolo|--dangerously-bypass-approvals|--approve-for-me"
        "|(-c|--config=)?(sandbox_mode|default_permissions) *="
    )
    _REFUSED = re.compile("status:? 40[123]|missing environment var", re.IGNORECASE)
    _RESET = re.compile(r"try again at (?:(\w+ \d+)\w\w, (\d+) )?(\d+:\d+ [AP]M)", re.IGNORECASE)

    def command(self, arguments: Sequence[str]) -> list[str]:
        sandbox = ["--sandbox", "workspace-write"]
        if any(map(self._OWN_SANDBOX.match, arguments)):
            sandbox = []
        return ["codex", "exec", "--json", *sandbox, *arguments, "-"]

    def describe(self, event: Json) -> str:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                return text
            case {"type": "item.started", "item": {"command": str(command)}}:
                return f"> {one_line(command)[:_LONGEST_LINE]}"
            case {"type": "error", "message": str(text)}:
                return text
        return ""

    def read(self, events: Events, ended: Exit) -> Exit:
        match events:
            case {"turn.failed": {"error": {"message": str(text)}}}:
                error = ToolError(self._resets_in(text), bool(self._REFUSED.search(text)))
                return Exit(ended.status or 1, text, "", cost_unknown=True, tool_error=error)
            case {"turn.completed": {"usage": dict(usage)}}:
                answer = events.get("agent_message", {}).get("item", {}).get("text", "")
                cost = self._cost(usage)
                return Exit(ended.status, answer, "", cost, cost_unknown=cost is None)
        return _unreported(events, ended)

    def _cost(self, usage: dict[str, int]) -> float | None:
        if not self.price:
            return None
        cached = usage.get("cached_input_tokens", 0)  # which are among the input's
        tokens = (usage["input_tokens"] - cached, usage["output_tokens"], cached)
        return sum(count * price for count, price in zip(tokens, self.price, strict=True)) / 10**6

    def _resets_in(self, error: str) -> int | None:
        """It names the minute, in this machine's zone, and the day unless that is today."""
        found = self._RESET.search(error)
        if not found:
            return None
        day = (
            f"{found[1]} {found[2]}"
            if found[1]
            else time.strftime("%b %d %Y", time.localtime(time.time()))
        )
        with suppress(ValueError):
            at = time.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p")
            return _seconds_until(time.mktime(at) + 60)
        return None


def _seconds_until(timestamp: float) -> int | None:
    seconds = math.ceil(timestamp - time.time())
    return seconds if seconds > 0 else None


def _call(name: str, arguments: Json, cwd: str) -> str:
    target = str(arguments.get("file_path") or arguments.get("command") or arguments.get("url", ""))
    if cwd:
        target = target.removeprefix(cwd + os.sep)
    return one_line(f"{name} {target}")[:_LONGEST_LINE]


def _unreported(events: Events, ended: Exit) -> Exit:
    """A tool that never reported has done nothing that counts, whatever its exit code."""
    stderr = f"{ended.stderr}\nIt printed no result.".strip()
    status = ended.status or 1
    return Exit(status, ended.stdout, stderr, cost_unknown=bool(events), tool_error=ToolError())
