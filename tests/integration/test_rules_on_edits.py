"""Rules choose as a task is saved, without waiting for a tick."""

import pytest

from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from tests.factories import add, columns
from workflows.models import Rule, Workflow


@pytest.fixture(autouse=True)
def bugs_go_to_kanban(project):
    kanban = Workflow.objects.get(key="starter-kanban")
    Rule.objects.create(project=project, name="bugs", position=0, labels="bug", workflow=kanban)


def choice(response):
    task = response.json()
    return task["workflow"], task["source"], task["rule"]


def test_a_new_task_begins_in_the_first_column_of_the_rules_workflow(api):
    response = api("POST", "/tasks", {"title": "a", "labels": ["BUG"]})
    assert choice(response) == ("starter-kanban", "rule", "bugs")
    assert response.json()["column"] == "inbox"


def test_a_row_may_name_a_column_that_only_the_default_has(project):
    add(project, "A", labels=["bug"], column="todo")
    assert columns(project) == {"A": "todo"}


def test_a_person_beats_the_rule_until_the_task_is_handed_back(api, project):
    add(project, "A")
    ruled = ("starter-kanban", "rule", "bugs")
    steps = [
        ({"labels": ["bug"]}, ruled),
        ({"workflow": ""}, ruled),
        ({"workflow": "starter-kanban"}, ("starter-kanban", "selection", None)),
        ({"labels": []}, ("starter-kanban", "selection", None)),
        ({"workflow": None, "labels": ["bug"]}, ruled),
        ({"labels": []}, ("starter-simple", "project-default", None)),
    ]
    for body, expected in steps:
        assert choice(api("PATCH", "/tasks/A", body)) == expected, body


def test_a_dry_run_shows_the_workflow_that_a_new_label_brings(project):
    add(project, "A")
    saved = save_tasks(project, [TaskEdit("A", labels=["bug"])], actor="test", dry_run=True)
    assert saved.values["A"]["workflow"] == (
        "the project's default",
        'Kanban (starter-kanban), by the rule "bugs"',
    )
