"""Parents and epics."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.files.tasks import export_tasks, import_tasks
from scheduling.readers.attention import tasks_needing_a_person
from scheduling.tasks import flags, moves
from scheduling.tasks.saving import delete_tasks
from scheduling.tick import window
from tests.factories import add, columns, describe, drain, edit, keys, make_project, tick, waiting
from workflows.exceptions import Invalid


@pytest.fixture
def epic(project):
    add(project, "E", epic=True, files=["src/**"])
    add(project, "A", "B", parent="E")
    return project


def work(api):
    order = []
    drain()
    while claim := api.claim():
        order.append(claim["task"]["key"])
        api.end(claim, cost=2)
        drain()
    return order


def needs():
    return dict(tasks_needing_a_person().values_list("key", "need"))


def test_an_epic_is_never_claimed_and_finishes_with_its_last_child(api, epic):
    add(epic, "AFTER", depends_on=["E"], files=["src/a.py"])
    drain()
    assert (waiting(epic, "E"), needs()) == ({"children": ["A", "B"]}, {})
    assert work(api) == ["A", "B", "AFTER"]
    assert set(columns(epic).values()) == {"done"}
    counts = api("GET", "/tasks/E").json()["children"]
    assert counts == {"count": 2, "finished": 2, "cancelled": 0, "cost": 4}
    assert [task["key"] for task in api("GET", "/tasks?parent=E").json()["items"]] == ["A", "B"]


def test_an_epics_cost_has_that_of_its_grandchildren(api, epic):
    edit(epic, "A", epic=True)
    add(epic, "A1", parent="A")
    assert work(api) == ["B", "A1"]
    assert (columns(epic)["E"], describe(epic, "E")["children"]["cost"]) == ("done", 4)


@pytest.mark.parametrize("workflow", ["", "starter-agent"])
@pytest.mark.parametrize("hold", [{"paused": True}, {"depends_on": ["FIRST"]}])
def test_an_ancestor_holds_work_and_planning(api, workflow, hold):
    project = api.project
    add(project, "FIRST", paused=True)
    add(project, "TOP", epic=True, workflow=workflow, **hold)
    add(project, "E", epic=True, parent="TOP", workflow=workflow)
    add(project, "A", parent="E", workflow=workflow)
    assert work(api) == []
    assert waiting(project, "A")["parent"] == ["TOP"]
    assert describe(project, "A")["root_blocker"]["task"] == (
        "TOP" if "paused" in hold else "FIRST"
    )
    flags.resume(project, ["TOP"], actor="lead")
    moves.move(project, ["FIRST"], "done", actor="lead")
    drain()
    assert api.claim()["task"]["key"] == "A"


def test_an_epic_with_no_child_or_a_cancelled_one_waits_for_a_person(api, epic):
    add(epic, "EMPTY", epic=True)
    moves.cancel(epic, ["B"], actor="lead")
    assert work(api) == ["A"]
    assert needs() == {"E": "children", "EMPTY": "children"}
    assert "B ended as cancelled" in describe(epic, "E")["waiting"][0]["text"]
    delete_tasks(epic, ["B"], actor="lead")
    drain()
    assert columns(epic)["E"] == "done"


def test_a_cancelled_parent_holds_its_children_unless_they_are_cancelled_too(api, epic):
    assert api("POST", "/tasks/E/cancel").status_code == 200
    assert (work(api), needs()) == ([], {"A": "parent", "B": "parent"})
    assert api("PATCH", "/tasks/A", {"parent": None}).json()["parent"] is None
    assert work(api) == ["A"]
    moves.move(epic, ["E"], "todo", actor="lead")
    counts = api("POST", "/tasks/E/cancel", {"children": True}).json()["children"]
    assert (counts["cancelled"], needs()) == (1, {})


@pytest.mark.parametrize(
    ("key", "change", "loop"),
    [
        ("E", {"parent": "A"}, "A -> E -> A"),
        ("E", {"parent": "E"}, "E -> E"),
        ("A", {"depends_on": ["E"]}, "A -> E -> A"),
        ("E", {"depends_on": ["LATER"]}, "LATER -> A -> LATER"),
    ],
)
def test_a_loop_through_a_parent_is_refused(epic, key, change, loop):
    add(epic, "LATER", depends_on=["A"])
    with pytest.raises(Invalid, match=f"cycle: .*{loop[:6]}"):
        edit(epic, key, **change)


def test_a_task_has_at_most_five_ancestors(project):
    add(project, "0")
    for n in range(1, 6):
        add(project, str(n), parent=str(n - 1))
    add(project, "TOP")
    with pytest.raises(Invalid, match="5 would have more than the limit of 5 ancestors"):
        edit(project, "0", parent="TOP")


def test_a_window_finds_the_ancestors_and_epics_behind_the_head_of_the_queue(project, monkeypatch):
    monkeypatch.setattr(window, "HEAD", 1)
    add(project, *keys(5), paused=True)
    add(project, "E", epic=True, paused=True, priority="low")
    add(project, "A", parent="E", priority="urgent")
    drain()
    assert columns(project)["A"] == "todo"
    flags.resume(project, ["E"], actor="lead")
    drain()
    assert columns(project)["A"] == "doing"
    moves.move(project, ["A"], "done", actor="lead")
    drain()
    assert columns(project)["E"] == "done"


def test_a_ticks_queries_do_not_grow_with_the_epics(project):
    counts = []
    for epics in (keys(2, "E"), keys(30, "F")):
        add(project, *epics, epic=True, paused=True)
        for key in epics:
            add(project, f"{key}-child", parent=key)
        tick(project)
        with CaptureQueriesContext(connection) as queries:
            tick(project)
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("file_format", ["csv", "json", "xlsx"])
def test_a_task_file_carries_parents_epics_and_trackers(epic, file_format):
    epic.tasks.filter(key="A").update(tracker="jira", tracker_id="WEB-1")
    copy, fields = make_project("copy"), ("key", "parent__key", "epic", "tracker", "tracker_id")
    data = export_tasks(epic.tasks.all(), file_format)
    import_tasks(copy, f"a.{file_format}", data, actor="lead")
    assert set(copy.tasks.values_list(*fields)) == set(epic.tasks.values_list(*fields))


def test_work_that_gains_a_dependency_returns_to_its_queue_once_no_agent_holds_it(api):
    project = api.project
    add(project, "A", "B")
    add(project, "FIRST", paused=True)
    drain()
    claim = api.claim()
    edit(project, "A", depends_on=["FIRST"])
    edit(project, "B", depends_on=["FIRST"])
    drain()
    assert columns(project) == {"A": "doing", "B": "todo", "FIRST": "todo"}
    api.end(claim)
    assert waiting(project, "A") == {"dependency": ["FIRST"]}
    flags.resume(project, ["FIRST"], actor="lead")
    assert work(api) == ["FIRST", "A", "B"]


def test_a_parent_may_be_named_with_its_project(epic):
    assert add(epic, "C", parent=f"{epic.key}/E").parent.key == "E"


@pytest.mark.parametrize("most", [1, 500])
def test_few_or_many_tasks_behind_a_cancelled_one_need_a_person(project, monkeypatch, most):
    monkeypatch.setattr("scheduling.readers.attention.MAX_LISTED_IDS", most)
    add(project, "GONE", "FREE")
    add(project, "A", "B", depends_on=["GONE"])
    add(project, "C", "D", parent="GONE")
    moves.cancel(project, ["GONE"], actor="lead")
    assert needs() == {"A": "dependency", "B": "dependency", "C": "parent", "D": "parent"}
