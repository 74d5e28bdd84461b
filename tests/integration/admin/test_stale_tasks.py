"""An action on a task applies to what its author saw."""

import pytest

from scheduling.admin.common.pages import url
from scheduling.models import Lease
from scheduling.tasks import flags
from tests.factories import add, columns, edit, keys, make_project, tick
from tests.integration.admin.browsing import form_in, submit, words
from workflows.models import Task

LIST = "/admin/workflows/task/"


@pytest.fixture
def open_task(operator):
    return lambda task: operator.get(url("workflows_task_change", task.pk))


@pytest.fixture
def press(operator):
    return lambda page, do, **typed: submit(operator, page, "column", do=do, **typed)


def run(client, page, action, tasks, **more):
    """An action of the list, sent with the fields of this very page."""
    ticked = {"_selected_action": [task.pk for task in tasks]}
    return submit(client, page, "seen", ticked, action=action, index=0, **more)


def test_clear_in_two_tabs_moves_once_and_tells_the_second(open_task, press, db):
    project = make_project(workflow="starter-kanban")
    task = add(project, "A")
    first, second = open_task(task), open_task(task)
    press(first, "clear")
    tick(project)
    stood = columns(project)
    assert "A has changed since you saw it: cleared (operator" in words(press(second, "clear"))
    assert "Cleared A" in words(press(first, "clear"))
    tick(project)
    assert columns(project) == stood


def test_an_old_approve_does_not_approve_the_review(project, api, open_task, press):
    task = add(project, "A", workflow="starter-agent")
    api.end(api.claim(), output="The plan", needs_approval=True)
    old = open_task(task)
    press(old, "approve")
    tick(project)
    building = api.claim()
    assert "Approved A" in words(press(old, "approve"))  # a slow double click
    api.end(building)
    tick(project)
    api.end(api.claim(), needs_approval=True)
    assert "A has changed since you saw it" in words(press(old, "approve"))
    assert project.tasks.get().awaiting_approval


@pytest.mark.parametrize("do", ["approve", "pause", "resume", "end_planning", "move", "send_back"])
def test_every_button_is_refused_on_an_old_page(project, open_task, press, do):
    old = open_task(add(project, "A", column="doing", awaiting_approval=True))
    flags.pause(project, ["A"], actor="colleague")
    before = list(Task.objects.values())
    assert "paused (colleague" in words(press(old, do, column="done"))
    assert list(Task.objects.values()) == before


def test_a_stale_note_is_kept_and_can_be_sent_again(operator, project, open_task, press):
    old = open_task(add(project, "A", column="doing", awaiting_approval=True))
    flags.pause(project, ["A"], actor="colleague")
    refused = press(old, "send_back", note="A long thought")
    assert "Sent A back" in words(submit(operator, refused, "note", do="send_back"))
    assert project.tasks.get().events.last().text == "A long thought"


@pytest.mark.parametrize("do", ["clear", "move", "send_back"])
def test_taking_a_task_from_its_agent_asks_first(operator, project, api, open_task, press, do):
    task = add(project, "A", column="doing")
    api.claim()
    question = press(open_task(task), do, column="done", note="Again.")
    assert "bot is working on A" in words(question)
    assert "discarded" in words(question)
    assert tick(project) == []
    assert Lease.held().exists()
    submit(operator, question, "confirm", do=do)
    tick(project)
    assert not Lease.held().exists()


def test_the_second_to_edit_a_description_is_told_and_keeps_their_text(
    operator, project, open_task
):
    page = open_task(add(project, "A", description="First\nwords"))
    edit(project, "A", description="Theirs", title="Their title")
    refused = submit(operator, page, "title", description="Mine")
    assert "Theirs" in words(refused)
    assert form_in(refused.text, "title")[1]["description"] == ["Mine"]
    assert project.tasks.get().description == "Theirs"
    submit(operator, refused, "title")
    assert project.tasks.filter(description="Mine", title="Their title").exists()


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        ({"title": "Theirs"}, {"title": "Mine"}),
        ({"priority": "low"}, {"priority": 0}),
        ({"labels": ["theirs"]}, {"labels": "mine"}),
        ({"files": ["theirs"]}, {"files": "mine"}),
        ({"depends_on": ["B"]}, {"depends_on": "C"}),
        ({"column": "doing"}, {"paused": "on"}),
        ({"workflow": "starter-kanban"}, {"workflow": "starter-agent"}),
    ],
)
def test_no_field_overwrites_what_its_author_has_not_seen(
    operator, project, open_task, theirs, mine
):
    add(project, "B", "C")
    page = open_task(add(project, "A"))
    edit(project, "A", **theirs)
    refused = submit(operator, page, "title", mine)
    assert "Nothing was changed" in words(refused)
    assert "changed successfully" in words(submit(operator, refused, "title"))


def test_a_bulk_action_on_an_old_list_changes_nothing_until_told_to(operator, project):
    add(project, "A", "B", column="doing", awaiting_approval=True)
    page = operator.get(LIST)
    flags.pause(project, ["B"], actor="colleague")
    question = run(operator, page, "approve", Task.objects.all())
    assert "B has changed since you saw it: paused (colleague" in words(question)
    assert Task.objects.filter(awaiting_approval=True).count() == 2
    assert "Approved 1 task." in words(submit(operator, question, "seen", do="approve"))
    assert Task.objects.get(awaiting_approval=True).key == "B"


def test_selecting_all_takes_no_task_that_came_or_changed_after_the_list(operator, project):
    first = add(project, *keys(60), awaiting_approval=True)
    page = operator.get(LIST)
    assert first not in page.context["cl"].result_list
    flags.pause(project, [first.key], actor="colleague")
    add(project, "new", awaiting_approval=True)
    question = run(operator, page, "approve", [first], select_across=1)
    submit(operator, question, "seen", do="approve")
    assert {task.key for task in Task.objects.filter(awaiting_approval=True)} == {"T0", "new"}


def test_a_bulk_clear_asks_about_agents_and_a_repeat_clears_once(operator, project, api):
    add(project, "A", "B", column="doing")
    api.claim()
    question = run(operator, operator.get(LIST), "clear", Task.objects.all())
    assert "Agents are at work on 1 of these tasks: A If" in words(question)
    assert not Task.objects.filter(cleared=True).exists()
    for _ in range(2):
        assert "Cleared 2 tasks" in words(submit(operator, question, "seen", do="clear"))
        tick(project)


def test_the_second_to_rename_a_project_is_told(operator, project):
    pages = [operator.get(url("workflows_project_change", project.pk)) for _ in range(2)]
    submit(operator, pages[0], "name", name="Theirs")
    refused = submit(operator, pages[1], "name", name="Mine")
    assert "changed the name after you opened it, to “Theirs”" in words(refused)
    submit(operator, refused, "name")
    project.refresh_from_db()
    assert project.name == "Mine"
