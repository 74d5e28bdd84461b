"""The web server under `tickboard up`, and clients that are slow, chunked or too large."""

import json
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.installation import eventually

HALF_SENT = [
    b"",
    b"GET /healthz HTTP/1.1\r\nHost: loc",
    b"POST /admin/login/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nuser",
    b"POST /api/v1/claims HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{",
]


def serve(site, **env):
    site.start("up", "--only", "web", "--port", site.port, **env)
    eventually(lambda: site.url in site.log.read_text())


@pytest.fixture
def api(site, shop):
    serve(site)
    return shop


def connect(site):
    return socket.create_connection(("127.0.0.1", site.port), timeout=30)


def in_chunks(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


def test_slow_chunked_and_oversized_clients(site, api):
    api.post("/tasks", json={"key": "A", "title": "t", "column": "doing"})
    lease = f"/claims/{api.post('/claims').json()['lease']}"
    with ExitStack() as held:
        for n in range(500):
            slow = held.enter_context(connect(site))
            slow.sendall(HALF_SENT[n % 4])
        assert httpx.get(f"{site.url}/healthz", timeout=30).status_code == 200
        assert api.post(f"{lease}/heartbeat").status_code == 200
        slow.sendall(b"       }\r\n0\r\n\r\n")
        assert slow.recv(100).startswith(b"HTTP/1.1 401")

    oversized = b" " * 30_000_000
    for content in (oversized, in_chunks(oversized, 100_000)):
        refused = api.post(f"{lease}/finish", content=content)
        assert (refused.status_code, refused.json()["error"]["code"]) == (413, "too-large")
    with connect(site) as eager:  # which reads nothing until it has sent all
        eager.sendall(b"POST /api/v1/claims HTTP/1.1\r\nHost: localhost\r\n")
        eager.sendall(b"Content-Length: 30000000\r\n\r\n" + oversized)
        assert eager.recv(100).startswith(b"HTTP/1.1 413")
    with connect(site) as polite:
        polite.sendall(b"POST /admin/login/ HTTP/1.1\r\nHost: localhost\r\n")
        polite.sendall(b"Content-Length: 9000000000\r\nExpect: 100-continue\r\n\r\n")
        assert polite.recv(100).startswith(b"HTTP/1.1 413")

    report = json.dumps({"needs_approval": True, "output": "é" * 150_000}).encode()
    assert api.post(f"{lease}/finish", content=in_chunks(report, 999)).status_code == 200
    task = api.get("/tasks/A").json()
    assert (task["awaiting_approval"], task["outputs"][0]["text"]) == (True, "é" * 150_000)
    assert "Traceback" not in site.log.read_text()


@pytest.mark.sqlite
def test_time_spent_waiting_for_a_thread_is_measured(site, shop):
    serve(site, GUNICORN_CMD_ARGS="--workers 1")  # a second might be left a thread for the probe

    def add_task(n):
        return shop.post("/tasks", json={"key": f"T{n}", "title": "t"}).status_code

    def health_seconds():
        samples = (
            sample
            for family in text_string_to_metric_families(site.http.get("/metrics").text)
            for sample in family.samples
        )
        name = "django_http_requests_latency_seconds_by_view_method_sum"
        return sum(s.value for s in samples if s.name == name and s.labels["view"] == "healthz")

    def all_are_connected():
        family = psutil.Process(site.processes[0].pid).children(recursive=True)
        return sum(bool(c.raddr) for member in family for c in member.net_connections()) > 60

    before = health_seconds()
    file = site.folder / "home/tickboard.sqlite3"
    with ThreadPoolExecutor(61) as pool, closing(sqlite3.connect(file)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(add_task, n) for n in range(60)]
        eventually(all_are_connected)
        probe = pool.submit(site.http.get, "/healthz")
        time.sleep(2)
        assert not probe.done()
        holder.rollback()
    assert {write.result() for write in writes} == {201}
    assert health_seconds() - before > 1
