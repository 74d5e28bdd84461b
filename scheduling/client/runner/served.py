"""The projects that a runner has a place to work in. It claims from no other."""

import time
from collections.abc import Callable
from threading import Lock

from scheduling.client.runner.git.checkouts import Checkouts
from scheduling.client.runner.results import NeedsPerson
from scheduling.client.server import Server

REFRESH_SECONDS = 60


class ServedProjects:
    def __init__(self) -> None:
        self.keys: list[str] | None = None  # None: any
        self._said: set[str] = set()
        self._due = 0.0
        self._lock = Lock()

    def refresh(self, server: Server, checkouts: Checkouts, say: Callable[[str], None]) -> None:
        """Ask the server, at most once a minute, and say what is new."""
        with self._lock:
            if time.monotonic() < self._due:
                return
            projects, keys = server.items("/projects"), []
            for project in projects:
                key, line = project["key"], ""
                try:
                    repository = checkouts.find(key, project["repository"])
                except NeedsPerson as error:
                    line = f"{key}: nothing is claimed, since {error}"
                else:
                    keys.append(key)
                    if repository:
                        line = f"{key}: {repository.checkout}, onto {repository.base}"
                if line and line not in self._said:
                    self._said.add(line)
                    say(line)
            self.keys = keys if len(keys) < len(projects) or checkouts.is_mapped else None
            self._due = time.monotonic() + REFRESH_SECONDS
