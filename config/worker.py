"""gunicorn's worker: waitress, which gives a request a thread only once all of it has arrived.

gunicorn's own threads each wait on one client, so a few dozen that are slow to send take them all.
"""

import os
import resource
import socket
import time
from contextlib import suppress
from typing import Any

from gunicorn.workers import base
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import WSGITask
from waitress.utilities import Error

from config.middleware import RECEIVED_AT, largest_body
from scheduling.monitoring.outages import describe_outage

_SETTINGS: dict[str, Any] = {
    "asyncore_use_poll": True,  # select() stops at 1,024 descriptors
    "backlog": 2048,
    "channel_timeout": 120,  # of silence, after which a connection is closed
    "clear_untrusted_proxy_headers": False,  # the site's settings say which to trust
    "log_socket_errors": False,
    "outbuf_overflow": 2**30,  # no answer goes through a file, as the disk may be full
    "recv_bytes": 65_536,
}
_LINGER_SECONDS = 30


class Worker(base.Worker):  # type: ignore[misc]
    def run(self) -> None:
        dispatchers: dict[int, Any] = {}
        server: Any = create_server(
            self.wsgi,
            map=dispatchers,
            sockets=[self.sockets[0].sock],
            threads=self.cfg.threads,
            connection_limit=_allow_connections(self.cfg.worker_connections),
            **_SETTINGS,
        )
        server.channel_class = _Channel
        while self.alive and self.ppid == os.getppid():
            self.notify()
            wasyncore.poll2(timeout=0.5, map=dispatchers)
        # Finish what has begun. gunicorn cuts this short after its `graceful_timeout`.
        server.accepting = False
        while any(each.requests or each.writable() for each in server.active_channels.values()):
            wasyncore.poll2(timeout=0.1, map=dispatchers)


def _allow_connections(wanted: int) -> int:
    """Raise the limit on open files, and return how many connections it has room for."""
    spare = 100
    allowed, highest = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = wanted * 2 + spare  # each has a socket, and perhaps a file for its body
    if highest != resource.RLIM_INFINITY:
        needed = min(needed, highest)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, needed), highest))
    return min(wanted, needed - spare)


class _Unavailable(Error):
    code = 503
    reason = "Service Unavailable"


class _Request(HTTPRequestParser):
    path: str
    headers: dict[str, str]
    error: Error | None
    received_at = 0.0
    cut_short = False

    def received(self, data: bytes) -> int:
        self.received_at = time.perf_counter()
        try:
            consumed = super().received(data)
        except OSError as error:  # a large body waits in a temporary file
            with suppress(OSError):
                self.close()
            self.error = _Unavailable(describe_outage(error) or str(error.strerror))
            self.completed = self.cut_short = True
            return len(data)
        if self.body_rcv is None:
            return consumed
        size = max(self.content_length, len(self.body_rcv))
        if size <= largest_body(self.path):
            return consumed
        # Read no more, and pass it on with its size. The site refuses it, in its own words.
        self.headers.update(CONTENT_LENGTH=str(size), CONNECTION="close")
        self.error = None
        self.expect_continue = False
        self.completed = self.cut_short = True
        return len(data)


class _Task(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        request: Any = self.request
        environ: dict[str, Any] = super().get_environment()
        environ[RECEIVED_AT] = request.received_at
        return environ


class _Channel(HTTPChannel):
    parser_class = _Request
    task_class = _Task
    _map: dict[int, Any]  # the sockets that waitress polls
    _still_sending = False

    def service(self) -> None:
        request: Any = self.requests[0]
        self._still_sending = request.cut_short
        super().service()

    def handle_close(self) -> None:
        if self._still_sending and self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Discard(self.socket.dup(), self._map)
        super().handle_close()


class _Discard(wasyncore.dispatcher):
    """Drops the rest of a refused body. A plain close resets a client before it reads why."""

    def __init__(self, sock: socket.socket, dispatchers: dict[int, Any]) -> None:
        super().__init__(sock, dispatchers)
        self._deadline = time.monotonic() + _LINGER_SECONDS

    def readable(self) -> bool:
        if time.monotonic() < self._deadline:
            return True
        self.close()
        return False

    def writable(self) -> bool:
        return False

    def handle_read(self) -> None:
        self.recv(2**20)

    def handle_close(self) -> None:
        self.close()
