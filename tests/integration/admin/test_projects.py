import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.models import Lease, Tick
from tests.factories import add, columns, configure, drain, keys, make_project, tick
from tests.integration.admin.browsing import confirm, run_action, submit, words
from workflows.models import Change, Column, Project, ProjectConfig, Step, Task, Workflow
from workflows.selection import resolve_steps


@pytest.fixture
def config_page(operator, project):
    return lambda **query: operator.get(url("workflows_projectconfig_change", project.pk, **query))


@pytest.fixture
def work(db):
    return Step.objects.get(workflow__key="starter-simple")


@pytest.fixture
def kanban(db):
    return Workflow.objects.get(key="starter-kanban")


def test_a_new_project_gets_its_config(operator, kanban):
    page = operator.get(url("workflows_project_add"))
    submit(operator, page, "key", key="blog", default_workflow=kanban.pk, max_concurrent=4)
    config = ProjectConfig.objects.get(project__key="blog")
    assert (config.default_workflow, config.max_concurrent) == (kanban, 4)


def test_a_refused_key_is_an_error_on_the_form(operator):
    response = submit(operator, operator.get(url("workflows_project_add")), "key", key="-x")
    assert 'key "-x" must be letters' in words(response)
    assert not Project.objects.exists()


def test_renaming_is_recorded(operator, project):
    submit(operator, operator.get(url("workflows_project_change", project.pk)), "name", name="Shop")
    assert 'operator Config Shop named it "Shop"' in words(
        operator.get(url("workflows_change_changelist"))
    )


def test_projects_are_paused_and_resumed_in_bulk(operator, project):
    for action, paused in (("pause", True), ("resume", False)):
        run_action(operator, url("workflows_project_changelist"), action, [project])
        assert ProjectConfig.objects.get().paused is paused


def test_deleting_a_project_needs_only_its_own_permission_and_lists_no_task(staff, project):
    task = add(project, *keys(30), workflow="starter-kanban")
    add(project, "last", depends_on=["T0"])
    add(make_project("blog"), "kept")
    tick(project)
    token, _ = issue_token("robot", [project])
    Lease.objects.create(
        project=project, task=task, token=token, seconds=9, expires_at=task.created_at
    )
    client = staff("deleter", permissions=["delete_project"])
    question = client.get(url("workflows_project_delete", project.pk))
    assert "That deletes 31 tasks" in words(question)
    assert "T29" not in words(question)
    assert "Deleted 1 project" in words(submit(client, question, "post"))
    drain()
    connection.check_constraints()
    assert [task.key for task in Task.objects.all()] == ["kept"]


def test_a_prompt_override_reaches_the_steps_and_a_reset_removes_it(
    operator, project, config_page, work
):
    task = add(project, "A")
    saved = submit(operator, config_page(), "version", {f"prompt-{work.pk}": "One.\r\nTwo."})
    assert [step.prompt for step in resolve_steps(task)] == ["One.\nTwo."]
    assert f"{work.prompt} One. Two." in words(saved)
    submit(operator, saved, "version", {f"prompt-{work.pk}": ""})
    assert [step.prompt for step in resolve_steps(task)] == [work.prompt]


def test_a_limit_override_binds_the_next_tick(operator, project, config_page):
    add(project, "A", "B")
    doing = Column.objects.get(workflow__key="starter-simple", key="doing")
    preview = submit(operator, config_page(), "version", {f"limit-{doing.pk}": 1})
    assert "1 task would be held back in its present column" in words(preview)
    confirm(operator, preview, "version")
    assert tick(project) == [("A", "doing", "released")]


def test_a_workflow_that_is_not_in_use_yet_can_be_overridden(
    operator, project, config_page, kanban
):
    field = f"prompt-{kanban.steps.get().pk}"
    assert field not in config_page().text
    assert "Early" in words(
        submit(operator, config_page(ids=kanban.pk), "version", {field: "Early"})
    )


def test_saving_a_config_with_no_edit_changes_nothing(operator, project, config_page, work):
    configure(project, paused=True, prompts={work.pk: "\n One\r\nTwo\n"}, actor="x")
    before = Change.objects.count()
    assert "Nothing was changed" in words(submit(operator, config_page(), "version"))
    assert Change.objects.count() == before


