"""An action applies to the task that its author saw, or not at all."""

import pytest

from scheduling.tasks import flags, moves
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.tasks.versions import check_versions
from tests.factories import add, columns, edit, make_project, tick
from workflows.exceptions import Stale

ACTIONS = [
    ("POST", "/approve", {}),
    ("POST", "/clear", {}),
    ("POST", "/move", {"column": "done"}),
    ("POST", "/send-back", {"note": "Again."}),
    ("PATCH", "", {"paused": True}),
    ("PUT", "/selection", {"workflow": "starter-agent"}),
    ("DELETE", "/selection", {}),
]


def version(project, key="A"):
    return project.tasks.get(key=key).version


def ready_for_any_action(project):
    return add(project, "A", column="doing", awaiting_approval=True, workflow="starter-simple")


@pytest.mark.parametrize(("method", "path", "body"), ACTIONS)
def test_a_request_for_an_older_version_changes_nothing(api, project, method, path, body):
    seen = ready_for_any_action(project).version
    flags.pause(project, ["A"], actor="colleague")
    flags.resume(project, ["A"], actor="colleague")
    before = api("GET", "/tasks/A").json()
    response = api(method, f"/tasks/A{path}", body | {"version": seen})
    assert (response.status_code, response.json()["error"]["code"]) == (409, "stale")
    assert "paused (colleague" in response.json()["error"]["message"]
    assert api("GET", "/tasks/A").json() == before


@pytest.mark.parametrize(("method", "path", "body"), ACTIONS)
def test_a_repeat_succeeds_and_does_nothing_more(api, project, method, path, body):
    task = ready_for_any_action(project)
    body = body | {"version": task.version}
    first = api(method, f"/tasks/A{path}", body)
    events = task.events.count()
    second = api(method, f"/tasks/A{path}", body)
    assert first.json()["version"] > task.version
    assert (second.status_code, second.json()) == (200, first.json())
    assert task.events.count() == events


def test_ones_own_change_makes_another_request_stale(api, project):
    seen = add(project, "A").version
    api("PATCH", "/tasks/A", {"paused": True, "version": seen})
    assert api("POST", "/tasks/A/approve", {"version": seen}).status_code == 409


def test_a_second_clear_does_not_skip_the_working_column(api):
    project = make_project(workflow="starter-kanban")
    seen = add(project, "A").version
    api("POST", "/tasks/A/clear", {"version": seen})
    tick(project)
    response = api("POST", "/tasks/A/clear", {"version": seen})
    tick(project)
    assert "moved from Ready to Doing (tick" in response.json()["error"]["message"]
    assert columns(project) == {"A": "doing"}


def test_an_agents_report_raises_the_version_and_its_heartbeat_does_not(api, project):
    seen = add(project, "A", column="doing").version
    claim = api.claim()
    api.end(claim, "heartbeat")
    edit(project, "A", priority="high")
    assert version(project) == seen
    api.end(claim, output="Done.")
    assert version(project) > seen


def test_a_programs_own_save_raises_the_version(project):
    task = add(project, "A")
    flags.pause(project, ["A"], actor="colleague")
    seen = version(project)
    task.save()
    assert task.version == version(project) == seen + 1


def test_of_several_tasks_the_stale_one_is_named(project):
    add(project, "A", "B")
    seen = {key: version(project, key) for key in "AB"}
    moves.move(project, ["B"], "doing", actor="colleague")
    with pytest.raises(Stale, match=r"^B has changed.*To do to Doing \(colleague"):
        check_versions(project.tasks.all(), seen)


def test_history_keeps_the_old_and_the_new_text(project):
    task = add(project, "A", description="First")
    save_tasks(project, [TaskEdit("A", description="Theirs")], actor="colleague")
    save_tasks(project, [TaskEdit("A", title="New")], actor="test")
    assert [event.values for event in task.events.exclude(values=None)] == [
        {"description": ["First", "Theirs"]},
        {"title": ["Task A", "New"]},
    ]
