import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


class ProcessGroup:
    """A command and everything that it starts, none of which outlives this process.

    The group's leader is a reaper that waits on a pipe from us. However we end, SIGKILL included,
    the pipe closes and the reaper kills the group. The command itself runs with no shell.
    """

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' TERM; read _; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        try:
            self.process = subprocess.Popen(command, process_group=self._reaper.pid, **options)
        except BaseException:
            self._reaper.communicate()
            raise

    def stop(self, grace: float, *, whole_group: bool = True) -> None:
        """Send SIGTERM, give the command `grace` seconds, then kill whatever is left."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.kill(-self._reaper.pid if whole_group else self.process.pid, signal.SIGTERM)
                self.process.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._reaper.pid, signal.SIGKILL)
        self._reaper.communicate()
        self.process.kill()  # in case it left the group
        self.process.wait()
