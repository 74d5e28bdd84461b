"""A cancelled task has ended, but is no finish: not to a dependent, nor to Flow."""

import json

import pytest

from scheduling.admin.common.pages import url
from scheduling.files.tasks import export_tasks, import_tasks
from scheduling.flow.reading import Period
from scheduling.models import Enrolment
from scheduling.tasks import moves
from tests.factories import (
    add,
    columns,
    describe,
    drain,
    edit,
    make_project,
    save_rules,
    sql,
    tick,
    waiting,
)
from workflows.rules import RuleSpec


def test_cancel_records_who_and_why_and_stops_the_agent(api):
    add(api.project, "A", column="doing")
    claim = api.claim()
    task = api("POST", "/tasks/A/cancel", {"note": "Not needed."}).json()
    assert task["cancelled"] | {"at": 0} == {"by": "bot", "at": 0, "note": "Not needed."}
    assert (task["finished"], task["approved"], api.end(claim).status_code) == (True, None, 409)
    assert api("POST", "/tasks/A/cancel").json()["cancelled"] == task["cancelled"]


def test_a_task_that_is_done_cannot_be_cancelled(api):
    add(api.project, "A", column="done")
    assert api("POST", "/tasks/A/cancel").status_code == 409


@pytest.mark.parametrize("way_out", ["reopen", "unlink"])
def test_a_dependent_waits_for_a_person(api, way_out):
    add(api.project, "A")
    add(api.project, "B", workflow="starter-agent", depends_on=["A"])
    moves.cancel(api.project, ["A"], actor="lead")
    drain()
    [held] = api("GET", "/tasks?needs_person=true").json()["items"]
    assert (held["key"], held["root_blocker"], api.claim()) == ("B", None, None)
    assert any("A, which was cancelled" in wait["text"] for wait in held["waiting"])
    if way_out == "reopen":
        moves.move(api.project, ["A"], "doing", actor="lead")
        api.end(api.claim())
        assert describe(api.project, "A")["cancelled"] is None
    else:
        edit(api.project, "B", depends_on=[])
    drain()
    assert api.claim()["task"]["key"] == "B"


def test_a_task_that_sql_reopens_can_really_finish(api):
    doing = add(api.project, "A", column="doing").column_id
    add(api.project, "B", depends_on=["A"])
    moves.cancel(api.project, ["A"], actor="lead")
    sql("UPDATE workflows_task SET column_id = %s WHERE key = 'A'", doing)
    api.end(api.claim())
    tick(api.project)
    assert columns(api.project) == {"A": "done", "B": "doing"}


def test_flow_counts_its_cost_but_no_finish(api):
    add(api.project, "A", column="doing")
    api.end(api.claim(), "fail", cost=2.5)
    moves.cancel(api.project, ["A"], actor="lead")
    period = Period.last(1, api.project)
    assert (period.finished(), period.cancelled()) == ([], (1, 2.5))


def test_in_a_trial_it_is_trouble(project):
    save_rules(project, [RuleSpec("try", "starter-release", share=50)])
    add(project, "A")
    tick(project)
    moves.cancel(project, ["A"], actor="lead")
    assert Enrolment.objects.get().outcome == Enrolment.Outcome.UNFINISHED


def test_the_admin_asks_first_and_then_shows_it_everywhere(project, admin_client):
    task = add(project, "A", "B")
    ids = list(project.tasks.values_list("pk", flat=True))
    listed = url("workflows_task_changelist")
    asked = admin_client.post(listed, {"action": "cancel", "_selected_action": ids})
    assert not project.tasks.filter(finished=True)
    form = {"do": "cancel", "ids": asked.context["ids"], "reason": "Out of scope"}
    admin_client.post(url("workflows_task_bulk_act"), form)
    assert list(project.tasks.values_list("cancel_note", flat=True)) == ["Out of scope"] * 2
    assert "Done, cancelled" in admin_client.get(listed + "?state=cancelled").text
    assert "card cancelled" in admin_client.get(url("workflows_project_board", project.pk)).text
    assert "Cancelled by admin" in admin_client.get(url("workflows_task_change", task.pk)).text


@pytest.mark.parametrize("kind", ["csv", "json", "xlsx"])
def test_a_task_file_carries_it(project, kind):
    add(project, "A")
    add(project, "B", column="done")
    moves.cancel(project, ["A"], actor="lead")
    data, other = export_tasks(project.tasks.all(), kind), make_project("other")
    import_tasks(other, f"a.{kind}", data, actor="test")
    assert [bool(describe(other, key)["cancelled"]) for key in "AB"] == [True, False]
    assert import_tasks(project, f"a.{kind}", data, actor="test").unchanged == ["A", "B"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"number": 1, "title": "T", "state": "CLOSED", "stateReason": "DUPLICATE"}]'),
        ("a.csv", "Issue key,Summary,Status,Resolution\nX-1,T,Done,Won't Do"),
        ("a.csv", "Issue key,Summary,Status,Status Category\nX-1,T,Cancelled,Done"),
        ("a.csv", "ID,Title,Status,Canceled\nX-1,T,Dropped,2026-01-02"),
    ],
)
def test_a_trackers_no_is_cancel(project, name, text):
    import_tasks(project, name, text.encode(), actor="test")
    assert project.tasks.get().cancelled_by == "test"


def test_an_issue_closed_as_not_planned_approves_nothing(api):
    def sync(**first):
        issues = [{"number": 1, "state": "OPEN"} | first, {"number": 2, "blockedBy": [1]}]
        data = json.dumps([{"title": "T", "state": "OPEN"} | issue for issue in issues])
        import_tasks(api.project, "issues.json", data.encode(), actor="test")

    sync()
    edit(api.project, "1", workflow="starter-merge", column="building")
    api.end(api.claim(), commit="c1")
    sync(state="CLOSED", stateReason="NOT_PLANNED")
    drain()
    first = describe(api.project, "1")
    assert (bool(first["cancelled"]), first["approved"]) == (True, None)
    assert waiting(api.project, "2") == {"dependency": ["1"]}
    sync()
    assert describe(api.project, "1")["cancelled"] is None
