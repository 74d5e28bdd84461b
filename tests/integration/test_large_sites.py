"""Work on many projects or tasks takes as many queries as on a few, and gives the same answers."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.api.schemas import TaskPage
from scheduling.api.task_list import LinePage
from scheduling.budgets import this_month
from scheduling.edits import Batch, commit, preview
from scheduling.edits.base import Proposal
from scheduling.edits.budgets import SetBudget
from scheduling.edits.rules import SetRules
from scheduling.edits.undo import inverse
from scheduling.management.tables import table_lines
from scheduling.models import MonthlySpend, Tick
from scheduling.planner.state import TaskState
from scheduling.tasks import flags
from scheduling.tick import run_tick
from scheduling.tick.snapshot import load_snapshot, load_snapshots
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    make_project,
    make_workflow,
    on_own_connection,
    save_rules,
    tick,
)
from tests.installation import eventually
from tests.integration.trackers.helpers import run
from workflows.locks import locked_project, locked_projects
from workflows.models import Task, TaskWorkflowSelection
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache

pytestmark = pytest.mark.django_db


def make_projects(numbers):
    projects = [make_project(f"p{n}", team="builders", budget=9) for n in numbers]
    commit(Batch([SetBudget(100), SetBudget(50, "builders")]), actor="test")
    for project in projects:
        add(project, "A")
        add(project, "B", depends_on=["A"], labels=["bug"])
        save_rules(project, [RuleSpec(f"bugs-{project.key}", "starter-release", ["bug"])])
    return projects


def queries_of(action, *args):
    with CaptureQueriesContext(connection) as queries:
        action(*args)
    return len(queries)


def test_dump_and_apply_take_no_more_queries_for_more_projects(tmp_path):
    def counts():
        (file := tmp_path / "site.yaml").write_text(run("dump"))
        return queries_of(run, "dump"), queries_of(run, "apply", file)

    make_projects(range(2))
    few = counts()
    make_projects(range(2, 6))
    assert counts() == few


def test_a_site_rule_takes_no_more_queries_for_more_projects():
    def counts():
        edit, changes = SetRules(None, [RuleSpec("all", "starter-kanban")]), []
        previewing = queries_of(preview, edit)
        saving = queries_of(lambda: changes.extend(commit(edit, actor="test")))
        chosen = TaskWorkflowSelection.objects.filter(rule="all").values_list("task", "project")
        assert set(chosen) == set(Task.objects.filter(key="A").values_list("id", "project"))
        return previewing, saving, queries_of(lambda: commit(inverse(*changes), actor="test"))

    make_projects(range(2))
    few = counts()
    make_projects(range(2, 6))
    assert counts() == few


def test_snapshots_are_the_same_whether_loaded_together_or_apart():
    projects = make_projects(range(3))
    save_rules(None, [RuleSpec("careful", approval=True)])
    tick(projects[1])
    for project, spent in zip(projects, (1, 9, 40), strict=True):
        MonthlySpend.objects.create(
            project=project.key, month=this_month(), spent=spent, team=project.config.team
        )
    flags.pause(projects[2], ["B"], actor="test")
    ids = [project.pk for project in projects]
    apart = [replace(load_snapshot(pk, SelectionCache()), workflows={}) for pk in ids]
    assert [replace(each, workflows={}) for each in load_snapshots(ids)] == apart
    assert [each.spent_budget for each in apart] == ["team", "project", "project"]


@pytest.mark.parametrize(
    "fields", [{}, {"paused": True}, {"failures": 2, "question": 'Is "é"\nnull?', "needs": "7"}]
)
def test_a_snapshot_has_each_field_as_it_is_stored(project, fields):
    add(project, "A")
    Task.objects.update(**fields)
    [state] = load_snapshot(project.pk, SelectionCache()).tasks
    assert repr(state) == repr(TaskState.of(Task.objects.get())._replace(entered_at=None))


def test_a_line_says_what_the_whole_task_says(api, project):
    add(project, *"ABCDEFG")
    add(project, "H", depends_on=["A"], workflow="starter-kanban", priority="low")
    tick(project)
    assert api("POST", "/tasks/B/cancel").status_code == 200
    project.tasks.filter(key="G").update(paused=True, failures=3, last_error="No disk")
    for query in ("", "?reason=paused", "?limit=3&offset=2"):
        lines, tasks = (api("GET", f"/{route}{query}").json() for route in ("task-lines", "tasks"))
        fields = lines["items"][0]
        shown = [{name: task[name] for name in fields} for task in tasks["items"]]
        assert lines == {"items": shown, "count": tasks["count"]}


@pytest.mark.parametrize(("route", "schema"), [("tasks", TaskPage), ("task-lines", LinePage)])
def test_a_page_has_the_fields_of_its_schema_and_no_others(api, project, route, schema):
    add(project, "E", epic=True)
    add(project, *"ABCD", parent="E")
    add(project, "F", depends_on=["D"])
    tick(project)
    assert api("POST", "/tasks/B/cancel").status_code == 200
    for query in ("", "?whole=true"):
        page = api("GET", f"/{route}{query}").json()
        checked = schema.model_validate(page).model_dump()
        assert json.loads(json.dumps(checked, cls=DjangoJSONEncoder)) == page


def test_a_long_list_of_lines_takes_no_more_queries(api, project):
    def count(keys):
        add(project, *map(str, keys))
        tick(project)
        api("GET", "/task-lines")
        return queries_of(api, "GET", "/task-lines?limit=100000")

    assert count(range(200)) == count(range(200, 1_200))


def test_a_table_folds_its_widest_column_and_lines_up_wide_characters():
    rows = [["Key", "Title", "State"], ["A", "日本語 is a long title", "ok\nlate"]]
    assert list(table_lines([[(text, "") for text in row] for row in rows], 24)) == [
        "Key   Title        State",
        "────────────────────────",
        "A     日本語 is    ok",
        "      a long       late",
        "      title",
    ]


def test_the_wake_of_a_resumed_task_reads_the_selections_once(project):
    add(project, "A", paused=True)
    tick(project)
    flags.resume(project, ["A"], actor="test")
    with CaptureQueriesContext(connection) as queries:
        assert run_tick(project.pk, cause=Tick.Cause.WAKE).moves
    assert sum('FROM "task_workflow_selection"' in query["sql"] for query in queries) == 1


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_busy_project_keeps_a_saved_site_rule_from_no_other():
    make_workflow("plain", todo=QUEUE, doing=WIP, done=COMPLETE)
    busy, free = projects = [make_project(key, "plain") for key in ("busy", "free")]
    for project in projects:
        add(project, "A")
    edit = SetRules(None, [RuleSpec("careful", approval=True)])
    edit.differences(Proposal())
    with locked_projects():
        edit.write("test")
    required = Task.objects.exclude(required="").values_list("project", flat=True)
    with ThreadPoolExecutor(1) as pool, locked_project(busy.pk):
        pool.submit(on_own_connection, edit.follow_up)
        assert eventually(lambda: list(required.all()), within=10) == [free.pk]
    assert required.count() == 2
