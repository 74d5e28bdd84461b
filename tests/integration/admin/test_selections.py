import re

import pytest

from scheduling.admin.common.pages import url
from scheduling.models import Wake
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    describe,
    drain,
    keys,
    make_project,
    make_workflow,
    select,
    tick,
    wip,
)
from tests.integration.admin.browsing import confirm, run_action, submit, words
from workflows.models import Change, Task, TaskWorkflowSelection, Workflow
from workflows.selection import resolve_steps

TASKS = "/admin/workflows/task/"


def workflow_id(key):
    return Workflow.objects.get(key=key).pk


def selected():
    return dict(TaskWorkflowSelection.objects.values_list("task__key", "workflow__key"))


def preview(client, tasks, workflow, **steps):
    page = run_action(client, TASKS, "change_workflow", tasks)
    return submit(client, page, "ids", steps, workflow=workflow)


def follow_undo(client, response):
    return client.get(re.search(r'href="([^"]*)">Undo', response.text)[1], follow=True)


@pytest.fixture
def change_page(operator, project):
    task = add(project, "A")
    select(project, ["A"], "starter-agent", actor="test", step_ids=["docs"])
    return operator.get(url("workflows_taskworkflowselection_change", task.pk), follow=True)


def change(client, page, **values):
    confirm(client, submit(client, page, "ids", values), "ids")


def test_a_selection_made_in_the_admin_is_observed_by_the_next_tick(operator, project):
    task = add(project, "A", paused=True)
    drain()
    confirm(operator, preview(operator, [task], "starter-kanban"), "ids")
    assert drain() == ["tick_project"]
    assert describe(project, "A")["column"] == "ready"


def test_a_change_of_workflow_resets_the_optional_steps(operator, change_page):
    change(operator, change_page, workflow="starter-kanban")
    assert list(TaskWorkflowSelection.objects.values_list("workflow__key", "step_ids")) == [
        ("starter-kanban", None)
    ]


def test_optional_steps_are_chosen_by_checkbox(operator, project, change_page):
    change(operator, change_page, **{"steps-starter-agent": ["security"]})
    assert [s.key for s in resolve_steps(project.tasks.get()) if s.optional] == ["security"]


def test_choosing_no_workflow_returns_the_task_to_the_default(operator, project, change_page):
    change(operator, change_page, workflow="")
    assert describe(project, "A")["source"] == "project-default"
    assert Change.objects.first().actor == "operator"


def test_no_other_page_writes_a_selection(operator, project, change_page):
    pk = project.tasks.get().pk
    values = {"task": pk, "workflow": workflow_id("starter-kanban"), "post": "yes"}
    for page, *args in [("add",), ("change", pk), ("delete", pk)]:
        operator.post(url(f"workflows_taskworkflowselection_{page}", *args), values)
    assert selected() == {"A": "starter-agent"}


def test_the_preview_tells_what_moves_starts_and_waits_and_changes_nothing(operator, db):
    project = make_project(max_concurrent=5)
    make_workflow("narrow", queue=QUEUE, work=wip(1), end=COMPLETE)
    add(project, "A", "B", column="doing")
    add(project, "C")
    text = words(preview(operator, Task.objects.all(), "narrow"))
    assert "Doing in Simple (starter-simple) to the column work in Narrow A" in text
    assert "1 task would then wait in its new column work is at its limit of 1 (A) C" in text
    assert "1 task would wait in the old workflow" in text
    assert selected() == {}


@pytest.mark.parametrize(
    ("flag", "why"), [("paused", "Paused"), ("awaiting_approval", "Needs a person's approval")]
)
def test_the_preview_tells_of_a_wait_that_no_other_task_causes(operator, project, flag, why):
    text = words(preview(operator, [add(project, "A", **{flag: True})], "starter-kanban"))
    assert f"1 task would then wait in its new column {why} A" in text


def test_confirming_does_what_the_preview_said_with_one_wake_per_project(operator, project):
    make_workflow("other", queue=QUEUE, work=WIP, end=COMPLETE)
    add(project, *keys(30), paused=True)
    add(make_project("blog", "starter-kanban"), "B")
    drain()
    page = preview(operator, Task.objects.all(), "other")
    assert "1 task would start B" in words(page)
    assert "Changed the workflow of 31 tasks" in words(confirm(operator, page, "ids"))
    assert Wake.objects.count() == 2
    drain()
    assert Task.objects.get(key="B").column.key == "work"


def test_a_choice_that_was_not_previewed_is_previewed_first(operator, project):
    page = preview(operator, [add(project, "A")], "starter-kanban")
    assert "Staged release (starter-release) A" in words(
        confirm(operator, page, "ids", workflow="starter-release")
    )
    assert selected() == {}


def test_optional_steps_are_switched_on_in_bulk(operator, project):
    add(project, "A", "B", workflow="starter-kanban")
    path = url("workflows_taskworkflowselection_changelist")
    page = run_action(operator, path, "change_workflow", Task.objects.all())
    page = submit(operator, page, "ids", {"steps-starter-agent": "docs"}, workflow="starter-agent")
    confirm(operator, page, "ids")
    assert [row.step_ids for row in TaskWorkflowSelection.objects.all()] == [["docs"], ["docs"]]


def test_undo_restores_what_it_can_and_says_what_it_cannot(operator, project):
    add(project, "A", "B", paused=True)
    done = confirm(operator, preview(operator, Task.objects.all(), "starter-kanban"), "ids")
    tick(project)
    select(project, ["B"], "starter-release", actor="somebody")
    question = follow_undo(operator, done)
    assert "somebody has changed the selection since: B." in words(question)
    assert selected() == {"A": "starter-kanban", "B": "starter-release"}
    text = words(submit(operator, question, "ids"))
    assert "Restored the earlier workflow of 1 task" in text
    assert "has gone on" not in text  # A has only changed workflow
    assert selected() == {"B": "starter-release"}
    assert "nothing left to undo" in words(submit(operator, question, "ids"))


def test_changes_of_several_projects_are_undone_together_from_their_list(operator, project):
    for each in (project, make_project("blog")):
        select(each, [add(each, each.key).key], "starter-kanban", actor="somebody")
    page = run_action(
        operator, url("workflows_change_changelist"), "undo_selected", Change.objects.all()
    )
    assert "Undo 2 changes?" in words(page)
    submit(operator, page, "ids")
    assert selected() == {}
