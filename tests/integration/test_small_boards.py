"""Small boards that break schedulers."""

import pytest

from scheduling.agents.tokens import issue_token
from scheduling.files.tasks import import_tasks
from scheduling.models import Event
from scheduling.tasks import flags
from scheduling.tasks.moves import move
from scheduling.tasks.saving import delete_tasks
from scheduling.tick import run_tick
from tests.factories import (
    CAPACITY,
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    describe,
    drain,
    edit,
    hold,
    keys,
    make_project,
    make_workflow,
    select,
    sql,
    tick,
    waiting,
    wip,
)
from workflows.exceptions import Conflict

pytestmark = pytest.mark.django_db


def clear(project, *tasks):
    flags.clear(project, tasks, actor="test")


def test_a_dependency_is_finished_by_a_terminal_column_not_by_its_name(project):
    make_workflow("ship", todo=QUEUE, doing=WIP, done=[], shipped=COMPLETE)
    add(project, "A", workflow="ship", column="shipped")
    add(project, "B", workflow="ship", column="done")
    add(project, "after-A", depends_on=["A"])
    add(project, "after-B", depends_on=["B"])
    assert tick(project) == [("after-A", "doing", "released")]
    assert waiting(project, "after-B") == {"dependency": ["B"]}


def test_a_new_task_stays_in_a_manual_inbox_whatever_its_route(client):
    project = make_project(workflow="starter-kanban")
    add(project, "operation")
    import_tasks(project, "tasks.csv", b"key,title\nfile,From a file", actor="test")
    client.post(
        "/api/v1/projects/shop/tasks",
        {"key": "api", "title": "From the API"},
        content_type="application/json",
        headers={"Authorization": f"Bearer {issue_token('bot', [project])[1]}"},
    )
    assert [tick(project) for _ in range(3)] == [[], [], []]
    assert columns(project) == dict.fromkeys(["operation", "file", "api"], "inbox")
    assert waiting(project, "api") == {"manual": []}


def test_selecting_the_default_workflow_shares_its_limit():
    make_workflow("one", todo=QUEUE, doing=wip(1), done=COMPLETE)
    project = make_project(workflow="one")
    add(project, "A", workflow="one")
    add(project, "B")
    assert tick(project) == [("A", "doing", "released")]
    with pytest.raises(Conflict, match=r"limit of 1 \(A\)"):
        move(project, ["B"], "doing", actor="test")
    assert columns(project) == {"A": "doing", "B": "todo"}


def test_a_task_passes_through_two_holds():
    make_workflow("two", first=QUEUE, second=CAPACITY, doing=WIP, done=COMPLETE)
    project = make_project(workflow="two")
    add(project, "A")
    assert tick(project) == [("A", "second", "released"), ("A", "doing", "released")]


def test_an_urgent_task_reserves_no_file_against_its_own_dependency(project):
    add(project, "B", priority="low", files=["a.py"])
    add(project, "A", priority="urgent", files=["a.py"], depends_on=["B"])
    assert tick(project) == [("B", "doing", "released")]


def test_a_subtree_in_work_blocks_its_files_and_no_look_alike(project):
    add(project, "docs", column="doing", files=["docs/**"])
    add(project, "inside", files=["docs/a.md"])
    add(project, "beside", files=["docs2/a.md"])
    assert tick(project) == [("beside", "doing", "released")]
    assert waiting(project, "inside")["files"] == ["docs"]


def test_a_thousand_blocked_urgent_tasks_do_not_hold_up_one_low_task(project):
    make_workflow("narrow", todo=QUEUE, doing=wip(1), done=COMPLETE)
    add(project, "busy", workflow="narrow", column="doing")
    add(project, *keys(1_000), workflow="narrow", priority="urgent")
    add(project, "low", priority="low")
    assert tick(project) == [("low", "doing", "released")]


def test_a_full_review_stops_new_work_until_one_review_ends():
    make_workflow("flow", todo=QUEUE, doing=WIP, review=[REVIEW, wip(1)], done=COMPLETE)
    project = make_project(workflow="flow", max_concurrent=1)
    add(project, "R", column="review")
    add(project, "W", column="doing")
    add(project, "N")
    clear(project, "W")
    assert tick(project) == []
    assert waiting(project, "W") == {"column-full": ["R"]}
    assert waiting(project, "N") == {"project-full": ["W"]}
    root = describe(project, "N")["root_blocker"]
    assert (root["task"], root["waiting"][0]["reason"]) == ("R", "approval")
    clear(project, "R")
    tick(project)
    assert columns(project) == {"R": "done", "W": "review", "N": "doing"}


