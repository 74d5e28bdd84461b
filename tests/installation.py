"""A real installation in a folder, driven from outside through the `tickboard` command."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

TICKBOARD = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
PASSWORD = "a-test-password"  # of the users that the fixture `shop` brings
_OFFSETS = count(os.getpid())  # so that two runs at once begin apart


def free_port():
    """The port is not held until its server starts, so nobody else may be given it meanwhile.

    Each pytest worker has its own thousand, below those that the system hands out.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw-1").removeprefix("gw")) + 1
    for offset in islice(_OFFSETS, 1_000):
        port = 20_000 + worker % 12 * 1_000 + offset % 1_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def eventually(condition, within=60, every=0.1):
    """Wait for a truthy result and return it. `within` only keeps a broken test from hanging."""
    deadline = time.monotonic() + within
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return result


def gone(processes):
    _, alive = psutil.wait_procs(processes, timeout=0)
    for process in alive:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@contextmanager
def scratch_database(server_url, copy_of=""):
    """The URL of a new database on that PostgreSQL server, or "" (SQLite) if there is none."""
    if not server_url:
        yield ""
        return
    name = f"tickboard_{uuid.uuid4().hex}"
    template = urlsplit(copy_of).path.removeprefix("/") or "template1"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Installation:
    def __init__(self, folder, database_url="", command=TICKBOARD):
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        ours = ("DJANGO_", "TICKBOARD_", "GITHUB_", "PYTHONDONTWRITEBYTECODE")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        self.env |= {"TICKBOARD_HOME": str(self.folder / "home"), "DATABASE_URL": database_url}
        self.log = self.folder / "output.log"
        self.processes = []
        self.tokens = {}  # by project and name
        self.http = httpx.Client(base_url=self.url, timeout=60)

    def attempt(self, *args, **env):
        command = [*self.command, *map(str, args)]
        return subprocess.run(
            command, env=self.env | env, cwd=self.folder, capture_output=True, text=True
        )

    def run(self, *args, **env):
        done = self.attempt(*args, **env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def python(self, code):
        """Run code in the installation's Django shell, and return what it prints."""
        return self.run("shell", "--no-imports", "-c", code).strip()

    def start(self, *args, **env):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, args)],
                env=self.env | env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def up(self, *args, **env):
        """Start the server and the cluster, and wait until a sweep has finished."""
        process = self.start("up", "--port", self.port, *args, **env)

        def ready():
            assert process.poll() is None, self.log.read_text()
            return self.healthy() and self.url in self.log.read_text()

        eventually(ready)
        return process

    def agent(self, token, *args, **env):
        return self.start("agent", "--url", self.url, *args, TICKBOARD_TOKEN=token, **env)

    def qcluster(self):
        """The `qcluster` process that `up` is running."""
        children = psutil.Process(self.processes[0].pid).children()
        [command] = [child for child in children if "qcluster" in child.cmdline()]
        return command

    def workers(self):
        """The cluster's two workers, which its sentinel starts before its other processes."""
        [sentinel] = self.qcluster().children()
        return sorted(sentinel.children(), key=lambda each: (each.create_time(), each.pid))[:2]

    def healthy(self):
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").json()["status"] == "ok"

    @property
    def password(self):
        """The password of the user "admin", as `up` last printed it."""
        return re.findall(r"Password: +(\S+)", self.log.read_text())[-1]

    def import_tasks(self, project, tasks):
        file = self.folder / "tasks.json"
        file.write_text(json.dumps([{"title": f"Task {t['key']}"} | t for t in tasks]))
        self.run("import_tasks", project, file)

    def tasks(self, project):
        return {task["key"]: task for task in json.loads(self.run("tasks", project, "--json"))}

    def api(self, project, name="tester"):
        """A client for the project's routes, with the token of that name as `.token`."""
        if (project, name) not in self.tokens:
            secret = self.run("token", project, name, "--can", "work,write,approve")
            self.tokens[project, name] = secret.strip()
        token = self.tokens[project, name]
        client = httpx.Client(
            base_url=f"{self.url}/api/v1/projects/{project}",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )
        client.token = token
        return client

    def discard(self):
        """Stop without waiting for the services to wind down. `up` still tidies up after them."""
        for process in reversed(self.processes):
            if process.poll() is None and "up" in process.args:
                family = psutil.Process(process.pid).children(recursive=True)
                process.terminate()
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
        self.stop()

    def stop(self):
        for process in reversed(self.processes):
            if process.poll() is None:
                family = psutil.Process(process.pid).children(recursive=True)
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
                process.kill()
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
        self.processes = []
