import json
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command

from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    make_project,
    make_spec,
    save_workflow,
)
from tests.integration.test_commands import run
from workflows.models import Workflow

pytestmark = pytest.mark.django_db

SHORT = make_spec("flow", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE)
LONG = make_spec("flow", ["doing"], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)


@pytest.fixture
def shop():
    """Revision 2 of its workflow added a review, in which R stands."""
    save_workflow(LONG, actor="bo", replacing=save_workflow(SHORT, actor="al"))
    project = make_project(workflow="flow")
    add(project, "R", column="review")
    return project


def stored():
    return Workflow.objects.get(key="flow").spec()


def exported(tmp_path, key="flow"):
    file = tmp_path / f"{key}.json"
    file.write_text(run("export_workflow", key))
    return file


def test_revisions_are_listed_oldest_first(shop):
    listed = json.loads(run("revisions", "Flow", "--json"))
    assert all(revision.pop("at") for revision in listed)
    assert listed == [
        {"number": 1, "actor": "al", "summary": "created"},
        {"number": 2, "actor": "bo", "summary": 'added column "review"'},
    ]
    assert 'added column "review"' in run("revisions", "flow")


def test_a_dry_run_of_a_restore_shows_the_difference_and_the_tasks(shop):
    printed = run("restore", "flow", 1, "--move", "review=doing", "--dry-run")
    assert "Removed column “review”" in printed
    assert "1 task would be done again." in printed
    assert (stored().revision, columns(shop)) == (2, {"R": "review"})


def test_a_restore_is_a_new_revision(shop):
    answer = json.loads(run("restore", "flow", 1, "--move", "review=doing", "--json"))
    assert (answer["applied"], answer["tasks"][0]["to"]) == (True, "flow.doing")
    assert (stored(), stored().revision, columns(shop)) == (SHORT, 3, {"R": "doing"})


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["restore", "flow", 1], "with --move review=NEW"),
        (["restore", "flow", 1, "--move", "review"], "takes OLD=NEW"),
        (["restore", "flow", 1, "--move", "review=qa"], 'no column "qa"'),
        (["restore", "flow", 10**30], "it has: 1 to 2"),
        (["restore", "flaw", 1], 'no workflow "flaw"'),
        (["revisions", "flaw"], 'no workflow "flaw"'),
        (["delete_workflow", "flow"], "in use"),
        (["delete_workflow", "flow", "--successor", "flow"], "in use"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(shop, args, cause):
    with pytest.raises(CommandError, match=cause):
        run(*args)
    assert stored().revision == 2


def test_a_deletion_is_previewed_and_its_workflow_can_be_restored(shop):
    deletion = ["delete_workflow", "flow", "--successor", "Simple"]
    assert "would be done again" in run(*deletion, "--dry-run")
    assert columns(shop) == {"R": "review"}
    run(*deletion)
    assert not Workflow.objects.filter(key="flow").exists()
    assert "as revision 3" in run("restore", "flow", 2)
    assert stored() == LONG


def test_an_export_replaces_the_workflow_with_its_key_whatever_the_name(shop, tmp_path):
    file = exported(tmp_path)
    save_workflow(
        replace(LONG, name="Renamed"), actor="x", replacing=Workflow.objects.get(key="flow")
    )
    count = Workflow.objects.count()
    assert "Name: Renamed -> Flow" in run("import_workflow", file, "--replace", "--dry-run")
    assert stored().name == "Renamed"
    run("import_workflow", file, "--replace")
    assert (stored(), Workflow.objects.count()) == (LONG, count)


def test_a_starters_export_replaces_it_with_its_actions_and_makes_no_twin(tmp_path):
    before, count = Workflow.objects.get(key="starter-merge").spec(), Workflow.objects.count()
    run("import_workflow", exported(tmp_path, "starter-merge"), "--replace")
    after = Workflow.objects.get(key="starter-merge").spec()
    assert (after, after.steps[-1].action, Workflow.objects.count()) == (before, "merge", count)


def test_replacing_says_what_it_cannot_find(shop, tmp_path):
    with pytest.raises(CommandError, match=r'no workflow with the key "flaw".*same name: flow'):
        run("import_workflow", exported(tmp_path), "--replace", "--key", "flaw")


def test_replacing_makes_a_workflow_that_would_be_nobodys_twin_and_says_so(shop, tmp_path, capsys):
    file = exported(tmp_path)
    file.write_text(file.read_text().replace('"Flow"', '"Another"'))
    call_command("import_workflow", file, "--replace", "--key", "new")
    assert 'no workflow with the key "new" to replace' in capsys.readouterr().err
    assert Workflow.objects.get(key="new").name == "Another"


def test_a_dry_run_of_a_new_workflow_stores_nothing(shop, tmp_path):
    assert "Added column" in run("import_workflow", exported(tmp_path), "--key", "b", "--dry-run")
    assert not Workflow.objects.filter(key="b").exists()


def test_two_files_for_one_workflow_are_refused(shop, tmp_path):
    file = exported(tmp_path)
    with pytest.raises(CommandError, match='earlier file also has the key "flow"'):
        run("import_workflow", file, file, "--replace", "--dry-run")
