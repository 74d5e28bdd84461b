"""The runner's own output. However slowly it is read, no command or report waits for it."""

import os
from collections import deque
from contextlib import suppress
from threading import Condition, Event, Thread

from scheduling.texts import one_line

MAX_BACKLOG = 16 * 2**20

_SKIPPED = b"\n[... skipped here, since it was read too slowly ...]\n"


class BufferedOutput:
    """Writes to one descriptor, in a thread. Past the backlog's limit, the oldest is skipped."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._backlog: deque[bytes] = deque()
        self._unwritten = 0
        self._skipped = False
        self._changed = Condition()
        Thread(target=self._pour, daemon=True).start()

    def write(self, chunk: bytes) -> None:
        with self._changed:
            self._backlog.append(chunk)
            self._unwritten += len(chunk)
            while self._unwritten > MAX_BACKLOG and self._backlog:
                self._unwritten -= len(self._backlog.popleft())
                self._skipped = True
            self._changed.notify_all()

    def flush(self, seconds: float) -> bool:
        """Whether all was written within this time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._unwritten, seconds)

    def _pour(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog)
                chunk = self._backlog.popleft()
                skipped, self._skipped = self._skipped, False
            if skipped:
                self._write_whole(_SKIPPED)
            self._write_whole(chunk)
            with self._changed:
                self._unwritten -= len(chunk)
                self._changed.notify_all()

    def _write_whole(self, chunk: bytes) -> None:
        with suppress(OSError):  # nobody reads any more
            while chunk:
                chunk = chunk[os.write(self._descriptor, chunk) :]


class Console:
    def __init__(self) -> None:
        self.stdout = BufferedOutput(1)
        self.stderr = BufferedOutput(2)

    def say(self, text: str) -> None:
        self.stderr.write(f"tickboard agent: {one_line(text)}\n".encode(errors="replace"))

    def flush(self, stop: Event) -> None:
        """Wait for the reader, though only a moment once the runner has been told to stop."""
        for outlet in (self.stderr, self.stdout):
            while not outlet.flush(1) and not stop.is_set():
                pass
