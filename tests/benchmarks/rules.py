"""What rules add to a tick, and how long a preview of a whole site takes."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from scheduling.admin.common.pages import url
from scheduling.edits import commit, preview
from scheduling.edits.rules import SetRules
from scheduling.tick import run_tick
from tests.benchmarks import seeding
from tests.benchmarks.ticks import timed
from tests.factories import on_own_connection, save_rules, sql
from tests.integration.admin.browsing import form_in
from workflows.locks import locked_project
from workflows.models import TaskWorkflowSelection, Workflow
from workflows.rules import RuleSpec

RULES = [
    RuleSpec("code", files=["**"], except_files=["tests/**"], approval=True),
    *(RuleSpec(f"area-{n}", files=[f"**/area{n}/**"], steps=["security"]) for n in range(4)),
    *(RuleSpec(f"team-{n}", labels=[f"team-{n}"], needs=["careful"]) for n in range(10)),
    *(RuleSpec(f"files-{n}", "starter-simple", files=[f"**/area{n}/**"]) for n in range(10)),
    *(RuleSpec(f"label-{n}", "starter-simple", labels=[f"team-{n}"]) for n in range(20)),
    *(RuleSpec(f"low-{n}", "starter-simple", ["bug"], ["low"], share=50) for n in range(4)),
    RuleSpec("trial", "starter-simple", share=20),
]


def _fill(boards, each):
    """Half the tasks have two labels. A person chose for a quarter; the rest are the rules'."""
    seeding.fill(boards, each)
    sql("UPDATE workflows_task SET labels = 'bug\nteam-' || (id %% 100) WHERE id %% 4 > 1")
    sql(
        "UPDATE workflows_task SET files = 'src/area' || (id %% 50) || '/m' || id || '.py\n"
        "tests/t' || id || '.py' WHERE files <> '' AND id %% 5 > 0"
    )
    TaskWorkflowSelection.objects.filter(workflow__key="starter-simple").delete_unannounced()


def _settle(boards):
    for board in boards:
        run_tick(board.pk)
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE")


def fifty_rules(site):
    plain, ruled = boards = seeding.projects(2)
    _fill(boards, 5_000)
    save_rules(ruled, RULES, actor="bench")
    _settle(boards)
    assert TaskWorkflowSelection.objects.exclude(rule="").count() > 900
    turns = [(board.key, partial(run_tick, board.pk)) for board in boards]
    times = timed(turns * 30)
    return {
        "rules_penalty": times[ruled.key] / times[plain.key],
        "rules_idle_queries": run_tick(ruled.pk).queries,
    }


def globs_against_globs(site):
    """20 rules of 5 globs, and 1,000 tasks with 2 globs each, no two of them alike."""
    plain, ruled = boards = seeding.projects(2)
    _fill(boards, 1_000)
    sql("UPDATE workflows_task SET files = 'src/m' || id || '/**\ntests/t' || id || '_*.py'")
    shapes = ["**/area{}/*.py", "lib{}/**", "**/*.ext{}", "tests/unit{}_*.py", "docs/{}/**/*.md"]
    rules = [
        RuleSpec(f"r{n}", "starter-simple", files=[s.format(n) for s in shapes]) for n in range(20)
    ]
    save_rules(ruled, rules, actor="bench")
    _settle(boards)
    times = timed([(board.key, partial(run_tick, board.pk)) for board in boards] * 15)
    return {"globs_penalty": times[ruled.key] / times[plain.key]}


def site_rule(site):
    """The longest that one project's lock is waited for, while a rule is saved for 2,000."""
    boards = seeding.projects(2_000)
    seeding.fill(boards, 2)
    edit = SetRules(None, [RuleSpec("all", "starter-kanban")])
    saving = partial(commit, edit, actor="bench", confirmed=str(preview(edit).fingerprint))
    waits = []
    with ThreadPoolExecutor(1) as pool:
        saved = pool.submit(on_own_connection, saving)
        while not saved.done():
            asked = time.perf_counter()
            with locked_project(boards[-1].pk):
                waits.append(time.perf_counter() - asked)
            time.sleep(0.02)
        saved.result()
    return {"site_rule_wait_s": max(waits)}


def previews(site):
    """Whole pages, for edits that touch most of the tasks."""
    boards = seeding.projects(22)
    _fill(boards, 455)
    _settle(boards)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("bench"))
    edits = {"rule_preview_s": _new_rule(client), "workflow_preview_s": _workflow_edit(client)}

    def show(path, form):
        assert re.search(r"in\s+22 projects", client.post(path, form).text)

    with CaptureQueriesContext(connection) as queries:
        for edit in edits.values():
            show(*edit)
    locks = [query for query in queries if " FOR " in query["sql"]]
    times = timed([(name, partial(show, *edit)) for name, edit in edits.items()] * 3)
    return times | {"preview_locks": len(locks)}


def _new_rule(client):
    path = url("workflows_rule_changelist")
    _, form = form_in(client.get(path).text, "version")
    rule = {"rules-0-name": "all", "rules-0-workflow": "starter-kanban", "rules-TOTAL_FORMS": 1}
    return path, form | rule


def _workflow_edit(client):
    """The step moves to the queue, so that every task there would be planned."""
    path = url("workflows_workflow_change", Workflow.objects.get(key="starter-simple").pk)
    _, form = form_in(client.get(path).text, "version")
    return path, form | {"steps-0-column": "columns-0"}
