"""Rules and selections against the real site: in Chromium, and beside a held lock."""

import psycopg
import pytest
from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import message, open_task
from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401
from tests.installation import eventually

TASKS = """
from tests.factories import *
shop = make_project(paused=True)
add(shop, "SCHEMA-1", files=["shop/migrations/0002.py"], labels=["bug"])
add(shop, "BUG-1", labels=["Bug"])
add(shop, "MINE-1", labels=["bug"], workflow="starter-release")
"""


def add_rule(page, name, workflow, field, value):
    press(page, "Add a rule")
    rule = page.locator("#own-rules .rule").last
    rule.get_by_label("Name").fill(name)
    rule.get_by_label("Follow the workflow").select_option(workflow)
    rule.get_by_label(field).fill(value)
    return rule


def test_rules_are_written_reordered_previewed_and_undone(site, page, log_in):  # noqa: F811
    site.python(TASKS)
    log_in("Operator")
    api = site.api("shop")
    page.goto(f"{site.url}/admin/workflows/rule/?project=shop")
    old_tab = page.context.new_page()
    old_tab.goto(page.url)

    add_rule(page, "bugs", "starter-kanban", "any of these labels", "bug")
    follow(page, "Config")
    page.go_back()
    expect(page.get_by_label("Name")).to_have_value("bugs")
    schema = add_rule(page, "schema", "starter-agent", "globs", "**/migrations/**")
    schema.get_by_role("checkbox", name="Security").check()
    schema.get_by_label("Move up").click()
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("2 tasks would get another workflow")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(message(page)).to_contain_text('added the rule "schema"; added the rule "bugs"')
    expect(page.locator(".rule-count")).to_have_text(["1 open task", "1 open task"])
    expect(page.locator(".rule-sentence").first).to_contain_text("security")
    assert api.get("/tasks/SCHEMA-1").json()["rule"] == "schema"

    add_rule(old_tab, "trial", "starter-release", "Share", "20")
    press(old_tab, "Preview")
    expect(old_tab.get_by_role("alert")).to_contain_text('added the rule "schema"')
    expect(old_tab.locator("del")).to_have_count(2)
    old_tab.close()

    open_task(site, page, "MINE-1")
    press(page, "Hand back to the rules")
    expect(page.locator("#why-workflow")).to_contain_text(
        '"bugs" chose it: the task has the label bug'
    )

    page.goto(f"{site.url}/admin/workflows/change/?subject__exact=rules")
    follow(page, "Undo")
    press(page, "Undo")
    expect(message(page)).to_contain_text("Restored the rules of shop")
    assert {task["source"] for task in api.get("/tasks").json()["items"]} == {"project-default"}


@pytest.mark.postgres
def test_a_queryset_of_selections_waits_for_the_project_before_it_locks_a_row(site):
    site.python(TASKS)
    waiting = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    for edit in ("update(step_ids=[])", "delete()"):
        script = f"from workflows.models import *; TaskWorkflowSelection.objects.all().{edit}"
        with psycopg.connect(site.env["DATABASE_URL"]) as operation:
            operation.execute("SELECT 1 FROM workflows_project FOR NO KEY UPDATE")
            writer = site.start("shell", "--no-imports", "-c", script)
            eventually(lambda: operation.execute(waiting).fetchone())
            rows = operation.execute("SELECT 1 FROM task_workflow_selection FOR UPDATE NOWAIT")
            assert rows.fetchall() == [(1,)]
        assert writer.wait(60) == 0
