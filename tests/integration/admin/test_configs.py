"""A config form that has gone stale, and one setting shared among many projects."""

import re
from dataclasses import replace

import pytest

from scheduling.admin.common.pages import url
from scheduling.edits.workflows import starters
from tests.factories import add, configure, delete_workflows, make_project, save_workflow
from tests.integration.admin.browsing import confirm, form_in, run_action, submit, words
from workflows.models import Change, ColumnLimit, ProjectConfig, Workflow

LIST = "/admin/workflows/projectconfig/"


@pytest.fixture
def simple(db):
    return Workflow.objects.get(key="starter-simple")


@pytest.fixture
def kanban(db):
    return Workflow.objects.get(key="starter-kanban")


@pytest.fixture
def config_page(operator, project):
    return lambda: operator.get(url("workflows_projectconfig_change", project.pk))


def config():
    return ProjectConfig.objects.get(project__key="shop")


def test_a_slip_in_a_limit_is_an_error_and_keeps_the_override(
    operator, project, config_page, simple
):
    doing = simple.columns.get(key="doing").pk
    configure(project, column_limits={doing: 3}, actor="x")
    refused = submit(operator, config_page(), "version", {f"limit-{doing}": "2e"})
    assert "Enter a whole number" in words(refused)
    assert 'type="number"' not in refused.text
    assert ColumnLimit.objects.get().limit == 3


def test_send_backs_and_the_repository_are_set_and_checked(operator, config_page):
    assert "owner/name" in words(submit(operator, config_page(), "version", repository="shop"))
    address = "https://github.com/acme/shop.git"
    submit(operator, config_page(), "version", max_send_backs=5, repository=address)
    assert (config().max_send_backs, config().repository) == (5, "acme/shop")
    submit(operator, config_page(), "version", repository="")
    assert config().repository == ""


def test_a_stale_form_names_every_save_since_and_shows_their_values(operator, project, config_page):
    page = config_page()
    configure(project, max_concurrent=9, actor="al")
    configure(project, paused=True, actor="bo")
    refused = submit(operator, page, "version", max_send_backs=5)
    assert "by bo (paused). Before that by al (max concurrent from 2 to 9)." in words(refused)
    typed = form_in(refused.text, "version")[1]
    assert (typed["max_concurrent"], typed["max_send_backs"]) == (["9"], ["5"])
    assert config().max_send_backs == 3
    submit(operator, refused, "version")
    assert (config().max_concurrent, config().paused, config().max_send_backs) == (9, True, 5)


def test_a_stale_form_can_still_resume_a_project(operator, project, config_page):
    configure(project, paused=True, actor="al")
    page = config_page()
    configure(project, max_concurrent=9, actor="al")
    submit(operator, submit(operator, page, "version", paused=None), "version")
    assert (config().max_concurrent, config().paused) == (9, False)


def test_a_default_that_was_deleted_under_the_form_is_named(operator, config_page, simple, kanban):
    page = config_page()
    delete_workflows([simple], actor="al", successor=kanban)
    refused = submit(operator, page, "version", max_concurrent=7)
    assert "to Kanban (starter-kanban), as Simple (starter-simple) was deleted)" in words(refused)
    submit(operator, refused, "version")
    assert (config().default_workflow, config().max_concurrent) == (kanban, 7)


def test_a_prompt_for_a_step_that_has_gone_is_given_back(operator, config_page, simple):
    page, field = config_page(), f"prompt-{simple.steps.get().pk}"
    save_workflow(replace(simple.spec(), steps=()), actor="al", replacing=simple)
    refused = submit(operator, page, "version", {field: "An hour's work.", "max_concurrent": 7})
    assert "has no place now An hour's work." in words(refused)
    submit(operator, refused, "version")
    assert config().max_concurrent == 7


def test_a_new_default_is_confirmed_only_for_the_tasks_shown(
    operator, project, config_page, kanban
):
    preview = submit(operator, config_page(), "version", default_workflow=kanban.pk)
    add(project, "late", paused=True)
    again = confirm(operator, preview, "version")
    assert "Ready in Kanban (starter-kanban) late" in words(again)
    assert config().default_workflow != kanban


