"""A lease on a task, as the runner holds it."""

import time
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import NamedTuple, Self
from urllib.parse import quote

from scheduling import texts
from scheduling.client.server import Json, Server, Unavailable
from workflows.exceptions import LeaseLost, Refused

LONGEST_SILENCE = 5.0  # seconds between heartbeats
LOG_EVERY = 1.0
RETRY_EVERY = 0.5
PATIENCE_WHEN_STOPPING = 5.0


class Ending(NamedTuple):
    """How to end a lease: its route, and the body."""

    action: str
    body: Json


class HeldLease:
    """Inside `with`, a thread renews it and sends the log.

    Only the server says that it is lost. Its time does not run while the server is away.
    """

    def __init__(self, server: Server, claim: Json, seconds: int) -> None:
        self.claim = claim
        self.lost: LeaseLost | None = None
        self._server = server
        self._path = f"/projects/{quote(claim['project'], safe='')}/claims/{claim['lease']}"
        self._renew_every = min(seconds / 3, LONGEST_SILENCE)
        self._unsent = ""
        self._logging = Lock()
        self._done = Event()
        self._keeper = Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._keeper.join()

    def log(self, text: str) -> None:
        with self._logging:
            self._unsent = texts.fit_end(self._unsent + text, texts.MAX_LOG)

    def ask_to_merge(self, commit: str, changed_files: list[str]) -> None:
        """Raise NotApproved, LeaseLost or Unavailable, unless it may be merged at this moment."""
        body = {"commit": commit, "changed_files": changed_files}
        self._server.post(f"{self._path}/merge", body)

    def end(self, ending: Ending, stop: Event) -> Json:
        """Each ending is safe to repeat, so it is tried until heard, or the runner is stopped."""
        with self._logging:
            body, self._unsent = ending.body | {"log": self._unsent}, ""
        patience = PATIENCE_WHEN_STOPPING
        while True:
            try:
                return self._server.post(f"{self._path}/{ending.action}", body) or {}
            except Unavailable as error:
                if stop.is_set():
                    patience -= RETRY_EVERY
                if patience <= 0:
                    raise LeaseLost(f"not reported, since {error}") from None
                time.sleep(RETRY_EVERY)
            except Refused:
                self.log(body["log"])  # for the ending that is sent instead
                raise

    def _keep(self) -> None:
        renewed = time.monotonic()
        while not self.lost and not self._done.wait(min(self._renew_every / 2, LOG_EVERY)):
            if self._unsent or time.monotonic() - renewed >= self._renew_every:
                with suppress(Unavailable):
                    self._renew()
                    renewed = time.monotonic()

    def _renew(self) -> None:
        with self._logging:
            log, self._unsent = self._unsent, ""
        try:
            self._server.post(f"{self._path}/heartbeat", {"log": log})
        except LeaseLost as error:
            self.lost = error
        except Refused as error:  # by a proxy, perhaps for its size; the next is without this log
            raise Unavailable(str(error)) from None
        except Unavailable:
            with self._logging:
                self._unsent = texts.fit_end(log + self._unsent, texts.MAX_LOG)
            if log:  # a database with no room for that may still renew the lease
                with suppress(Refused):
                    self._server.post(f"{self._path}/heartbeat", {})
            raise
