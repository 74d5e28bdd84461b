"""A later import adds and updates, and rewinds nothing."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from scheduling.files.tasks import FORMATS
from tests.factories import add, columns, describe, edit, make_project, save_rules, tick
from tests.integration.admin.browsing import words
from tests.integration.trackers.helpers import bring, column, run
from workflows.rules import RuleSpec

HEADER = "Issue key,Summary,Status,Issue Type,Outward issue link (Blocks)\n"


def test_next_weeks_export_adds_and_updates_but_does_not_rewind(project, tmp_path):
    save_rules(project, [RuleSpec("bugs", "starter-kanban", labels=("bug",))], actor="test")
    bring(tmp_path, "1.csv", HEADER + "A,a,To Do,Task,\nB,b,In Progress,Task,\nC,c,To Do,Bug,")
    assert columns(project) == {"A": "todo", "B": "todo", "C": "inbox"}
    edit(project, "A", column="done", labels=["task", "ours"])
    edit(project, "B", paused=False)
    said = bring(
        tmp_path,
        "2.csv",
        HEADER + "A,New,To Do,Task,\nB,b,In Progress,Task,\nC,c,Done,Bug,\nD,d,To Do,Task,",
    )
    assert column(project, "state") == {"A": "finished", "B": "new", "C": "finished", "D": "new"}
    assert column(project, "labels")["A"] == ["task", "ours"]
    assert 'A title: "a" -> "New"' in said


def test_the_file_decides_only_the_links_with_both_ends_in_it(project, tmp_path):
    bring(
        tmp_path,
        "1.csv",
        HEADER + "A,a,Open,Task,C\nB,b,Open,Task,C\nC,c,Open,Task,\nD,d,Open,Task,",
    )
    bring(tmp_path, "2.csv", HEADER + "B,b,Open,Task,D\nC,c,Open,Task,")
    assert column(project, "depends_on") == {"A": [], "B": [], "C": ["A"], "D": ["B"]}


def test_links_and_labels_change_only_where_the_tracker_has_changed_them(project, tmp_path):
    def export(labels, blockers):
        rows = f'A,a,,,\nB,b,,,\nC,c,,,\nD,d,,,\nE,e,,"{labels}","{blockers}"'
        bring(tmp_path, "linear.csv", "ID,Title,Status,Labels,Blocked by\n" + rows)
        return column(project, "labels")["E"], column(project, "depends_on")["E"]

    export("a, b", "A, B")
    edit(project, "E", labels=["A", "c"], depends_on=["A", "C"])
    assert export("a, b", "A, B") == (["A", "c"], ["A", "C"])
    assert export("b, d", "B, D") == (["c", "d"], ["C", "D"])


def test_a_file_scope_keeps_the_files_that_were_added_here(project, tmp_path):
    def export(path):
        prompt = f"## File Scope\n- `{path}`"
        bring(tmp_path, "f.json", [{"id": "A", "title": "a", "column": "todo", "prompt": prompt}])

    export("./old.py")
    edit(project, "A", files=["old.py", "ours.py"])
    export("new.py")
    assert column(project, "files") == {"A": ["ours.py", "new.py"]}


def test_an_old_export_leaves_and_lists_what_has_moved(project, tmp_path):
    add(project, "A")
    run("export_tasks", "shop", tmp_path / "old.csv")
    edit(project, "A", column="done")
    said = bring(tmp_path, "old.csv", (tmp_path / "old.csv").read_text().replace("Task A", "Fixed"))
    assert (columns(project), describe(project, "A")["title"]) == ({"A": "done"}, "Fixed")
    assert "since the export: A (column)" in said


def test_it_names_who_is_reopened_or_loses_an_agent(project, api, tmp_path):
    add(project, "A", column="done")
    add(project, "B", column="doing")
    api.claim()
    said = bring(tmp_path, "t.csv", "key,column,version\nA,todo,\nB,todo,1", "--dry-run")
    assert "Reopened: A\nLosing their agent: B" in said


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_carries_labels_and_steps_and_tasks_in_mid_switch(project, tmp_path, file_format):
    save_rules(project, [RuleSpec("bugs", "starter-kanban", labels=("bug",))], actor="test")
    add(project, "ruled", labels=["Bug", "a, b", "c;d"])
    add(project, "docs", workflow="starter-agent", steps=["docs"])
    add(project, "bare", workflow="starter-agent", steps=[])
    add(project, "switching", workflow="starter-agent", column="building")
    edit(project, "switching", workflow="starter-simple")
    file = tmp_path / f"tasks.{file_format}"
    run("export_tasks", "shop", file)
    assert "4 unchanged" in run("import_tasks", "shop", file)
    assert describe(project, "ruled")["source"] == "rule"
    copy = make_project("copy")
    run("import_tasks", "copy", file)
    assert columns(copy) == columns(project)
    assert column(copy, "labels")["ruled"] == ["Bug", "a, b", "c;d"]
    steps = dict(copy.tasks.values_list("key", "selection__step_ids"))
    assert steps == {"ruled": None, "docs": ["docs"], "bare": [], "switching": None}
    tick(copy)
    assert columns(copy)["switching"] == "doing"


def upload(client, project, content, **more):
    file = SimpleUploadedFile("jira.csv", content.encode())
    url = reverse("admin:workflows_project_import", args=[project.pk])
    return client.post(url, {"file": file, **more}, follow=True)


def confirmation(page):
    return re.search(r'name="confirm" value="([^"]+)"', page.text)[1]


def test_the_admin_asks_what_a_status_means_and_imports_only_what_it_showed(
    admin_client, project, tmp_path
):
    bring(tmp_path, "jira.csv", HEADER + "A,Task A,To Do,Task,")
    content, choice = HEADER + "A,New,Waiting for QA,Task,", {"status:waiting for qa": "started"}
    page = upload(admin_client, project, content)
    assert 'name="status:waiting for qa"' in page.text
    assert 'name="confirm"' not in page.text
    assert "--" not in words(page)
    page = upload(admin_client, project, content, **choice)
    assert "A title Task A New" in words(page)

    edit(project, "A", title="A colleague's")
    page = upload(admin_client, project, content, confirm=confirmation(page), **choice)
    assert "A title A colleague's New" in words(page)
    other = {"status:waiting for qa": "finished"}
    refused = upload(admin_client, project, content, confirm=confirmation(page), **other)
    assert "Nothing was imported" in words(refused)
    assert column(project, "title") == {"A": "A colleague's"}

    upload(admin_client, project, content, confirm=confirmation(page), **choice)
    assert (column(project, "title"), column(project, "state")) == ({"A": "New"}, {"A": "paused"})


def test_the_admin_shows_where_each_status_goes_and_remembers(admin_client, project, tmp_path):
    content = HEADER + "A,a,Done,Task,\nB,b,QA,Bug,\nC,c,Done,Bug,\nD,d,Open,Task,"
    bring(tmp_path, "jira.csv", HEADER + "Z,z,QA,Task,", "--status", "QA=started")
    typed = {"labels": "Bug", "priority_labels": "bug=high"}
    page = upload(admin_client, project, content, **typed)
    assert "Status “Done” → 2 finished" in words(page)
    assert "<option selected>started" in page.text
    shown = {"status:qa": "started", "status:done": ""}
    upload(admin_client, project, content, confirm=confirmation(page), **typed, **shown)
    assert column(project, "priority") == {"Z": "normal", "B": "high", "C": "high"}
