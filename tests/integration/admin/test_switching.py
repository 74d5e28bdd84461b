"""Old previews and forms, optional steps, walking back by undo, and naming every task."""

import re

import pytest

from scheduling.admin.common.pages import url
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    keys,
    make_project,
    make_workflow,
    select,
    tick,
)
from tests.integration.admin.browsing import confirm, submit, words
from tests.integration.admin.test_selections import preview, selected
from workflows.definition import StepSpec
from workflows.models import Change, Task, TaskWorkflowSelection


def switch(project, workflow, *tasks, **more):
    return select(project, tasks or ["A"], workflow, actor="ada", **more)


def ask_to_undo(client, *changes):
    ids = ",".join(str(change.pk) for change in changes)
    return client.get(url("workflows_change_undo", ids=ids), follow=True)


@pytest.fixture
def task(project):
    return add(project, "A", paused=True)


def test_confirming_over_a_selection_that_was_not_seen_gives_a_new_preview(operator, project, task):
    page = preview(operator, [task], "starter-kanban")
    switch(project, "starter-release")
    again = confirm(operator, page, "ids")
    assert "changed since that preview" in words(again)
    assert "Staged release (starter-release) → Kanban (starter-kanban) A" in words(again)
    assert selected() == {"A": "starter-release"}
    confirm(operator, again, "ids")
    assert selected() == {"A": "starter-kanban"}


def test_a_bulk_switch_keeps_optional_steps_and_shows_those_lost(operator, project):
    docs = StepSpec("docs", "work", "Write.", optional=True, default_on=False)
    make_workflow("other", [docs], queue=QUEUE, work=WIP, end=COMPLETE)
    add(project, "A", "B", paused=True)
    switch(project, "starter-agent", "A", step_ids=["docs", "security"])
    page = preview(operator, Task.objects.all(), "other")
    assert re.search(r"1 task would lose optional steps Security[^,]* A", words(page))
    confirm(operator, page, "ids")
    steps = dict(TaskWorkflowSelection.objects.values_list("task__key", "step_ids"))
    assert steps == {"A": ["docs"], "B": None}


def test_undo_walks_back(operator, project, task):
    first, second = switch(project, "starter-kanban"), switch(project, "starter-release")
    assert "undo the later change first" in words(ask_to_undo(operator, first))
    submit(operator, ask_to_undo(operator, second), "ids")
    assert selected() == {"A": "starter-kanban"}
    submit(operator, ask_to_undo(operator, first), "ids")
    assert selected() == {}


def test_two_switches_of_one_task_are_undone_together(operator, project, task):
    page = ask_to_undo(
        operator, switch(project, "starter-kanban"), switch(project, "starter-agent")
    )
    assert "→ Simple (starter-simple), the default A" in words(page)
    submit(operator, page, "ids")
    assert selected() == {}


def test_an_undo_whose_preview_no_longer_holds_is_previewed_again(operator, project):
    add(project, "A", "B", paused=True)
    page = ask_to_undo(operator, switch(project, "starter-kanban", "A", "B"))
    switch(project, "starter-release", "B")
    assert "1 task would be left alone B" in words(submit(operator, page, "ids"))
    assert selected() == {"A": "starter-kanban", "B": "starter-release"}


def named(page):
    return set(re.findall(r'/change/"[^>]*>(T\d+|p\d+)</a>', page.text))


def test_the_preview_the_undo_and_the_change_each_name_every_task(operator, project):
    add(project, *keys(110))
    add(project, "T110", column="done")
    everyone = set(keys(111))

    def pages_of(first):
        return [submit(operator, first, "ids", preview_page=number) for number in (1, 2, 3)]

    page = preview(operator, Task.objects.all(), "starter-kanban")
    assert set().union(*map(named, pages_of(page))) == everyone
    assert selected() == {}
    confirm(operator, page, "ids")
    tick(project)
    change = Change.objects.first()
    assert set().union(*map(named, pages_of(ask_to_undo(operator, change)))) == everyone
    assert len(selected()) == 111
    shown = [operator.get(url("workflows_change_change", change.pk, page=n)) for n in (1, 2)]
    assert set().union(*map(named, shown)) == everyone
    assert "T110 Workflow the project's default Kanban" in words(shown[1])


def test_a_preview_covers_any_number_of_projects(operator, db):
    tasks = [add(make_project(key), key) for key in keys(30, "p")]
    assert named(preview(operator, tasks, "starter-kanban")) == set(keys(30, "p"))