def test_one_file_held_in_review_is_named_by_five_and_warned_of_once():
    make_workflow("flow", todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    project = make_project(workflow="flow")
    add(project, "R", column="review", files=["a.py"])
    add(project, *keys(5), files=["a.py"])
    warned = [[(w.kind, w.task) for w in run_tick(project.pk).warnings] for _ in range(3)]
    assert warned == [[("fan-out", "R")], [], []]
    assert [waiting(project, key) for key in keys(5)] == [{"files": ["R"]}] * 5
    assert Event.objects.filter(kind="warning").count() == 1


def test_a_dependency_deleted_during_a_pause_frees_its_dependent():
    project = make_project(paused=True)
    add(project, "A")
    dependent = add(project, "B", depends_on=["A"])
    delete_tasks(project, ["A"], actor="test")
    drain()
    assert columns(project) == {"B": "todo"}
    configure(project, paused=False, actor="test")
    drain()
    assert columns(project) == {"B": "doing"}
    assert dependent.events.filter(text="its dependency A was deleted").exists()


def test_loops_written_by_raw_sql_are_named_and_can_be_undone_link_by_link(project):
    s, a, b, c = (add(project, key).pk for key in "SABC")
    for link in [(s, s), (a, b), (b, c), (c, a), (a, c)]:
        sql("INSERT INTO workflows_dependency (task_id, depends_on_id) VALUES (%s, %s)", *link)
    loops = {w.text.partition(": ")[2] for w in run_tick(project.pk).warnings}
    assert loops == {"S -> S", "A -> C -> A"}
    edit(project, "A", depends_on=["B"])
    assert [w.mark for w in run_tick(project.pk).warnings] == ["A -> B -> C -> A"]
    edit(project, "S", depends_on=[])
    edit(project, "C", depends_on=[])
    assert {task for task, _, _ in tick(project)} == {"S", "C"}


@pytest.mark.parametrize(
    "traits", ['[{"trait": "wip", "config": {"limit": "many"}}]', '{"wip": 1}', "[7, null]", "null"]
)
def test_corrupt_rows_stop_only_their_own_tasks(traits):
    project = make_project(max_concurrent=5)
    broken = make_workflow("broken", todo=QUEUE, doing=WIP, done=COMPLETE)
    add(project, "on-broken", workflow="broken")
    damaged = add(project, "damaged")
    add(project, "fine", files=["a.py"])
    sql(
        "UPDATE workflows_column SET traits = %s WHERE id = %s",
        traits,
        broken.columns.get(key="doing").pk,
    )
    sql("UPDATE workflows_task SET files = %s WHERE id = %s", "a\x01.py", damaged.pk)
    assert tick(project) == [("fine", "doing", "released")]
    assert waiting(project, "on-broken") == waiting(project, "damaged") == {"broken-workflow": []}


def test_review_before_more_work_does_not_deadlock_on_one_slot():
    make_workflow(
        "deploy", todo=QUEUE, doing=WIP, review=[REVIEW, wip(1)], deploy=WIP, done=COMPLETE
    )
    project = make_project(workflow="deploy", max_concurrent=1)
    add(project, "A", "B", files=["a.py"])
    for _ in range(7):
        clear(project, "A", "B")
        tick(project)
    assert columns(project) == {"A": "done", "B": "done"}


def test_two_tasks_that_swap_full_workflows_carry_on(project):
    for key in ("left", "right"):
        make_workflow(key, todo=[INTAKE, hold("capacity")], doing=wip(1), done=COMPLETE)
        add(project, key, workflow=key, column="doing")
    select(project, ["left"], "right", actor="test")
    select(project, ["right"], "left", actor="test")
    assert tick(project) == []
    assert waiting(project, "left") == {"agent": [], "column-full": ["right"]}
    clear(project, "left")
    assert tick(project) == [("left", "done", "released"), ("right", "doing", "rehomed")]
