import random
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event

from scheduling.runner.attempt import attempt
from scheduling.runner.client import Json, Lease, Server, Unavailable
from workflows.exceptions import LeaseLost, Refused

# An idle job asks less and less often, so that many of them cost the server little.
SHORTEST_NAP, LONGEST_NAP = 0.02, 5.0


@dataclass(frozen=True)
class Runner:
    server: Server
    command: Sequence[str]
    columns: Sequence[str]
    lease_seconds: int
    timeout: float | None
    once: bool
    stop: Event = field(default_factory=Event)

    def run(self, jobs: int) -> None:
        """Work until SIGINT or SIGTERM, or raise Refused if the server will not have us."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop.set())
        with ThreadPoolExecutor(jobs) as pool:
            for job in [pool.submit(self._job) for _ in range(jobs)]:
                job.result()

    def _job(self) -> None:
        try:
            self._claim_and_work()
        except BaseException:
            self.stop.set()
            raise

    def _claim_and_work(self) -> None:
        nap, away = SHORTEST_NAP, False
        wanted = {"lease_seconds": self.lease_seconds, "columns": self.columns}
        while not self.stop.is_set():
            try:
                claim, away = self.server.post("/claims", wanted), False
            except Unavailable as error:
                if self.once:
                    raise Refused(str(error)) from None
                if not away:
                    _say(f"{error}; waiting for it")
                claim, away = None, True
            if claim:
                self._work(claim)
                nap = SHORTEST_NAP
            if self.once:
                return
            if not claim:
                self.stop.wait(nap * random.uniform(0.5, 1))
                nap = min(nap * 2, LONGEST_NAP)

    def _work(self, claim: Json) -> None:
        name = f"{claim['project']}/{claim['task']['key']}"
        lease = Lease(self.server, claim, self.lease_seconds)
        _say(f"{name}: claimed")
        try:
            _say(f"{name}: {self._attempt_and_end(lease)}")
        except LeaseLost as error:
            _say(f"{name}: {error}")

    def _attempt_and_end(self, lease: Lease) -> str:
        try:
            action, body = attempt(self.command, lease, self.timeout, self.stop)
            lease.end(action, body)
        except LeaseLost:
            raise
        except Refused as error:  # the command would not start, or its result was no good
            action, body = "fail", {"error": str(error)}
            lease.end(action, body)
        first_line = str(body.get("error", "")).partition("\n")[0]
        return f"{action} ({first_line})" if first_line else action


def _say(text: str) -> None:
    sys.stderr.write(f"tickboard agent: {text}\n")
