"""Several processes and clusters against one PostgreSQL."""

import psycopg
import pytest

from tests.acceptance.history import replay
from tests.installation import eventually

pytestmark = pytest.mark.postgres

PRELUDE = """
import random
from contextlib import suppress
from scheduling.tasks import flags
from scheduling.tasks import moves
from scheduling.tick import run_tick
from tests.factories import *
from workflows.exceptions import Refused
from workflows.models import Project, Workflow
def spec():
    return make_spec("flow", todo=QUEUE, doing=wip(2), review=[REVIEW, wip(1)], done=COMPLETE)
def repeat(times, action):
    shop = Project.objects.get(key="shop")
    for _ in range(times):
        with suppress(Refused):
            action(shop, [f"T{random.randrange(20)}"])
"""
TICKS = "repeat(150, lambda p, k: run_tick(p.pk))"
MOVES = """
places = ["todo", "doing", "review"]
repeat(150, lambda p, k: moves.move(p, k, random.choice(places), actor="x"))
"""
CLEARS = 'repeat(150, lambda p, k: flags.clear(p, k, actor="x"))'
EDITS = """
flow = Workflow.objects.filter(key="flow")
repeat(50, lambda p, k: save_workflow(spec(), actor="x", replacing=flow.get()))
"""


def test_ticks_moves_and_workflow_edits_race_without_passing_a_limit_or_deadlocking(site):
    site.up()
    site.start("up", "--only", "cluster")
    site.python(
        PRELUDE + 'save_workflow(spec(), actor="x")\nmake_project("first", "flow")\n'
        'add(make_project("shop", "flow", max_concurrent=3), *keys(20))'
    )
    scripts = [TICKS, TICKS, MOVES, MOVES, CLEARS, EDITS]
    racers = [site.start("shell", "--no-imports", "-c", PRELUDE + script) for script in scripts]
    assert [racer.wait(300) for racer in racers] == [0] * len(scripts)
    site.stop()
    counts = replay(site, "shop", slots=2, limits={"doing": 2, "review": 1})
    assert sum(count for (_, what), count in counts.items() if what == "doing") > 5
    assert "deadlock" not in site.log.read_text()


def test_a_project_that_is_locked_or_failing_delays_no_other(site):
    site.up("--workers", 1)
    for key in ("locked", "failing", "shop"):
        site.run("project", key)
    api = site.api("shop")
    with psycopg.connect(site.env["DATABASE_URL"]) as holder:
        holder.execute(
            "UPDATE scheduling_schedulerstate SET warning_rows = '7' WHERE project_id = 2"
        )
        holder.commit()
        holder.execute("SELECT 1 FROM workflows_project WHERE key = 'locked' FOR NO KEY UPDATE")
        site.python("from scheduling.jobs import tick_projects; tick_projects([1, 2] * 3, 'sweep')")
        api.post("/tasks", json={"key": "A", "title": "Not held up"})
        eventually(lambda: api.get("/tasks/A").json()["column"] == "doing")
