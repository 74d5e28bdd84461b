"""No route lets a task past its files or dependencies, and a waiting task names what would help."""

import pytest

from scheduling.tasks import flags
from scheduling.tasks.moves import move
from tests.factories import (
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    describe,
    make_project,
    make_workflow,
    sql,
    tick,
    waiting,
)
from workflows.exceptions import Conflict
from workflows.models import Dependency, Workflow

pytestmark = pytest.mark.django_db

BARRED = pytest.mark.parametrize(
    ("fields", "reason"), [({"files": ["x.py"]}, "files"), ({"depends_on": ["A"]}, "dependency")]
)


@pytest.fixture
def reviewed(project):
    """A holds x.py. The workflow "check" has a review, which takes no slot, and no other work."""
    make_workflow("check", inbox=INTAKE, review=REVIEW, done=COMPLETE)
    make_workflow("direct", review=REVIEW, done=COMPLETE)
    add(project, "A", column="doing", files=["x.py"])
    return project


@BARRED
def test_a_review_without_a_slot_is_barred_to_a_move_by_hand(reviewed, fields, reason):
    add(reviewed, "B", workflow="check", **fields)
    with pytest.raises(Conflict, match=r"B cannot enter .* A\b"):
        move(reviewed, ["B"], "review", actor="test")


@BARRED
def test_a_review_without_a_slot_is_barred_to_a_new_task(reviewed, api, fields, reason):
    answer = api("POST", "/tasks", {"key": "B", "title": "B", "workflow": "direct", **fields})
    assert (answer.status_code, columns(reviewed)) == (409, {"A": "doing"})


@BARRED
def test_a_review_without_a_slot_is_barred_to_the_tick(reviewed, fields, reason):
    add(reviewed, "B", workflow="check", **fields)
    flags.clear(reviewed, ["B"], actor="test")
    assert tick(reviewed) == []
    assert waiting(reviewed, "B") == {reason: ["A"]}


def test_the_root_blocker_has_the_file_and_not_just_the_slot():
    make_workflow("checked", todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    project = make_project(workflow="checked", max_concurrent=1)
    add(project, "slot", column="doing")
    add(project, "file", column="review", files=["x.py"])
    add(project, "B", files=["x.py"])
    assert waiting(project, "B") == {"project-full": ["slot"], "files": ["file"]}
    assert describe(project, "B")["root_blocker"]["task"] == "file"


def test_the_api_names_a_blockers_column_and_since_when_a_task_waits(api):
    add(api.project, "A", column="doing")
    add(api.project, "B", depends_on=["A"])
    api.project.tasks.filter(key="B").update(entered_at="2026-01-02T03:04:05Z")
    answer = api("GET", "/tasks/B").json()
    assert [(each["task"], each["column"]) for each in answer["blockers"]] == [("A", "doing")]
    assert answer["root_blocker"]["column"] == "doing"
    assert answer["waiting_since"] == "2026-01-02T03:04:05Z"


def test_a_dependency_in_another_project_is_waited_for(project):
    other = make_project("other", workflow="starter-release")
    blocker, task = add(other, "X"), add(project, "A")
    Dependency.objects.bulk_create([Dependency(task=task, depends_on=blocker)])
    assert tick(project) == []
    assert waiting(project, "A") == {"dependency": ["other/X"]}
    move(other, ["X"], "shipped", actor="test")
    assert tick(project) == [("A", "doing", "released")]


@pytest.mark.parametrize("finished_by", ["an import", "the tick"])
def test_a_task_reopened_by_sql_as_unfinished_keeps_its_selection(project, finished_by):
    if finished_by == "an import":
        add(project, "A", workflow="starter-kanban", column="done")
    else:
        add(project, "A", workflow="starter-kanban", column="check")
        flags.clear(project, ["A"], actor="test")
        assert tick(project) == [("A", "done", "released")]
    inbox = Workflow.objects.get(key="starter-kanban").columns.get(key="inbox")
    sql("UPDATE workflows_task SET column_id = %s, finished = %s", inbox.pk, False)
    assert tick(project) == []
    assert describe(project, "A")["workflow"] == "starter-kanban"


@pytest.mark.parametrize(
    "need", [{"paused": True}, {"awaiting_approval": True}, {"planning": True}]
)
def test_the_chain_of_blockers_ends_at_the_first_task_that_needs_a_person(need):
    project = make_project(max_concurrent=1)
    add(project, "running", column="doing")
    add(project, "stopped", **need)
    add(project, "next", depends_on=["stopped"])
    add(project, "last", depends_on=["next"], paused=True)
    assert waiting(project, "stopped")["project-full"] == ["running"]
    roots = [describe(project, key)["root_blocker"]["task"] for key in ("next", "last")]
    assert roots == ["stopped", "stopped"]
    assert describe(project, "stopped")["root_blocker"] is None  # a free slot would not start it


@pytest.mark.parametrize("flag", [flags.pause, flags.clear])
def test_a_finished_task_takes_no_flag(project, flag):
    add(project, "open")
    finished = add(project, "finished", column="done")
    assert flag(project, ["open", "finished"], actor="test") == 1
    assert project.tasks.get(key="finished").version == finished.version
