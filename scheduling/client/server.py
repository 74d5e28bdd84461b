"""The server's API, as a client sees it."""

import ipaddress
from typing import Any

import httpx

from workflows.exceptions import Invalid, LeaseLost, Refused

Json = dict[str, Any]

FILE_SECONDS = 600  # for the server to import a file


class Unavailable(Exception):
    """The server or its database is away, and may be back soon."""


class NotApproved(Refused):
    """The server will not have this commit merged."""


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

    def ask(self, method: str, path: str, body: Json | bytes | None) -> Json | None:
        url = f"{self.url}/api/v1{path}"
        try:
            if isinstance(body, bytes):
                kind = {"Content-Type": "application/octet-stream"}
                response = self._http.request(
                    method, url, content=body, headers=kind, timeout=FILE_SECONDS
                )
            else:
                response = self._http.request(method, url, json=body)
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