def test_workflows_of_the_same_name_are_told_apart(operator, config_page):
    save_workflow(replace(starters.SIMPLE, key="twin"), actor="x")
    assert "Simple (starter-simple) Simple (twin)" in words(config_page())
    assert "shop Simple (starter-simple) 2" in words(operator.get(LIST))


@pytest.fixture
def sharing(operator):
    """The action's page for a, b and c, but not d. Project c has four slots already."""
    projects = [make_project(key) for key in "abcd"]
    configure(projects[2], max_concurrent=4, actor="x")
    add(projects[0], "A", "B", "C")
    return run_action(operator, LIST, "share_setting", projects[:3])


def values(name):
    return list(ProjectConfig.objects.order_by("project__key").values_list(name, flat=True))


def test_a_shared_setting_is_previewed_and_changes_only_the_chosen(operator, sharing):
    preview = submit(operator, sharing, "setting", setting="max_concurrent", max_concurrent=4)
    assert "Max concurrent 2 → 4 a, b" in words(preview)
    assert "1 task would start C" in words(preview)
    assert values("max_concurrent") == [2, 2, 4, 2]
    assert "Changed the config of 2 projects" in words(confirm(operator, preview, "setting"))
    assert values("max_concurrent") == [4, 4, 4, 2]
    assert Change.objects.filter(actor="operator").count() == 2


@pytest.mark.parametrize("kind", ["limit", "prompt"])
def test_an_override_is_shared_and_reset(operator, sharing, simple, kind):
    parts = {"limit": simple.columns.get(key="doing"), "prompt": simple.steps.get()}
    field = {"limit": "column_limits__limit", "prompt": "prompt_overrides__text"}[kind]
    for typed, stored in (("3", {"limit": 3, "prompt": "3"}[kind]), ("", None)):
        fields = {"setting": f"{kind}-{parts[kind].pk}", kind: typed}
        confirm(operator, submit(operator, sharing, "setting", fields), "setting")
        assert values(field) == [stored, stored, stored, None]


def test_a_shared_default_workflow_is_undone_at_once(operator, sharing, simple, kanban):
    preview = submit(operator, sharing, "setting", default_workflow=kanban.pk)
    done = confirm(operator, preview, "setting")
    assert values("default_workflow") == [kanban.pk] * 3 + [simple.pk]
    undo = operator.get(re.search(r'href="([^"]*)">Undo', done.text)[1])
    submit(operator, undo, "ids")
    assert values("default_workflow") == [simple.pk] * 4


def test_sharing_does_not_overwrite_a_value_that_was_not_shown(operator, sharing):
    preview = submit(operator, sharing, "setting", setting="max_send_backs", max_send_backs=5)
    make_project("b", max_send_backs=9)
    assert "Max send-backs 9 → 5 b" in words(confirm(operator, preview, "setting"))
    assert values("max_send_backs") == [3, 9, 3, 3]


def test_sharing_refuses_a_slip_and_needs_the_permission(operator, staff, sharing):
    fields = {"setting": "max_concurrent", "max_concurrent": "2e"}
    assert "Enter a whole number" in words(submit(operator, sharing, "setting", fields))
    assert submit(staff("viewer", "Viewer"), sharing, "setting").status_code == 403


def test_more_slots_are_previewed_kept_on_cancel_and_undone(operator, project, config_page):
    add(project, "A", "B", "C")
    preview = submit(operator, config_page(), "version", max_concurrent=3)
    assert "1 task would start C" in words(preview)
    assert "C Task C" in words(preview)
    kept = submit(operator, preview, "version", cancel="yes")
    assert "would start" not in words(kept)
    assert (form_in(kept.text, "version")[1]["max_concurrent"], config().max_concurrent) == (
        ["3"],
        2,
    )
    done = confirm(operator, submit(operator, kept, "version"), "version")
    assert config().max_concurrent == 3
    submit(operator, operator.get(re.search(r'href="([^"]*)">Undo', done.text)[1]), "ids")
    assert config().max_concurrent == 2


def test_resuming_asks_only_if_tasks_would_start(operator, project):
    assert "Paused 1 project" in words(
        run_action(operator, "/admin/workflows/project/", "pause", [project])
    )
    add(project, "A")
    question = run_action(operator, "/admin/workflows/project/", "resume", [project])
    assert ("1 task would start A" in words(question), config().paused) == (True, True)
    assert "Resumed 1 project" in words(confirm(operator, question, "ids"))
