import io
import json

import pytest
from django.core.management import CommandError, call_command

from tests.factories import add, columns, describe
from tests.integration.test_workflow_files import document
from workflows.models import Project, Workflow

pytestmark = pytest.mark.django_db


def run(*args):
    call_command(*map(str, args), stdout=(out := io.StringIO()))
    return out.getvalue()


def test_workflows_lists_the_starters_with_their_parked_columns():
    listed = {workflow["key"]: workflow for workflow in json.loads(run("workflows", "--json"))}
    assert listed["starter-simple"]["parked"] == {
        "intake": "todo", "hold": "todo", "wip": "doing", "review": None,
        "complete": "done", "archived": None, "terminal": ["done"], "wake": ["todo"],
    }  # fmt: skip
    assert "Staged release" in run("workflows")


def test_tick_reports_its_moves_and_a_dry_run_makes_none(project):
    add(project, "A")
    moves = [{"task": "A", "from": "todo", "to": "doing", "why": "released"}]
    assert json.loads(run("tick", "shop", "--dry-run", "--json"))[0]["moves"] == moves
    [report] = json.loads(run("tick", "--json"))
    assert (report["project"], report["moves"], report["selection_reads"]) == ("shop", moves, 1)
    assert set(report) == {"project", "moves", "warnings", "selection_reads", "queries", "seconds"}


def test_tasks_shows_why_and_keeps_titles_as_text(project):
    add(project, "A", title="[bold]x\x1b[2J", paused=True)
    add(project, "B", depends_on=["A"])
    assert "[bold]x\ufffd[2J" in run("tasks", "shop")
    waits = json.loads(run("tasks", "shop", "--json"))[1]["waiting"]
    assert waits == [{"reason": "dependency", "on": ["A"], "text": "Depends on A"}]


def test_a_preview_tells_of_a_review_that_a_task_gains(project):
    add(project, "A", paused=True)
    assert "would gain a review" in run("select", "shop", "starter-agent", "A", "--dry-run")
    run("select", "shop", "starter-agent", "A")
    assert "gain a review" not in run("select", "shop", "starter-simple", "A", "--dry-run")


def test_select_sets_previews_and_removes(project):
    add(project, "A")
    said = run("select", "shop", "Kanban", "A", "--dry-run")
    assert "1 task would move to another column.\n" in said
    assert "shop/A: Task A\n  workflow before: Simple (starter-simple)" in said
    assert '\n  would move from the column "To do" of starter-simple to ' in said
    assert describe(project, "A")["source"] == "project-default"
    assert run("select", "shop", "Kanban", "A") == "Task A now follows Kanban (starter-kanban).\n"
    assert describe(project, "A")["workflow"] == "starter-kanban"
    run("select", "shop", "-", "A")
    assert describe(project, "A")["source"] == "project-default"


def test_tick_says_in_plain_words_why_a_task_moves(project):
    add(project, "A")
    run("select", "shop", "Kanban", "A")
    assert "its workflow changed" in run("tick", "shop", "--dry-run")


def test_project_changes_only_what_is_given():
    run("project", "shop", "--max-concurrent", 5, "--pause")
    said = run("project", "shop", "--default-workflow", "Kanban")
    assert (
        said == "shop: default workflow Kanban (starter-kanban); at most 5 tasks in work; paused\n"
    )


def test_a_refused_project_is_not_created():
    with pytest.raises(CommandError, match='no workflow "nope"'):
        run("project", "shop", "--default-workflow", "nope")
    assert not Project.objects.exists()


def test_import_workflow_says_who_moves_tasks_and_warns_of_placeholders(tmp_path):
    file = tmp_path / "blog.json"
    file.write_text(json.dumps(document(promptOverrides={"draft": "Write {{topic}}."})))
    said = run("import_workflow", file, "--key", "blog")
    assert "an agent" in said
    assert "{{topic}}" in said
    assert json.loads(run("export_workflow", "blog")) == json.loads(file.read_text())


def test_one_bad_file_imports_none(tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(document()))
    with pytest.raises(CommandError, match=r"absent\.json: No such file"):
        run("import_workflow", tmp_path / "good.json", tmp_path / "absent.json")
    assert not Workflow.objects.filter(key="blog-posts").exists()


def test_tasks_are_exported_and_imported(project, tmp_path):
    add(project, "A")
    run("export_tasks", "shop", tmp_path / "tasks.xlsx")
    run("project", "copy")
    assert run("import_tasks", "copy", tmp_path / "tasks.xlsx").startswith("1 created")
    assert columns(Project.objects.get(key="copy")) == {"A": "todo"}


def test_no_migration_is_missing():
    assert run("makemigrations", "--check", "--dry-run") == "No changes detected\n"
