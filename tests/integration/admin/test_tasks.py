import pytest
from django_q.models import OrmQ

from scheduling.admin.common import pages
from scheduling.admin.common.pages import url
from scheduling.models import Event, Wake
from scheduling.tasks import flags
from tests.factories import add, columns, configure, describe, drain, keys, make_project, tick
from tests.integration.admin.browsing import run_action, submit, words
from workflows.models import Step, Task

LIST = "/admin/workflows/task/"


def open_task(client, task):
    return client.get(url("workflows_task_change", task.pk))


def test_a_move_and_a_pause_made_while_the_form_was_open_stand(operator, project):
    page = open_task(operator, add(project, "A"))
    tick(project)
    flags.pause(project, ["A"], actor="somebody")
    submit(operator, page, "title", title="New title")
    task = project.tasks.get()
    assert (task.title, task.column.key, task.paused) == ("New title", "doing", True)


def test_saving_with_no_edit_changes_nothing(operator, project):
    add(project, "B")
    fields = {"title": "Two\nlines", "description": "a\n\nb", "files": ["x", "y/*"]}
    task = add(project, "A", depends_on=["B"], workflow="starter-agent", paused=True, **fields)
    before = describe(project, "A")
    assert "was changed successfully" in words(submit(operator, open_task(operator, task), "title"))
    assert describe(project, "A") == before
    assert task.events.count() == 1


def test_every_field_of_the_form_is_saved(operator, project):
    add(project, "B", "C")
    typed = {"priority": 0, "depends_on": "B, C", "files": "a\r\nb", "workflow": "starter-kanban"}
    submit(operator, open_task(operator, add(project, "A")), "title", typed, paused="on")
    saved = {"priority": "urgent", "depends_on": ["B", "C"], "files": ["a", "b"], "paused": True}
    assert describe(project, "A").items() >= (saved | {"workflow": "starter-kanban"}).items()


def test_a_refused_save_keeps_the_typing_and_what_the_form_first_showed(operator, project):
    task = add(project, "A")
    add(project, "B", depends_on=["A"])
    refused = submit(operator, open_task(operator, task), "title", title="Typed", depends_on="B")
    assert "That would make a dependency cycle" in words(refused)
    assert project.tasks.get(key="A").title == "Task A"
    flags.pause(project, ["A"], actor="somebody")
    submit(operator, refused, "title", depends_on="")
    assert project.tasks.filter(title="Typed", paused=True).exists()


def test_a_new_task_lands_in_a_manual_inbox_and_stays(operator, db):
    project = make_project(workflow="starter-kanban")
    page = operator.get(url("workflows_task_add", project=project.pk))
    assert "“1 Fresh” was added" in words(submit(operator, page, "title", title="Fresh"))
    assert tick(project) == []
    assert columns(project) == {"1": "inbox"}


def test_a_new_task_cannot_take_a_key_that_is_in_use(operator, project):
    add(project, "A")
    page = operator.get(url("workflows_task_add", project=project.pk))
    assert "already" in words(submit(operator, page, "title", key="A", title="Other"))
    assert project.tasks.get().title == "Task A"


def test_selecting_through_the_form_needs_the_selections_permission(staff, project):
    client, task = staff("mover", permissions=["change_task"]), add(project, "A")
    assert (
        submit(client, open_task(client, task), "title", workflow="starter-kanban").status_code
        == 403
    )
    assert describe(project, "A")["source"] == "project-default"


def test_the_page_tells_all_about_the_task(operator, project):
    add(project, "before", column="done")
    task = add(
        project,
        "A",
        workflow="starter-agent",
        column="review",
        awaiting_approval=True,
        paused=True,
        depends_on=["before"],
    )
    add(project, "after", depends_on=["A"])
    configure(
        project,
        prompts={Step.objects.get(workflow__key="starter-agent", key="review").pk: "Be kind."},
        actor="x",
    )
    Event.objects.create(
        task=task, kind="output", actor="robot", column="review", text="Looks fine."
    )
    text = words(open_task(operator, task))
    assert "Paused Needs a person's approval" in text
    assert "Looks fine. Approve" in text
    assert "Plan, build, review (starter-agent) A person chose it." in text
    assert "wip Building review Review" in text
    assert "Depends on before Task before Done Needed by after Task after To do" in text
    assert "overridden Be kind." in text
    assert "test created in Review" in text


def test_a_projects_list_says_why_each_task_waits(operator, project):
    add(project, "A", paused=True)
    add(make_project("blog"), "other")
    text = words(operator.get(LIST, {"project": "shop"}))
    assert "A Task A To do Simple (starter-simple), the default normal Paused" in text
    assert "Task other" not in text


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"state": "open"}, "AB"),
        ({"state": "finished"}, "C"),
        ({"state": "paused"}, "A"),
        ({"follows": "starter-kanban"}, "B"),
        ({"follows": "starter-simple"}, "AC"),
        ({"q": "needle"}, "B"),
    ],
)
def test_filters_and_search(operator, project, query, found):
    add(project, "A", paused=True)
    add(project, "B", workflow="starter-kanban", title="A needle")
    add(project, "C", column="done", paused=True)
    assert {task.key for task in operator.get(LIST, query).context["cl"].result_list} == set(found)


def test_a_bulk_action_wakes_each_project_once(operator, project):
    for each in (project, make_project("blog")):
        add(each, *keys(60))
    drain()
    assert "Paused 120 tasks" in words(run_action(operator, LIST, "pause", Task.objects.all()))
    assert (Wake.objects.count(), OrmQ.objects.count()) == (2, 2)


def test_an_action_on_too_many_rows_is_refused(operator, project, monkeypatch):
    monkeypatch.setattr(pages, "MAX_CHOSEN", 2)
    add(project, *keys(3))
    assert "at most 2 rows" in words(run_action(operator, LIST, "pause", Task.objects.all()))
    assert not project.tasks.filter(paused=True).exists()


def test_bulk_delete_asks_first_and_takes_only_the_rows_that_it_showed(operator, project):
    task = add(project, "A", paused=True)
    add(project, "B", depends_on=["A"])
    question = run_action(
        operator, f"{LIST}?state=paused", "delete_selected", [task], select_across=1
    )
    assert "That frees 1 dependent task" in words(question)
    flags.pause(project, ["B"], actor="somebody")
    submit(operator, question, "post")
    assert project.tasks.get().events.last().text == "its dependency A was deleted"
