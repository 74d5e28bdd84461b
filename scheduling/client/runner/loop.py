"""The runner's jobs: each claims a task, works on it, reports, and claims again."""

import random
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from scheduling.client.runner import results, startup
from scheduling.client.runner.attempt import Attempt
from scheduling.client.runner.console import Console
from scheduling.client.runner.git.executor import Executor
from scheduling.client.runner.lease import Ending, HeldLease
from scheduling.client.runner.processes import Launcher
from scheduling.client.runner.served import ServedProjects
from scheduling.client.runner.streak import FAILED_TASKS, FailureStreak
from scheduling.client.runner.tools import Tool
from scheduling.client.server import Json, Server, Unavailable
from workflows.exceptions import LeaseLost, Refused

# An idle job asks less and less often, so that many of them cost the server little.
SHORTEST_NAP, LONGEST_NAP = 0.02, 5.0

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Runner:
    server: Server
    command: Sequence[str]
    columns: Sequence[str]
    lease_seconds: int
    timeout: float | None
    once: bool
    executor: Executor
    stop: Event = field(default_factory=Event)
    streak: FailureStreak = field(default_factory=FailureStreak)
    console: Console = field(default_factory=Console)
    tool: Tool | None = None  # with --use
    has: Sequence[str] = ()
    only_needed: bool = False
    passed_env: Mapping[str, str] = field(default_factory=dict)
    served: ServedProjects = field(default_factory=ServedProjects)

    def run(self, jobs: int) -> None:
        """Work until SIGINT or SIGTERM, or raise Refused if the server will not have us."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop.set())
        try:
            self._introduce()
            with ThreadPoolExecutor(jobs) as pool:
                for job in [pool.submit(self._job) for _ in range(jobs)]:
                    job.result()
        finally:
            self.console.flush(self.stop)

    def _introduce(self) -> None:
        """Say what in its options can never bring it a task."""
        startup_warnings = self._wait_for(
            lambda: startup.startup_warnings(
                self.server, self.columns, self.executor.checkouts.named
            )
        )
        for line in startup_warnings or []:
            self.console.say(line)

    @property
    def _wanted(self) -> Json:
        """An older server refuses the keys that it does not know, so none is sent empty."""
        narrowing = {
            "projects": self.served.keys,
            "has": self.has,
            "only_needed": self.only_needed,
        }
        given = {name: value for name, value in narrowing.items() if value}
        return {"lease_seconds": self.lease_seconds, "columns": self.columns} | given

    def _job(self) -> None:
        try:
            with closing(Launcher()) as launcher:
                while not self.stop.is_set():
                    claim = self._wait_for(self._claim)
                    while claim:
                        claim = self._work(claim, launcher)
                    if self.once:
                        return
        except BaseException:
            self.stop.set()
            raise

    def _claim(self) -> Json | None:
        if self.streak.resting:
            return None
        self.served.refresh(self.server, self.executor.checkouts, self.console.say)
        if self.served.keys == []:
            return None
        return self.server.post("/claims", self._wanted)

    def _wait_for(self, ask: Callable[[], Answer | None]) -> Answer | None:
        nap, away = SHORTEST_NAP, False
        while not self.stop.is_set():
            try:
                answer = ask()
                if answer is not None or self.once:
                    return answer
                away = False
            except Unavailable as error:
                if self.once:
                    raise Refused(str(error)) from None
                if not away:
                    self.console.say(
                        f"{error}. Waiting for it. If that address is wrong, use --url"
                    )
                away = True
            self.stop.wait(nap * random.uniform(0.5, 1))
            nap = min(nap * 2, LONGEST_NAP)
        return None

    def _work(self, claim: Json, launcher: Launcher) -> Json | None:
        """Do the task. Returns the next claim, if the server's answer had one."""
        name = f"{claim['project']}/{claim['task']['key']}"
        lease = HeldLease(self.server, claim, self.lease_seconds)
        steps = ", ".join(step["key"] for step in claim["steps"])
        self.console.say(f"{name}: claimed for: {steps}" if steps else f"{name}: claimed")
        attempt = Attempt(
            lease, launcher, self.console, self.stop, self.timeout, self.tool, self.passed_env
        )
        try:
            with lease:  # which is renewed for as long as the report has to wait
                ending = results.with_remarks(self._attempt(attempt), attempt.remarks)
                if attempt.tool_error and "retry_after" not in ending.body:
                    ending.body.update(self.streak.excuse(name, attempt.tool_error))
                ending, answer = self._report(attempt, ending)
        except LeaseLost as error:
            self.console.say(f"{name}: {error}")
            return None
        self._take_note(name, ending)
        return answer.get("next")

    def _attempt(self, attempt: Attempt) -> Ending:
        try:
            return self.executor.do(attempt, self.command)
        except Refused as error:  # a lost lease too: its report is refused, but its cost counts
            return results.refusal(error)

    def _report(self, attempt: Attempt, ending: Ending) -> tuple[Ending, Json]:
        """The ending that the server took, and its answer."""
        lease, ending = attempt.lease, Ending(ending.action, ending.body | attempt.paid)
        going_on = not (self.once or self.stop.is_set() or self.streak.resting)
        if ending.action == "finish" and going_on and self.served.keys != []:
            ending = Ending("finish", ending.body | {"claim_next": self._wanted})
        try:
            return ending, lease.end(ending, self.stop)
        except LeaseLost:
            raise
        except Refused as error:  # the command's result was no good
            ending = Ending("fail", results.refusal(error).body | attempt.paid)
            return ending, lease.end(ending, self.stop)

    def _take_note(self, name: str, ending: Ending) -> None:
        if ending.action != "fail":
            self.console.say(f"{name}: {'step done' if ending.action == 'finish' else 'sent back'}")
            self.streak.succeeded(name)
            return
        lines = ending.body["error"].splitlines()
        cause = ": ".join(dict.fromkeys(lines[:1] + lines[-1:]))[:500]
        self.console.say(f"{name}: fail ({cause})")
        if "retry_after" not in ending.body:
            self._count_failure(name, cause, ending.body.get("retry_later", False))
            return
        if ending.body.get("retry_later"):  # the command's own word, not the runner's
            self.streak.rest(ending.body["retry_after"])
        if self.streak.resting:
            self.console.say(f"resting, and claiming nothing for {self.streak.seconds_left:.0f} s")

    def _count_failure(self, name: str, cause: str, deferred: bool) -> None:
        rest = self.streak.failed(name, deferred=deferred)
        if rest and not self.once:
            self.console.say(
                f"the last {FAILED_TASKS} different tasks all failed or were put off, so the fault "
                f"may lie with the command ({cause}); backing off for {rest} s"
            )
