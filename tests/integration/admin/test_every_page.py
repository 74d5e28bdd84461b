"""What holds for all the pages: permissions, query counts, and text that stays text."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.edits.workflows import starters
from scheduling.models import Event, Lease, SchedulerState, Tick, Token
from tests.factories import (
    add,
    configure,
    keys,
    make_project,
    save_rules,
    save_workflow,
    select,
    sql,
    tick,
)
from tests.integration.admin.browsing import words
from workflows.models import Change, Column, Project, Step, Task, Workflow
from workflows.rules import RuleSpec

MARKUP = '<b id="x">\'&'


def populate(project, prefix, count, text="Text"):
    """`count` of everything that a page lists."""
    hub = f"{prefix}hub"
    add(project, hub, paused=True, title=text, description=text, workflow="starter-agent")
    names = keys(count, prefix)
    rules = [RuleSpec(name + text, "starter-kanban", [text], files=[text]) for name in names]
    for owner in (None, project):
        save_rules(owner, rules, actor=text)
    add(project, *names, title=text, depends_on=[hub, project.tasks.order_by("id")[0].key])
    add(project, *keys(count, f"{prefix}r"), title=text, column="doing", awaiting_approval=True)
    add(project, *keys(count, f"{prefix}d"), title=text, column="done")
    select(project, names, "starter-kanban", actor=text)
    failed = project.tasks.filter(key__in=names)
    failed.update(failures=3, paused=True, last_error=text)
    first = project.tasks.order_by("id")[0]
    for name in names:
        other = make_project(f"p-{name}", name=text)
        add(other, "1", title=text)
        token, _ = issue_token(text, [project, other])
        expiry = timezone.now() + timedelta(hours=1)
        task = other.tasks.get()
        Lease.objects.create(project=other, task=task, token=token, seconds=9, expires_at=expiry)
        Event.objects.create(task=first, kind="output", actor=text, text=text)
        save_workflow(replace(starters.SIMPLE, key=f"w-{name}", name=text), actor=text)
        tick(project)


def readable():
    project = Project.objects.get(key="shop")
    task = project.tasks.order_by("id")[0].pk
    agent = Workflow.objects.get(key="starter-agent").pk
    listed = ["task", "taskworkflowselection", "change"]
    return [
        *(
            url(f"workflows_{m}_changelist")
            for m in [*listed, "project", "projectconfig", "workflow"]
        ),
        *(url(f"workflows_{m}_changelist", project="shop") for m in listed),
        *(url("workflows_task_changelist", state=state) for state in ("failed", "finished")),
        url("workflows_task_changelist", follows="starter-kanban", q="t"),
        url("workflows_rule_changelist"),
        url("workflows_rule_changelist", project="shop"),
        url("workflows_task_change", task),
        *(
            url(f"workflows_project_{p}", project.pk)
            for p in ("change", "board", "flow", "dry_run", "export")
        ),
        url("workflows_project_board", project.pk, refresh=1),
        url("workflows_project_site_flow", by="rule"),
        url("workflows_projectconfig_change", project.pk),
        url("workflows_workflow_change", agent),
        url("workflows_workflow_export", agent),
        url("workflows_change_change", Change.objects.filter(project=project).earliest("id").pk),
        url("scheduling_tick_changelist"),
        url("scheduling_tick_changelist", project="shop"),
        url("scheduling_tick_change", Tick.objects.earliest("id").pk),
        url("scheduling_token_changelist"),
        url("scheduling_token_change", Token.objects.earliest("id").pk),
    ]


def for_writers():
    project = Project.objects.get(key="shop")
    task = project.tasks.order_by("id")[0].pk
    agent = Workflow.objects.get(key="starter-agent").pk
    rows = {
        "workflows_task": task,
        "workflows_project": project.pk,
        "workflows_projectconfig": project.pk,
        "workflows_workflow": agent,
    }
    return [
        *(url(f"{model}_add") for model in [*rows, "scheduling_token"]),
        *(url(f"{model}_delete", pk) for model, pk in rows.items()),
        *(url(f"{model}_bulk_delete", ids=pk) for model, pk in rows.items()),
        url("workflows_project_import", project.pk),
        url("workflows_workflow_import"),
        url("workflows_workflow_duplicate", agent),
        url("workflows_taskworkflowselection_switch", ids=task),
    ]


def undo_page():
    return url("workflows_change_undo", ids=Change.objects.filter(subject="selection")[0].pk)


def everything_stored():
    models = [
        m for app in ("workflows", "scheduling") for m in apps.get_app_config(app).get_models()
    ]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


@pytest.fixture
def shop(project):
    populate(project, "A", 2)
    return project


def count_queries(client, path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200, path
    return len(queries)


def test_no_page_makes_more_queries_as_rows_grow(operator, shop):
    paths = [url("index"), *readable(), *for_writers()]
    for path in paths:  # Django fills its cache of content types.
        operator.get(path)
    few = {path: count_queries(operator, path) for path in paths}
    populate(shop, "B", 12)
    assert {path: count_queries(operator, path) for path in paths} == few


def test_no_form_lists_the_tasks_in_a_dropdown(operator, shop):
    for path in [*readable(), *for_writers()]:
        assert not re.search(r"<option[^>]*>[^<]*Ad1", operator.get(path).text), path


def test_looking_changes_nothing(operator, shop):
    before = everything_stored()
    for path in [url("index"), *readable(), *for_writers(), undo_page()]:
        assert operator.get(path).status_code == 200, path
    assert everything_stored() == before


def test_a_viewer_can_read_every_page_and_is_offered_no_edit(staff, shop):
    viewer = staff("viewer", "Viewer")
    for path in [url("index"), *readable()]:
        response = viewer.get(path)
        assert response.status_code == 200, path
        assert not re.search(r'name="(do|_save|action)"|Tick now', response.text), path


def test_a_viewer_is_refused_every_direct_post(staff, shop):
    viewer, before = staff("viewer", "Viewer"), everything_stored()
    posted = [
        *for_writers(),
        *(path for path in readable() if re.search(r"\d/change/$", path)),
        undo_page(),
        url("workflows_task_act", shop.tasks.first().pk),
        url("workflows_project_tick", shop.pk),
        url("workflows_workflow_draw"),
    ]
    for path in posted:
        assert viewer.post(path, {"post": "yes", "do": "pause"}).status_code == 403, path
    assert everything_stored() == before


def test_a_viewer_can_run_no_action(operator, staff, shop):
    viewer, before, tried = staff("viewer", "Viewer"), everything_stored(), set()
    for path in (path for path in readable() if "changelist" in _name(operator, path)):
        page = operator.get(path)
        form = page.context.get("action_form")
        for action, _ in form.fields["action"].choices[1:] if form else ():
            data = {"action": action, "select_across": 1, "_selected_action": 1, "post": "yes"}
            assert "Confirm" not in viewer.post(path, data, follow=True).text
            tried.add(action)
    assert {"pause", "approve", "delete_selected", "revoke_selected", "change_workflow"} <= tried
    assert everything_stored() == before


def _name(client, path):
    return client.get(path).resolver_match.url_name


def test_staff_with_no_permission_see_nothing(staff, shop):
    nobody = staff("nobody")
    for path in [*readable(), *for_writers(), undo_page()]:
        assert nobody.get(path).status_code == 403, path
    assert "have permission to view or edit anything" in words(nobody.get(url("index")))


def test_every_page_needs_a_login(client, shop):
    for path in [*readable(), *for_writers(), undo_page()]:
        assert client.get(path).url.startswith(url("login")), path


def test_text_stays_text(operator, project):
    populate(project, "A", 12, MARKUP)
    add(project, MARKUP, column="doing", priority="urgent")
    add(project, "after", depends_on=[MARKUP], priority="urgent")
    configure(
        project,
        name=MARKUP,
        prompts={Step.objects.get(workflow__key="starter-agent", key="plan").pk: MARKUP},
        actor="x",
    )
    Workflow.objects.update(name=MARKUP, description=MARKUP)
    Column.objects.update(name=MARKUP)
    Step.objects.update(name=MARKUP, prompt=MARKUP)
    SchedulerState.objects.update(error=MARKUP)
    Tick.objects.update(error=MARKUP)
    Task.objects.update(pr_url="javascript:void(0)", pr_error=MARKUP)
    pages = [url("index"), *readable(), *for_writers(), undo_page()]
    for path in (path for path in pages if "export" not in path):
        text = operator.get(path).text
        assert "<b id" not in text, path
        assert 'href="javascript:' not in text, path
    assert MARKUP in words(operator.get(url("workflows_project_board", project.pk)))


@pytest.mark.parametrize(
    "traits", ["null", "7", '{"a": 1}', '[1, {"trait": []}]', '[{"trait": "wip", "config": 3}]']
)
def test_damaged_rows_break_no_page(operator, shop, traits):
    sql("UPDATE workflows_column SET traits = %s WHERE key IN ('doing', 'building')", traits)
    sql("UPDATE task_workflow_selection SET step_ids = '7'")
    for path in [url("index"), *readable(), *for_writers(), undo_page()]:
        assert operator.get(path, follow=True).status_code == 200, path


def test_a_project_with_no_config_breaks_no_page(operator, shop):
    shop.config.delete()
    for path in [url("index"), *readable(), *for_writers(), undo_page()]:
        assert operator.get(path, follow=True).status_code == 200, path


@pytest.mark.parametrize(
    "query", ["project=%00", "project=none", "state=x", "follows=%00", "column=x"]
)
def test_a_filter_that_makes_no_sense_is_no_error(operator, shop, query):
    assert (
        operator.get(f"{url('workflows_task_changelist')}?{query}", follow=True).status_code == 200
    )


def test_django_q_has_no_admin_even_for_a_superuser(admin_client):
    assert not [
        m for m in apps.get_app_config("django_q").get_models() if admin.site.is_registered(m)
    ]
    assert admin_client.get("/admin/django_q/schedule/add/").status_code == 404


def test_an_apps_own_index_is_not_the_overview(operator, shop):
    assert "Needs a person" not in words(operator.get(url("app_list", "workflows")))
