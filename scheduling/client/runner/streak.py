"""When task after task fails, the fault is likely the runner's, so it stops taking them."""

import time
from collections import Counter
from threading import Lock

from scheduling.client.runner.results import LONGEST_RETRY, ToolError
from scheduling.client.server import Json

FAILED_TASKS = 3
# A task that meets this many of a tool's errors in a row calls a person. Later ones are failures.
ERRORS_BEFORE_A_PERSON, ERRORS_EXCUSED = 3, 5
FIRST_REST, LONGEST_REST = 60, 3_600  # seconds


class FailureStreak:
    """The tasks that have failed since this runner's last success. Its jobs share one."""

    def __init__(self) -> None:
        self._failed: set[str] = set()
        self._since_rest: set[str] = set()
        self._rest = 0
        self._resume_at = 0.0
        self._asked_until = 0.0  # no success ends a rest that the command asked for
        self._tool_errors: Counter[str] = Counter()  # by task
        self._lock = Lock()

    def succeeded(self, task: str) -> None:
        with self._lock:
            del self._tool_errors[task]
            self._failed.clear()
            self._since_rest.clear()
            self._rest = 0
            self._resume_at = 0.0

    def failed(self, task: str, *, deferred: bool = False) -> int:
        """Returns the seconds of rest that begin now, if any do.

        Tasks that were deferred are first in line after a rest, and nothing ever pauses them. So
        each may be deferred once more for free, or those behind them would never get a turn.
        """
        with self._lock:
            for_free = deferred and task in self._failed and task not in self._since_rest
            self._failed.add(task)
            self._since_rest.add(task)
            if for_free or len(self._failed) < FAILED_TASKS or self.resting:
                return 0
            self._since_rest.clear()
            return self._rest_longer()

    def excuse(self, task: str, error: ToolError) -> Json:
        """Rest after a tool's error. Returns what makes it no failure of the task's, if it is none.

        The task waits longer than the runner rests, so that another task is tried first.
        """
        if error.resets_in:
            seconds = min(error.resets_in, LONGEST_RETRY)
            self.rest(seconds)
            return {"retry_after": seconds}
        with self._lock:
            if not error.needs_person:
                self._tool_errors[task] += 1
                if self._tool_errors[task] > ERRORS_EXCUSED:
                    return {}
            if not self.resting:
                self._rest_longer()
            needs_person = error.needs_person or self._tool_errors[task] >= ERRORS_BEFORE_A_PERSON
            return {"retry_after": 2 * max(self._rest, FIRST_REST), "needs_person": needs_person}

    def _rest_longer(self) -> int:
        self._rest = min(self._rest * 2, LONGEST_REST) or FIRST_REST
        self._resume_at = time.monotonic() + self._rest
        return self._rest

    def rest(self, seconds: int) -> None:
        with self._lock:
            self._asked_until = max(self._asked_until, time.monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return max(self._resume_at, self._asked_until) - time.monotonic()

    @property
    def resting(self) -> bool:
        return self.seconds_left > 0
