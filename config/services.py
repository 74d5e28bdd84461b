"""The services that `tickboard up` runs."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from django.conf import settings

from config.environment import PYTHON, with_our_packages_first
from config.supervisor import Service
from scheduling.cluster.watchdog import Watchdog
from workflows.exceptions import Refused

_PYTHON = [*PYTHON, "-m"]
_SHARED_MEMORY = Path("/dev/shm")


def listen(host: str, port: int) -> socket.socket:
    """Bind here, not in gunicorn: a port in use is then known at once, and kept over a restart."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise Refused(f"cannot listen on {host} port {port}: {cause}; try --port") from error


def web(listener: socket.socket) -> Service:
    metrics = _metrics_folder()

    def empty_metrics() -> None:
        shutil.rmtree(metrics, ignore_errors=True)
        metrics.mkdir(mode=0o700)

    gunicorn = f"gunicorn --config python:config.gunicorn --bind fd://{listener.fileno()}"
    env = _env(PROMETHEUS_MULTIPROC_DIR=str(metrics))
    options = {"env": env, "cwd": settings.TICKBOARD_HOME, "pass_fds": [listener.fileno()]}
    return Service("web server", [*_PYTHON, *gunicorn.split()], options, prepare=empty_metrics)


def _metrics_folder() -> Path:
    """Each worker maps a file of metrics into memory, and would die of it on a full disk."""
    parent = settings.TICKBOARD_HOME
    if os.access(_SHARED_MEMORY, os.W_OK):
        parent = _SHARED_MEMORY
    folder = tempfile.mkdtemp(prefix="tickboard-metrics-", dir=parent)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def cluster(workers: int | None) -> Service:
    env = _env(TICKBOARD_WORKERS=str(workers or settings.Q_CLUSTER["workers"]))
    command = [*_PYTHON, "config", "qcluster", "--skip-checks"]
    return Service("cluster", command, {"env": env}, is_stuck=Watchdog().cluster_is_stuck)


def demo_agent(url: str, token: str, has: str = "") -> Service:
    command = [*_PYTHON, "config", "agent", "--url", url, "--jobs", "3"]
    if has:
        command += ["--has", has]
    command += ["--", *_PYTHON, "scheduling.demo.agent"]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}  # or they bury the URL
    home = settings.TICKBOARD_HOME  # where it finds no repository of yours to work in
    env = _env(TICKBOARD_TOKEN=token, GIT_CEILING_DIRECTORIES=str(home.parent))
    options = {"env": env, "cwd": home, **silent}
    return Service("demo agent", command, options)


def _env(**extra: str) -> dict[str, str]:
    return with_our_packages_first() | {"TICKBOARD_HOME": str(settings.TICKBOARD_HOME)} | extra
