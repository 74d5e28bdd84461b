"""Scenarios that time ticks and pages in this process."""

import re
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from scheduling.tick import run_tick
from tests.benchmarks import baselines, seeding
from workflows.repository import WorkflowRepository


def timed(turns):
    """Run each (name, action) in order, and return each name's median in seconds.

    Work that is compared takes turns, so that a machine whose speed drifts favours none of it.
    """
    times = defaultdict(list)
    for name, action in turns:
        started = time.perf_counter()
        action()
        times[name].append(time.perf_counter() - started)
    return {name: median(runs) for name, runs in times.items()}


def one_project(site):
    [project] = seeding.projects(1)
    seeding.fill([project], 5_000)
    decided = set()

    def tick_and_roll_back(repository):
        with baselines.reading_through(repository), transaction.atomic():
            decided.add(tuple((m.task.key, m.target.id) for m in run_tick(project.pk).moves))
            transaction.set_rollback(True)

    uncached = ("uncached_s", partial(tick_and_roll_back, baselines.Uncached))
    read_once = ("read_once_s", partial(tick_and_roll_back, baselines.ReadOnce))
    tick = ("tick_s", partial(tick_and_roll_back, WorkflowRepository))
    quick = [tick, ("floor_s", baselines.floor(project.pk))] * 8
    figures = timed([*quick, read_once, *quick, uncached, *quick, read_once, *quick, read_once])
    assert len(decided) == 1 and all(decided), "the baselines must decide the same moves"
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

    times = timed([(name, partial(get, path)) for name, path in pages.items()] * 5)
    return {"pages_s": times, "slowest_page_s": max(times.values())}


def sweeps(site):
    def sweep(database):
        connection.close()
        connection.settings_dict["NAME"] = database
        for project in boards:
            run_tick(project.pk)

    boards = seeding.projects(22)
    seeding.fill(boards, 455)
    databases = {"small": seeding.copy_database(site, "small")}
    seeding.fill(boards, 4_546 - 455)
    databases["large"] = seeding.copy_database(site, "large")
    seeding.fill(boards, 45_455, finished=True)
    databases["laden"] = connection.settings_dict["NAME"]
    turns = [(name, partial(sweep, database)) for name, database in databases.items()]
    small, large, laden = timed(turns * 3).values()
    site.up()
    command = site.qcluster()
    statuses = [Path(f"/proc/{p.pid}/status").read_text() for p in command.children(recursive=True)]
    return {
        "sweep_10k_s": small,
        "sweep_100k_s": large,
        "sweep_laden_s": laden,
        "sweep_growth": large / small,
        "finished_penalty": laden / large,
        "worker_mb": max(int(re.search(r"VmHWM:\s+(\d+)", s)[1]) for s in statuses) / 1024,
    }
