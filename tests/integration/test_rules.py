"""Saving rules, and what ticks, agents and raw SQL then do to selections."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.edits import preview
from scheduling.edits.rules import SetRules
from scheduling.tick import run_tick
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    delete_workflows,
    describe,
    drain,
    edit,
    keys,
    make_project,
    make_workflow,
    save_rules,
    select,
    sql,
    stored_rules,
    tick,
    undo,
    wip,
)
from tests.integration.test_commands import run
from workflows.exceptions import Conflict, Invalid
from workflows.models import Rule, TaskWorkflowSelection, Workflow
from workflows.rules import RuleSpec

SCHEMA = RuleSpec("schema", "careful", files=["**/migrations/**"])
BUGS = RuleSpec("bugs", "quick", labels=["bug"])
MIGRATION = "shop/migrations/0002.py"


@pytest.fixture(autouse=True)
def two_workflows(db):
    make_workflow("quick", ["fix"], todo=QUEUE, fix=WIP, done=COMPLETE)
    make_workflow("careful", ["build"], todo=QUEUE, build=wip(1), review=REVIEW, done=COMPLETE)


def save(project, *rules):
    return save_rules(project, rules, actor="test")


def choices():
    rows = TaskWorkflowSelection.objects.values_list("task__key", "workflow__key", "rule")
    return {key: (workflow, rule) for key, workflow, rule in rows}


def test_a_projects_rules_come_before_the_sites_and_a_person_before_both(project):
    add(project, "own", "theirs", labels=["bug"], files=[MIGRATION])
    add(make_project("blog"), "site", labels=["bug"], files=[MIGRATION])
    select(project, ["theirs"], "starter-kanban", actor="test")
    save(None, SCHEMA)
    save(project, BUGS)
    assert choices() == {
        "own": ("quick", "bugs"),
        "site": ("careful", "schema"),
        "theirs": ("starter-kanban", ""),
    }


def test_saving_rules_wakes_the_project_and_does_what_the_preview_said(project):
    add(project, "started", labels=["bug"])
    drain()
    add(project, "A", "B", labels=["bug"])
    said = {
        effect.key: effect.target.column.key
        for effect in preview(SetRules(project.key, [BUGS])).effects
    }
    save(project, BUGS)
    drain()
    assert said == {"A": "fix", "B": "todo"}
    assert columns(project) == {"started": "doing", **said}


def test_a_preview_writes_nothing_and_takes_no_lock(project):
    add(project, "A", labels=["bug"])
    with CaptureQueriesContext(connection) as queries:
        assert preview(SetRules(None, [BUGS])).effects
    for query in queries:
        assert query["sql"].startswith("SELECT")
        assert " FOR " not in query["sql"]


def test_removing_a_rule_frees_the_tasks_that_have_not_started(project):
    save(project, BUGS)
    add(project, "A", "B", "C", labels=["bug"])
    tick(project)
    save(project)
    tick(project)
    assert set(choices()) == {"A", "B"}
    assert (
        "That rule has been removed; the task has started" in describe(project, "A")["why_workflow"]
    )


def test_undo_walks_back_through_lists(project):
    add(project, "A", labels=["bug"], files=[MIGRATION], paused=True)
    first, second = save(project, BUGS), save(project, SCHEMA, BUGS)
    with pytest.raises(Conflict, match="undo the later change first"):
        undo(first, actor="test")
    undo(second, actor="test")
    assert choices() == {"A": ("quick", "bugs")}
    undo(first, actor="test")
    assert (choices(), stored_rules(project)) == ({}, [])


def test_a_full_tick_observes_labels_and_rules_written_by_sql(project):
    save(project, BUGS)
    add(project, "A", paused=True)
    sql("UPDATE workflows_task SET labels = 'BUG'")
    tick(project)
    assert choices() == {"A": ("quick", "bugs")}
    sql("UPDATE workflows_rule SET labels = 'other'")
    tick(project)
    assert choices() == {}


def test_a_started_task_is_taken_over_when_sql_changes_its_files(project):
    save(project, SCHEMA, BUGS)
    add(project, "A", labels=["bug"])
    drain()
    sql("UPDATE workflows_task SET files = %s", MIGRATION)
    assert tick(project) == [("A", "build", "rehomed")]


def test_a_started_task_stays_when_sql_adds_a_rule(project):
    add(project, "A", files=[MIGRATION])
    drain()
    careful = Workflow.objects.get(key="careful")
    Rule.objects.create(project=project, name="all", workflow=careful)
    assert tick(project) + tick(project) == []
    assert choices() == {}


def test_a_lower_rule_takes_no_started_task_over(project):
    save(project, SCHEMA, BUGS)
    add(project, "A", files=[MIGRATION])
    drain()
    edit(project, "A", files=[], labels=["bug"])
    assert tick(project) == []
    assert choices() == {"A": ("careful", "schema")}


def test_an_agent_that_reports_a_migration_gets_the_review_though_the_column_is_full(api, project):
    save(project, SCHEMA, BUGS)
    add(project, "A", labels=["bug"])
    add(project, "B", files=["blog/migrations/0001.py"])
    drain()
    claim = api.claim()
    assert claim["task"]["key"] == "A"
    assert api.end(claim, files=[MIGRATION]).status_code == 200
    drain()
    assert columns(project) == {"A": "review", "B": "build"}


def test_an_agent_cannot_shed_a_review_by_reporting_other_files(api, project):
    save(project, RuleSpec("docs", "quick", files=["docs/**"]), SCHEMA)
    add(project, "A", files=[MIGRATION])
    drain()
    api.end(api.claim(), files=["docs/a.md"])
    tick(project)
    assert columns(project) == {"A": "review"}


def test_an_idle_tick_makes_as_many_queries_with_any_number_of_rules_and_tasks(project):
    def idle_queries():
        drain()
        run_tick(project.pk)
        with CaptureQueriesContext(connection) as queries:
            assert not run_tick(project.pk).moves
        assert not [query for query in queries if query["sql"].startswith('UPDATE "workflows_')]
        return run_tick(project.pk).queries

    save(project, BUGS)
    add(project, *keys(3), labels=["bug"])
    few = idle_queries()
    many = [RuleSpec(f"r{n}", "careful", labels=[f"l{n}"], share=50) for n in range(40)]
    save(project, *many[:20], BUGS)
    save(None, *many[20:])
    for n in range(40):
        add(project, *keys(3, f"L{n}-"), labels=[f"l{n}"])
    assert idle_queries() == few <= 14


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([BUGS, RuleSpec("BUGS", "quick")], 'two rules are named "BUGS"'),
        ([RuleSpec(" ", "quick")], "rule 1: its name"),
        ([RuleSpec("a", "quick", share=101)], "from 0 to 100"),
        ([RuleSpec("a", "quick", priorities=["soon"])], 'no priority "soon"'),
        ([RuleSpec("a", "quick", files=["!docs/**"])], "cannot exclude"),
        ([RuleSpec("a", "quick", steps=["docs"])], 'no optional step "docs"'),
    ],
)
def test_a_bad_list_is_refused_whole(project, rules, message):
    with pytest.raises(Invalid, match=message):
        save(project, *rules)
    assert not Rule.objects.exists()


def test_a_workflow_that_a_rule_names_cannot_be_deleted(project):
    save(None, BUGS)
    quick, careful = (Workflow.objects.get(key=key) for key in ("quick", "careful"))
    with pytest.raises(Conflict, match=r"a rule names.*bugs"):
        delete_workflows([quick], actor="test", successor=careful)


def test_explain_says_who_chose_and_by_which_condition(project):
    save(None, RuleSpec("schema", "careful", ["DB"], ["high"], ["**/migrations/**"]))
    add(project, "A", labels=["db"], priority="high", files=["README.md", MIGRATION])
    add(project, "B", workflow="quick", depends_on=["A"])
    add(project, "C")
    assert (
        'The site\'s rule "schema" chose it: the task has the label DB, '
        "and the task's priority is high, "
        f"and the task lists the file {MIGRATION}, which matches **/migrations/**."
    ) in run("explain", "shop", "A")
    assert "Quick. A person chose it.\nColumn: todo\nWaiting: Depends on A" in run(
        "explain", "shop", "B"
    )
    said = json.loads(run("explain", "shop", "C", "--json"))
    assert said["why_workflow"] == "It is the project's default."
