import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx

from workflows.exceptions import Invalid, LeaseLost, Refused

Json = dict[str, Any]


class Unavailable(Exception):
    """The server or its database is away, and may be back soon."""


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise Invalid(f'the server\'s address must begin with http:// or https://, not "{url}"')
        if not (token.isascii() and token.isprintable() and token):
            raise Invalid("set TICKBOARD_TOKEN to a token from `tickboard token PROJECT NAME`")
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=30)

    def post(self, path: str, body: Json) -> Json | None:
        try:
            response = self._http.post(f"{self.url}/api/v1{path}", json=body)
        except httpx.InvalidURL as error:
            raise Invalid(f"{self.url}: {error}") from None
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
        gone = code in ("lease-lost", "not-found", "unauthorized")
        raise (LeaseLost if gone else Refused)(f"{self.url}: {message}")


@dataclass
class Lease:
    server: Server
    claim: Json
    seconds: int

    def __post_init__(self) -> None:
        self._path = (
            f"/projects/{quote(self.claim['project'], safe='')}/claims/{self.claim['lease']}"
        )
        self._ends = time.monotonic() + self.seconds

    def renew(self) -> None:
        """Raise LeaseLost if it is lost, or if the server stayed away until it ran out."""
        try:
            self.server.post(f"{self._path}/heartbeat", {})
            self._ends = time.monotonic() + self.seconds
        except Unavailable as error:
            self._check_time_left(error)

    def end(self, action: str, body: Json) -> None:
        """Finish, fail or send back. Each is safe to repeat, so it is tried until heard."""
        while True:
            try:
                self.server.post(f"{self._path}/{action}", body)
                return
            except Unavailable as error:
                self._check_time_left(error)
                time.sleep(0.5)

    def _check_time_left(self, error: Unavailable) -> None:
        if time.monotonic() > self._ends:
            raise LeaseLost(f"the lease ran out while {error}") from None
