"""What rules add to a tick, and how long a preview of a whole site takes."""

from functools import partial

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from scheduling.admin.common.pages import url
from scheduling.edits.rules import save_rules
from scheduling.tick import run_tick
from tests.benchmarks import seeding
from tests.benchmarks.ticks import timed
from tests.factories import sql
from tests.integration.admin.browsing import form_in
from workflows.models import TaskWorkflowSelection, Workflow
from workflows.rules import RuleSpec

RULES = [
    *(RuleSpec(f"files-{n}", "starter-simple", files=[f"**/area{n}/**"]) for n in range(15)),
    *(RuleSpec(f"label-{n}", "starter-simple", labels=[f"team-{n}"]) for n in range(30)),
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
    assert TaskWorkflowSelection.objects.exclude(rule="").count() > 1_000
    turns = [(board.key, partial(run_tick, board.pk)) for board in boards]
    times = timed(turns * 30)
    return {
        "rules_penalty": times[ruled.key] / times[plain.key],
        "rules_idle_queries": run_tick(ruled.pk).queries,
    }


def previews(site):
    """Whole pages, for edits that touch most of the tasks."""
    boards = seeding.projects(22)
    _fill(boards, 455)
    _settle(boards)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("bench"))
    edits = {"rule_preview_s": _new_rule(client), "workflow_preview_s": _workflow_edit(client)}

    def preview(path, form):
        assert client.post(path, form).text.count("in 22 projects") == 1

    with CaptureQueriesContext(connection) as queries:
        for edit in edits.values():
            preview(*edit)
    locks = [query for query in queries if " FOR " in query["sql"]]
    times = timed([(name, partial(preview, *edit)) for name, edit in edits.items()] * 3)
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
