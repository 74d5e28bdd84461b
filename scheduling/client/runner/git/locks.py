"""Locks that the jobs and runners of one repository share. A process's death frees its own."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_RETRY_SECONDS = 0.05


@contextmanager
def locked(path: Path, while_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """`while_waiting` may raise, to give up."""
    while True:
        with path.open("a") as file:
            if _take(file, path):
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return
        while_waiting()
        time.sleep(_RETRY_SECONDS)


def _take(file: IO[str], path: Path) -> bool:
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have deleted the file since we opened it.
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False
