"""A small program that runs one job's commands, one at a time, and ends all that each starts.

It has a session of its own, so a command finds no terminal to prompt on. When the runner goes,
by SIGKILL too, their connection closes, and the reaper ends the command before it follows.
It runs as a script, and imports only the standard library.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

STOP = "stop"
GRACE_SECONDS = 5

_PR_SET_CHILD_SUBREAPER = 36


class ProcessReaper:
    def __init__(self, runner: Connection) -> None:
        self.runner = runner
        self.signalled, writing_end = os.pipe()
        os.set_blocking(writing_end, False)
        signal.set_wakeup_fd(writing_end, warn_on_full_buffer=False)
        # A service manager signals every process. The runner decides what becomes of the command.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        if sys.platform == "linux":
            # Orphans among our descendants become our children, whatever session they are in.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def serve(self) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                request = self.runner.recv()
                if request != STOP:  # which may have crossed with the last command's end
                    self.runner.send(self._run(request))

    def _run(self, request: dict[str, Any]) -> int | str:
        """The command's exit status, or why it could not start."""
        streams: dict[str, Any] = {
            name: recv_handle(self.runner) for name in ("stdin", "stdout", "stderr")
        }
        stop_signal = request.pop("stop_signal")
        try:
            command = subprocess.Popen(**request, **streams, process_group=0)
        except OSError as error:
            return error.strerror or str(error)
        finally:
            for descriptor in streams.values():
                os.close(descriptor)
        try:
            self._wait_for(command, stop_signal)
        finally:
            _signal_group(command, signal.SIGKILL)
            command.kill()  # in case it left its group
            command.wait()
            _end_leftovers(command)
        return command.returncode

    def _wait_for(self, command: subprocess.Popen[bytes], stop_signal: int) -> None:
        """Return when it has exited, or was told to stop and has had its time."""
        deadline = float("inf")
        while command.poll() is None and time.monotonic() < deadline:
            ready = wait([self.runner, self.signalled], timeout=0.5)
            if self.signalled in ready:
                os.read(self.signalled, 4096)
                _reap_orphans(command)
            if self.runner in ready:
                self.runner.recv()
                _signal_group(command, stop_signal)
                deadline = time.monotonic() + GRACE_SECONDS


def _signal_group(command: subprocess.Popen[bytes], number: int) -> None:
    """Until the command is reaped, no other process or group can have its id."""
    if command.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(command.pid, number)


def _reap_orphans(command: subprocess.Popen[bytes]) -> None:
    """A zombie would look alive to a command that waits for its daemon to go."""
    if sys.platform != "linux":
        return
    while True:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None or ended.si_pid == command.pid:
            return
        os.waitpid(ended.si_pid, 0)


def _end_leftovers(command: subprocess.Popen[bytes]) -> None:
    if sys.platform != "linux":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(command.pid, signal.SIGKILL)
        return
    # Each child that dies hands its own children to us, for the next round.
    while _has_children():
        ended = [pid for pid in _children() if _end_child(pid)]
        if not ended:
            return


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _children() -> list[int]:
    children = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                children.append(int(process.name))
    return children


def _end_child(pid: int) -> bool:
    """Only our own child is signalled: `waitpid` vouches for it, and its id is ours till reaped."""
    try:
        if os.waitpid(pid, os.WNOHANG) == (0, 0):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    except (ChildProcessError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    ProcessReaper(Connection(int(sys.argv[1]))).serve()
