"""One message to one URL, sent by a process of its own, which can be ended if the target hangs."""

import json
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

TIMEOUT_SECONDS = 40
PARTLY_SENT = 3  # the exit status when only some of a URL's addresses took the message
_MAX_ERROR = 500


class Message(NamedTuple):
    title: str  # which holds none of the users' text
    entries: list[str]
    total: int  # of notices, with an entry or not
    link: str  # for those that the body has no room for

    def body(self, room: int) -> str:
        """As many entries as fit in `room` characters, and a count of the others."""
        for listed in range(len(self.entries), 0, -1):
            parts = self.entries[:listed]
            if listed < self.total:
                parts.append(f"And {self.total - listed:,} more: {self.link}")
            body = "\n\n".join(parts)
            if len(body) <= room:
                return body
        return self.link


class Sending:
    def __init__(self, url: str, message: Message) -> None:
        self._url = url
        self._process = subprocess.Popen(
            [sys.executable, "-m", "scheduling.notifications.through_apprise"],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,  # since any user can read a process's arguments
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            json.dump([url, message], pipe)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    @property
    def reached_anybody(self) -> bool:
        return self._process.poll() in (0, PARTLY_SENT)

    def abandon(self) -> None:
        self._process.kill()
        self.outcome()

    def outcome(self) -> str:
        """Wait for the end. Returns why the message may not have arrived, or "" if it did."""
        with self._process as process:
            assert process.stdout
            said = process.stdout.read().strip()
        if process.returncode == 0:
            return ""
        if process.returncode == -signal.SIGALRM:
            return f"No answer within {TIMEOUT_SECONDS} seconds."
        said = _without_secrets(said, self._url)[:_MAX_ERROR]
        if process.returncode == PARTLY_SENT:
            return f"Only some of its addresses took the message. {said}"
        return said or "Apprise could not send it."


def _without_secrets(text: str, url: str) -> str:
    """Any part of a URL can be its secret: for ntfy it is the host, for Slack the path."""
    address = url.partition("://")[2]
    parts = re.findall(r"[^/:@?&=#,]{3,}", f"{address}/{unquote(address)}")
    for part in sorted(set(parts), key=len, reverse=True):
        text = re.sub(rf"(?i)(?<![a-z0-9]){re.escape(part)}(?![a-z0-9])", "***", text)
    return text
