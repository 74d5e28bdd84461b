"""Running a program for one claim, and keeping the end of what it prints."""

import codecs
import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from scheduling import texts
from scheduling.client.runner import environment, results
from scheduling.client.runner.brief import brief, variables
from scheduling.client.runner.console import BufferedOutput, Console
from scheduling.client.runner.lease import Ending, HeldLease
from scheduling.client.runner.processes import Launcher
from scheduling.client.runner.results import Exit, RetryLater, ToolError
from scheduling.client.runner.tools import Tool, Transcript
from scheduling.client.server import Json
from workflows.exceptions import Refused

_LONGEST_GAP = 1.0  # a longer one between two looks at the clock is a sleep


@dataclass
class Attempt:
    lease: HeldLease
    launcher: Launcher
    console: Console
    stop: Event
    timeout: float | None
    tool: Tool | None = None  # which reads what the command prints
    passed_env: Mapping[str, str] = field(default_factory=dict)  # by --pass-env
    tool_error: ToolError | None = None
    denials: Sequence[str] = ()
    remarks: list[str] = field(default_factory=list)
    paid: Json = field(default_factory=dict)  # the command's `cost`, told however the attempt ends

    @property
    def claim(self) -> Json:
        return self.lease.claim

    def raise_if_interrupted(self) -> None:
        if self.lease.lost:
            raise self.lease.lost
        if self.stop.is_set():
            raise RetryLater("the runner was stopped", seconds=0)

    def say(self, text: str) -> None:
        """Tell the task's log, and whoever watches the runner."""
        self.lease.log(text + "\n")
        self.console.say(f"{self.claim['project']}/{self.claim['task']['key']}: {text}")

    def remark(self, text: str) -> None:
        """Say it, and have it kept in the task's history however the attempt ends."""
        self.say(text)
        self.remarks.append(text)

    def ask(
        self, command: Sequence[str], steps: list[Json], cwd: Path | None = None, setting: str = ""
    ) -> Ending:
        """Have the command do these steps. `setting` tells it where it works."""
        claim = self.claim | {"steps": steps}
        with tempfile.TemporaryDirectory(prefix="tickboard-", ignore_cleanup_errors=True) as folder:
            given, result = Path(folder, "brief"), Path(folder, "result.json")
            given.write_text(brief(claim, result, setting), encoding="utf-8")
            env = variables(claim) | {"TICKBOARD_RESULT": str(result)}
            ended, stopped = self._run(command, cwd, env, given, self.tool)
            ending = results.ending(ended, result, self.remark)
        self.paid.update(results.cost_of(ending.body))
        self.denials = ended.denials
        if ended.denials:
            self.remark(f"Warning: the tool refused to do: {texts.first_few(ended.denials, 20)}")
        self._raise_if_cut_short(ended, stopped)
        self.tool_error = ended.tool_error
        return ending

    def run(self, command: Sequence[str], cwd: Path, env: dict[str, str]) -> Exit:
        """Raise Refused if it cannot start, times out or is interrupted."""
        ended, stopped = self._run(command, cwd, env, Path(os.devnull), None)
        self._raise_if_cut_short(ended, stopped)
        return ended

    def _run(
        self,
        command: Sequence[str],
        cwd: Path | None,
        env: dict[str, str],
        stdin: Path,
        tool: Tool | None,
    ) -> tuple[Exit, bool]:
        """How it ended, and whether it was told to."""
        self.raise_if_interrupted()
        if cwd:
            env = env | {"PWD": str(cwd)}
        transcript = Transcript(tool) if tool else None
        stdout = _Tail(self.console.stdout, self.lease, transcript.add if transcript else None)
        stderr = _Tail(self.console.stderr, self.lease)
        clock = _WakingTime()
        stopped = False

        def should_stop() -> bool:
            nonlocal stopped
            overdue = self.timeout is not None and clock.seconds() > self.timeout
            stopped = overdue or self.stop.is_set() or self.lease.lost is not None
            return stopped

        with environment.for_one_program() as usual:
            status = self.launcher.run(
                command,
                cwd=cwd,
                env={**usual, **self.passed_env, **env},
                stdin=stdin,
                readers=(stdout.add, stderr.add),
                should_stop=should_stop,
                # Claude Code reports its cost after SIGINT, but not after SIGTERM.
                stop_signal=signal.SIGINT if tool else signal.SIGTERM,
            )
        ended = Exit(status, stdout.text.strip(), stderr.text.strip())
        if transcript:
            ended = transcript.read(ended)
        return ended, stopped

    def _raise_if_cut_short(self, ended: Exit, stopped: bool) -> None:
        if stopped or ended.status:
            self.raise_if_interrupted()
        if stopped:
            raise Refused(f"timed out after {self.timeout:g} s\n{ended.last_words}".strip())


class _Tail:
    """Passes one of the command's streams on to ours and to the log, and keeps the end of it."""

    def __init__(
        self, echo: BufferedOutput, lease: HeldLease, reword: Callable[[str], str] | None = None
    ) -> None:
        self.text = ""
        self._reword = reword
        self._echo = echo
        self._lease = lease
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk)
        if self._reword:
            text = self._reword(text)
            chunk = text.encode(errors="replace")
        if chunk:
            self._echo.write(chunk)
        self._lease.log(text)
        self.text = texts.fit_end(self.text + text)


class _WakingTime:
    """A stopwatch that leaves out the time for which this process was frozen."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._looked = time.monotonic()

    def seconds(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._looked, _LONGEST_GAP)
        self._looked = now
        return self._seconds