def test_a_stale_config_is_refused_and_a_second_save_keeps_both_edits(
    operator, project, config_page, work
):
    page = config_page()
    configure(project, max_concurrent=9, actor="colleague")
    refused = submit(operator, page, "version", {f"prompt-{work.pk}": "Mine"})
    assert "Last saved by colleague (max concurrent from 2 to 9)" in words(refused)
    assert not work.overrides.exists()
    submit(operator, refused, "version")
    assert (work.overrides.get().text, ProjectConfig.objects.get().max_concurrent) == ("Mine", 9)


def test_a_new_default_workflow_is_previewed_confirmed_and_undone(
    operator, project, config_page, kanban
):
    add(project, "A", paused=True)
    page = submit(operator, config_page(), "version", default_workflow=kanban.pk)
    assert "To do in Simple (starter-simple) to the column Ready in Kanban" in words(page)
    assert ProjectConfig.objects.get().default_workflow != kanban
    done = confirm(operator, page, "version")
    assert tick(project) == [("A", "ready", "rehomed")]
    submit(operator, operator.get(re.search(r'href="([^"]*)">Undo', done.text)[1]), "ids")
    assert tick(project) == [("A", "todo", "rehomed")]


@pytest.mark.parametrize(("paused", "state"), [(True, "paused"), (False, "running")])
def test_projects_and_configs_are_listed_with_the_state_in_words(operator, project, paused, state):
    configure(project, paused=paused, actor="x")
    shown = f"Simple (starter-simple) 2 {state}"
    assert shown in words(operator.get(url("workflows_projectconfig_changelist")))
    assert shown in words(operator.get(url("workflows_project_changelist")))


def test_deleting_a_config_resets_it(operator, project, work):
    configure(project, max_concurrent=9, prompts={work.pk: "Mine"}, actor="x")
    submit(operator, operator.get(url("workflows_projectconfig_delete", project.pk)), "post")
    assert (ProjectConfig.objects.get().max_concurrent, work.overrides.count()) == (2, 0)


def test_a_project_with_no_config_is_offered_one(operator, kanban):
    project = Project.objects.create(key="bare")
    page = operator.get(url("workflows_projectconfig_change", project.pk), follow=True)
    submit(operator, page, "max_concurrent", default_workflow=kanban.pk)
    assert ProjectConfig.objects.get(project=project).default_workflow == kanban


def upload(client, project, content, name="tasks.csv", **more):
    data = {"file": SimpleUploadedFile(name, content), **more}
    return words(client.post(url("workflows_project_import", project.pk), data, follow=True))


def test_an_import_is_previewed_before_it_is_made(operator, project):
    add(project, "A")
    content = b"key,title\nA,Renamed\nB,New\n"
    assert "1 created B 1 updated A: title 0 unchanged" in upload(operator, project, content)
    assert list(columns(project)) == ["A"]
    assert "1 created, 1 updated" in upload(operator, project, content, confirm="")
    assert sorted(columns(project)) == ["A", "B"]


def test_a_bad_file_is_refused_with_its_row(operator, project):
    assert "row 3" in upload(operator, project, b"key,title,column\nA,a,\nB,b,QA\n", confirm="")
    assert columns(project) == {}


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json"])
def test_an_export_imports_again_unchanged(operator, project, kind):
    add(project, "A", "B", workflow="starter-kanban")
    file = operator.get(url("workflows_project_export", project.pk, format=kind))
    assert f'filename="shop.{kind}"' in file["Content-Disposition"]
    assert "2 unchanged" in upload(operator, project, file.content, f"shop.{kind}")


def test_a_dry_run_shows_the_moves_that_tick_now_makes(operator, project):
    add(project, "A")
    text = words(operator.get(url("workflows_project_dry_run", project.pk)))
    assert "To do in Simple (starter-simple) → Doing in Simple (starter-simple) A" in text
    assert not Tick.objects.exists()
    text = words(operator.post(url("workflows_project_tick", project.pk), follow=True))
    assert "Ticked shop: 1 move" in text
    assert "Selection reads in the last 1 tick; at most 1" in text
    assert columns(project) == {"A": "doing"}


def test_a_ticks_page_rounds_its_duration(operator, project):
    tick(project)
    Tick.objects.update(seconds=0.0555349329)
    page = operator.get(url("scheduling_tick_change", Tick.objects.get().pk))
    assert "Duration: 55.5 ms" in words(page)
