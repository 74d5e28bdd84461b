"""What `comparison.py` runs inside each of two checkouts: `probes.py NAME [NUMBER...]`.

So it imports only what both have. The earlier one seeds, and a copy of its database is migrated.
"""

import gc
import io
import json
import os
import sys
import time
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()
gc.set_threshold(50_000)  # as the command and the web workers do

from django.contrib.auth.models import User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import reverse  # noqa: E402
from django.utils import timezone  # noqa: E402

from scheduling import jobs  # noqa: E402
from scheduling.edits import commit, preview  # noqa: E402
from scheduling.edits.rules import SetRules  # noqa: E402
from scheduling.edits.undo import inverse  # noqa: E402
from scheduling.models import Event, MonthlySpend, Sweep  # noqa: E402
from scheduling.tick import run_tick  # noqa: E402
from tests.benchmarks import flow, seeding  # noqa: E402
from tests.factories import add, make_project, sql  # noqa: E402
from workflows.models import Project, Task  # noqa: E402
from workflows.rules import RuleSpec  # noqa: E402


def seed_projects(count):
    boards = seeding.projects(count)
    seeding.fill(boards, 2)
    month = timezone.localdate().replace(day=1)
    MonthlySpend.objects.bulk_create(
        MonthlySpend(project=board.key, month=month, spent=board.pk) for board in boards
    )


def seed_queues(*sizes):
    for board, size in zip(seeding.projects(len(sizes)), sizes, strict=True):
        seeding.fill([board], size)
        run_tick(board.pk)


def seed_ticks():
    """The last project's tasks have no files, dependencies or selections."""
    seed_queues(5_000, 50)
    plain = make_project("plain")
    add(plain, *map(str, range(5_000)))
    run_tick(plain.pk)


def seed_finished_today(count):
    seeding.fill(seeding.projects(1), count, finished=True)
    began = timezone.now() - timedelta(hours=len(flow.HISTORY))
    with transaction.atomic():
        sql("SET LOCAL session_replication_role = replica")  # checks no foreign key
        for hour, (kind, column, column_kind, target) in enumerate(flow.HISTORY):
            event = Event(kind=kind, column=column, column_kind=column_kind, target=target)
            event.at, event.at_work = began + timedelta(hours=hour), kind == "claimed"
            flow._add_to_each("true", event)
    sql("UPDATE scheduling_event SET position = id")
    sql("VACUUM FULL ANALYZE scheduling_event")


def seed_a_million(finished, waiting):
    boards = seeding.projects(1)
    seeding.fill(boards, finished, finished=True)
    seeding.fill(boards, waiting)
    run_tick(boards[0].pk)


def analyse():
    seeding.analyse()


def _best(action, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def ticks():
    large, small, plain = Project.objects.order_by("id").values_list("id", flat=True)
    return {
        "tick": _best(lambda: run_tick(large), 15),
        "plain_tick": _best(lambda: run_tick(plain), 15),
        "small_tick": _best(lambda: run_tick(small), 60),
    }


def site_rule():
    """A save or an undo is timed as its page makes it: with the preview that was confirmed."""
    edit, shown, changes = SetRules(None, [RuleSpec("all", "starter-kanban")]), [], []

    def save():
        changes.extend(commit(edit, actor="bench", confirmed=str(shown[-1].fingerprint)))

    times = {"rule_preview": _best(lambda: shown.append(preview(edit)), 1)}
    assert len(shown[-1].projects) == Project.objects.count()
    times["rule_save"] = _best(save, 1)
    edit = inverse(*changes)
    shown.append(preview(edit))
    return times | {"rule_undo": _best(save, 1)}


def _page(path, runs):
    client = Client(SERVER_NAME="localhost")
    user, _ = User.objects.get_or_create(username="bench", is_staff=True, is_superuser=True)
    client.force_login(user)
    client.get(reverse("admin:login"))  # which imports the site

    def get():
        assert client.get(path).status_code == 200

    return _best(get, runs)


def sweeps():
    """As the cluster would have done meanwhile."""
    for _ in range(3):
        Sweep.objects.all().delete()
        jobs.sweep()
    sql("VACUUM ANALYZE")


def flow_figures():
    path = reverse("admin:workflows_project_flow", args=[Project.objects.get().pk])
    return {"flow": _page(path, 2), "metrics": _page("/metrics", 2)}


def overview():
    return {"overview": _page(reverse("admin:index"), 5)}


def pages():
    project, task = Project.objects.get(), Task.objects.latest("id")
    return {
        "board_page": _page(reverse("admin:workflows_project_board", args=[project.pk]), 5),
        "list_page": _page(reverse("admin:workflows_task_changelist"), 5),
        "task_page": _page(reverse("admin:workflows_task_change", args=[task.pk]), 5),
    }


def feed_without_statistics(count):
    for table in ("scheduling_event", "workflows_task"):
        sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
    add(make_project(), *map(str, range(count)))
    call_command("token", "shop", "reader", stdout=(secret := io.StringIO()), stderr=io.StringIO())
    client = Client(SERVER_NAME="localhost")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret.getvalue().strip()}"

    def get():
        assert client.get("/api/v1/events?limit=1000").json()["items"]

    return {"feed": _best(get, 3)}


def spending_overview():
    return {"spending_overview": overview()["overview"]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*map(int, sys.argv[2:]))))
    connection.close()
