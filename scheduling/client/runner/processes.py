"""Running a command through a reaper, and reading what it prints."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.reduction import send_handle
from pathlib import Path

from scheduling.client.runner import environment, reaper
from workflows.exceptions import Invalid

_POLL_SECONDS = 0.2
_WHOLE_PIPE = 2**20  # no pipe holds more

Reader = Callable[[bytes], None]


class Launcher:
    """One job's way to run commands. Its reaper starts with the first, and serves them all."""

    def __init__(self) -> None:
        self._reaper: tuple[subprocess.Popen[bytes], Connection] | None = None

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path | None,
        env: Mapping[str, str],
        stdin: Path,
        readers: tuple[Reader, Reader],
        should_stop: Callable[[], bool],
        stop_signal: int,
    ) -> int:
        """Return the exit status, once all that the command started has ended and been read."""
        try:
            with ExitStack() as stack:
                request: dict[str, object] = {
                    "args": list(command),
                    "cwd": cwd and str(cwd),
                    "env": dict(env),
                }
                request["stop_signal"] = int(stop_signal)
                pipes = dict(zip(self._start(request, stdin, stack), readers, strict=True))
                status = self._follow(pipes, should_stop)
        except (EOFError, ConnectionError):
            self.close()
            raise Invalid(f"the process that watched {command[0]} was killed") from None
        if isinstance(status, str):
            raise Invalid(f"cannot run {command[0]}: {status}")
        return status

    def close(self) -> None:
        if self._reaper:
            process, connection = self._reaper
            connection.close()
            process.wait()
            self._reaper = None

    def _connect(self) -> tuple[subprocess.Popen[bytes], Connection]:
        if self._reaper is None:
            ours, theirs = Pipe()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-I", "-S", reaper.__file__, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    env=environment.without_secrets(),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            self._reaper = process, ours
        return self._reaper

    def _start(self, request: Mapping[str, object], stdin: Path, stack: ExitStack) -> list[int]:
        """Hand the reaper the command and its streams. Returns our ends of its two outputs."""
        process, connection = self._connect()
        with stdin.open("rb") as file:
            connection.send(request)
            send_handle(connection, file.fileno(), process.pid)
        outputs = []
        for _ in range(2):
            reading_end, writing_end = os.pipe()
            stack.callback(os.close, reading_end)
            os.set_blocking(reading_end, False)
            outputs.append(reading_end)
            try:
                send_handle(connection, writing_end, process.pid)
            finally:
                os.close(writing_end)
        return outputs

    def _follow(self, pipes: dict[int, Reader], should_stop: Callable[[], bool]) -> int | str:
        _, connection = self._connect()
        stopping = False
        while True:
            ended = connection in wait([connection, *pipes], _POLL_SECONDS)
            _read(pipes)
            if ended:
                status: int | str = connection.recv()
                return status
            if not stopping and should_stop():
                stopping = True
                connection.send(reaper.STOP)


def _read(pipes: dict[int, Reader]) -> None:
    """Pass on all that the pipes hold, and forget those that have closed."""
    for descriptor, reader in list(pipes.items()):
        with suppress(BlockingIOError):
            chunk = os.read(descriptor, _WHOLE_PIPE)
            if chunk:
                reader(chunk)
            else:
                del pipes[descriptor]
