"""The server, and a lease on one of its tasks, as the runner sees them."""

import ipaddress
import time
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import httpx

from scheduling import texts
from workflows.exceptions import Invalid, LeaseLost, Refused

Json = dict[str, Any]

LONGEST_SILENCE = 5.0  # seconds between heartbeats
LOG_EVERY = 1.0
RETRY_EVERY = 0.5
PATIENCE_WHEN_STOPPING = 5.0

# A server that tells no task's `commit` refuses these keys, and takes code only with `finish`.
_NEWER_KEYS = ("commit", "base", "history_files", "needs_person")
_CODE_KEYS = ("branch", "commits", "changed_files", "diff")


class Unavailable(Exception):
    """The server or its database is away, and may be back soon."""


class NotApproved(Refused):
    """The server will not have this commit merged."""


class Ending(NamedTuple):
    """How to end a lease: its route, and the body."""

    action: str
    body: Json


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise Invalid(f'the server\'s address must begin with http:// or https://, not "{url}"')
        if not (token.isascii() and token.isprintable() and token):
            raise Invalid("set TICKBOARD_TOKEN to a token from `tickboard token PROJECT NAME`")
        try:
            host = httpx.URL(self.url).host
        except httpx.InvalidURL as error:
            raise Invalid(f"{self.url}: {error}") from None
        secure = self.url.startswith("https://")  # or loading the certificates would be wasted
        transport = None
        if _is_this_machine(host):  # given one, httpx ignores HTTP_PROXY and its kin
            transport = httpx.HTTPTransport(verify=secure)
        headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx.Client(headers=headers, timeout=30, verify=secure, transport=transport)

    def post(self, path: str, body: Json) -> Json | None:
        return self.ask("POST", path, body)

    def items(self, path: str) -> list[Json]:
        page = self.ask("GET", path, None) or {}
        return list(page.get("items", []))

    def ask(self, method: str, path: str, body: Json | None) -> Json | None:
        try:
            response = self._http.request(method, f"{self.url}/api/v1{path}", json=body)
        except httpx.TransportError as error:
            raise Unavailable(f"{self.url} does not answer ({error})") from None
        if response.is_server_error or response.status_code == 429:
            raise Unavailable(f"{self.url} answered {response.status_code}")
        if response.status_code == 204:
            return None
        try:
            answer: Json = response.json()
            if response.is_success:
                return answer
            code, message = answer["error"]["code"], answer["error"]["message"]
        except (ValueError, KeyError, TypeError):
            raise Refused(f"{self.url} answered {response.status_code}, unlike Tickboard") from None
        if code in ("lease-lost", "not-found", "unauthorized"):
            raise LeaseLost(f"{self.url}: {message}")
        if code == "unapproved":
            raise NotApproved(message)
        raise Refused(f"{self.url}: {message}")


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


class Lease:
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
        if "commit" in self.claim["task"]:
            body = {"commit": commit, "changed_files": changed_files}
            self._server.post(f"{self._path}/merge", body)
        else:  # an older server, which can only say that the lease is held
            self._server.post(f"{self._path}/heartbeat", {})

    def end(self, ending: Ending, stop: Event) -> Json:
        """Each ending is safe to repeat, so it is tried until heard, or the runner is stopped."""
        with self._logging:
            body, self._unsent = self._body_of(ending) | {"log": self._unsent}, ""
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

    def _body_of(self, ending: Ending) -> Json:
        if "commit" in self.claim["task"]:
            return ending.body
        unknown = set(_NEWER_KEYS)
        if ending.action != "finish":
            unknown.update(_CODE_KEYS)
        return {name: value for name, value in ending.body.items() if name not in unknown}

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
