"""Scenarios that time ticks and pages in this process."""

import re
import time
from pathlib import Path
from statistics import median

import psutil
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from scheduling.tick import run_tick
from tests.benchmarks import baselines, seeding
from workflows.repository import WorkflowRepository


def timed(action, times):
    """The median of several runs, in seconds."""

    def once():
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return median(once() for _ in range(times))


def one_project(site):
    [project] = seeding.projects(1)
    seeding.fill([project], 5_000)
    decided, figures = set(), {}

    def tick_and_roll_back():
        with transaction.atomic():
            decided.add(tuple((m.task.key, m.target.id) for m in run_tick(project.pk).moves))
            transaction.set_rollback(True)

    for name, repository, times in [
        ("uncached", baselines.Uncached, 1),
        ("read_once", baselines.ReadOnce, 3),
        ("tick", WorkflowRepository, 21),
    ]:
        with baselines.reading_through(repository):
            figures[f"{name}_s"] = timed(tick_and_roll_back, times)
    assert len(decided) == 1 and all(decided), "the baselines must decide the same moves"
    figures["floor_s"] = timed(baselines.floor(project.pk), 21)
    run_tick(project.pk)
    connection.queries_log.clear()
    with CaptureQueriesContext(connection) as seen:
        figures["idle_tick_queries"] = run_tick(project.pk).queries
    writes = [
        q for q in seen if re.match(r'(UPDATE|INSERT INTO|DELETE FROM) "workflows_', q["sql"])
    ]
    return figures | {
        "idle_tick_writes": len(writes),
        "vs_uncached": figures["uncached_s"] / figures["tick_s"],
        "vs_read_once": figures["read_once_s"] / figures["tick_s"],
        "vs_floor": figures["tick_s"] / figures["floor_s"],
        **_pages(project),
    }


def _pages(project):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("bench"))
    task = project.tasks.filter(dependencies__isnull=False).last()
    pages = {
        "overview": reverse("admin:index"),
        "board": reverse("admin:workflows_project_board", args=[project.pk]),
        "tasks": reverse("admin:workflows_task_changelist", query={"project": project.key}),
        "dry run": reverse("admin:workflows_project_dry_run", args=[project.pk]),
        "task": reverse("admin:workflows_task_change", args=[task.pk]),
        "selections": reverse("admin:workflows_taskworkflowselection_changelist"),
        "projects": reverse("admin:workflows_project_changelist"),
        "config": reverse("admin:workflows_projectconfig_change", args=[project.pk]),
        "workflows": reverse("admin:workflows_workflow_changelist"),
        "workflow": reverse("admin:workflows_workflow_change", args=[task.column.workflow_id]),
        "ticks": reverse("admin:scheduling_tick_changelist"),
    }

    def get(path):
        assert client.get(path, follow=True).status_code == 200

    times = {name: timed(lambda path=path: get(path), 5) for name, path in pages.items()}
    return {"pages_s": times, "slowest_page_s": max(times.values())}


def sweeps(site):
    def sweep_time(boards):
        def sweep():
            for project in boards:
                run_tick(project.pk)

        sweep()
        return timed(sweep, 5)

    boards = seeding.projects(22)
    seeding.fill(boards, 455)
    small = sweep_time(boards)
    seeding.fill(boards, 4_546 - 455)
    large = sweep_time(boards)
    seeding.fill(boards, 45_455, finished=True)
    laden = sweep_time(boards)
    up = site.up()
    [command] = [p for p in psutil.Process(up.pid).children() if "qcluster" in p.cmdline()]
    statuses = [Path(f"/proc/{p.pid}/status").read_text() for p in command.children(recursive=True)]
    return {
        "sweep_10k_s": small,
        "sweep_100k_s": large,
        "sweep_laden_s": laden,
        "sweep_growth": large / small,
        "finished_penalty": laden / large,
        "worker_mb": max(int(re.search(r"VmHWM:\s+(\d+)", s)[1]) for s in statuses) / 1024,
    }
