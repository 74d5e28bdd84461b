"""When task after task fails, the fault is likely the runner's, so it stops taking them."""

import time
from threading import Lock

FAILED_TASKS = 3
FIRST_REST, LONGEST_REST = 60, 3_600  # seconds


class FailureStreak:
    """The tasks that have failed since this runner's last success. Its jobs share one."""

    def __init__(self) -> None:
        self._failed: set[str] = set()
        self._since_rest: set[str] = set()
        self._rest = 0
        self._resume_at = 0.0
        self._asked_until = 0.0  # no success ends a rest that the command asked for
        self._lock = Lock()

    def succeeded(self) -> None:
        with self._lock:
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
            self._rest = min(self._rest * 2, LONGEST_REST) or FIRST_REST
            self._resume_at = time.monotonic() + self._rest
            return self._rest

    def rest(self, seconds: int) -> None:
        with self._lock:
            self._asked_until = max(self._asked_until, time.monotonic() + seconds)

    @property
    def resting(self) -> bool:
        return time.monotonic() < max(self._resume_at, self._asked_until)
