"""Scenarios against the real server and cluster."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import psutil
from django.db import connection

from config.doctor import selection_scans
from scheduling.agents.tokens import issue_token
from scheduling.models import Event, Sweep, Wake
from scheduling.tasks import flags
from scheduling.tasks.saving import delete_tasks
from scheduling.tick import run_tick
from tests.benchmarks import seeding
from tests.factories import add, configure, drain, keys, make_project
from tests.installation import eventually
from workflows.models import Task


def every(interval, seconds, action):
    """Call `action` on a fixed schedule, and return how long each call took."""
    started, times = time.perf_counter(), []
    for n in range(round(seconds / interval)):
        time.sleep(max(0, started + n * interval - time.perf_counter()))
        before = time.perf_counter()
        action(n)
        times.append(time.perf_counter() - before)
    return times


def usage(up, action):
    """Run `action`, and return the scans a second and the share of a core meanwhile."""

    def totals():
        family = [parent := psutil.Process(up.pid), *parent.children(recursive=True)]
        return time.perf_counter(), selection_scans(), sum(sum(p.cpu_times()[:4]) for p in family)

    before = totals()
    action()
    seconds, scans, cpu = (new - old for new, old in zip(totals(), before, strict=True))
    return scans / seconds if connection.vendor == "postgresql" else None, 100 * cpu / seconds


def production(site):
    boards = seeding.projects(22)
    seeding.fill(boards, 4_546, finished=True)
    seeding.fill(boards, 14)
    tasks = list(Task.objects.filter(finished=False).values_list("project__key", "key"))
    site.http.headers["Authorization"] = f"Bearer {issue_token('bench', boards)[1]}"
    connection.close()  # which reports this process's own scans before the count begins
    up, dice, health = site.up(), random.Random(1), []
    time.sleep(11)  # an idle backend reports its scans within ten seconds

    def edit(n):
        body = [
            {"priority": dice.choice(["urgent", "high", "low"])},
            {"paused": dice.random() < 0.3},
            {"title": f"Edit {n}"},
            {"workflow": dice.choice(["starter-simple", "starter-release"])},
        ][n % 4]
        path = "/api/v1/projects/{}/tasks/{}".format(*dice.choice(tasks))
        site.http.patch(path, json=body).raise_for_status()

    def load():
        with ThreadPoolExecutor() as pool:
            editing = pool.submit(every, 0.5, 120, edit)
            health.extend(every(0.23, 120, lambda _: site.http.get("/healthz").raise_for_status()))
            editing.result()

    idle_scans, idle_cpu = usage(up, lambda: time.sleep(60))
    scans, cpu = usage(up, load)
    return {
        "scans_per_s": scans,
        "cpu_percent": cpu,
        "healthz_p99_s": quantiles(health, n=100)[98],
        "idle_scans_per_s": idle_scans,
        "idle_cpu_percent": idle_cpu,
    }


def wake_delay(project, key):
    """From the commit of an unpause until another connection sees the task in work."""
    add(project, key, priority="urgent", paused=True)
    eventually(lambda: not Wake.objects.filter(project=project).exists(), every=0.01)
    time.sleep(random.uniform(0.02, 0.1))
    flags.resume(project, [key], actor="bench")
    committed = time.perf_counter()
    eventually(project.tasks.filter(key=key, column__key="doing").exists, every=0.003)
    delay = time.perf_counter() - committed
    delete_tasks(project, [key], actor="bench")
    return delay


def wakes(site):
    small, large = seeding.projects(2)
    seeding.fill([large], 5_000)
    # The 5,000 wait behind one task that holds their file, while the slots stay free.
    large.tasks.update(files="src/app.py")
    add(large, "holder", column="doing", files=["src"])
    run_tick(large.pk)
    site.up()
    few = [wake_delay(small, key) for key in keys(40)]
    many = [wake_delay(large, key) for key in keys(9, "W")]
    return {
        "wake_median_s": median(few),
        "wake_p95_s": quantiles(few, n=20)[18],
        "wake_5000_median_s": median(many),
    }


def many_projects(site):
    boards = seeding.projects(2_000)
    seeding.fill(boards, 50)
    probe = make_project("probe")
    site.start("up", "--only", "cluster")
    eventually(lambda: Sweep.get().advanced_at)
    delays = []
    while Sweep.get().advanced_at and len(delays) < 12:
        delays.append(wake_delay(probe, f"T{len(delays)}"))
    assert len(delays) >= 5, "the sweep ended too soon to measure"
    return {"wake_in_sweep_max_s": max(delays)}


def agents(site):
    project = make_project(max_concurrent=16, paused=True)
    add(project, *keys(400))
    drain()
    site.up()
    site.agent(issue_token("bench", [project])[1], "--jobs", 8, "--", "true")
    configure(project, paused=False, actor="bench")
    eventually(lambda: not project.tasks.filter(finished=False).exists(), within=300, every=0.5)
    first, last = Event.objects.filter(kind="claimed").first(), Event.objects.last()
    return {"tasks_per_s": 400 / (last.at - first.at).total_seconds()}
