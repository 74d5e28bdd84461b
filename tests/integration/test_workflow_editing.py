import pytest

from scheduling.edits import preview
from scheduling.edits.undo import inverse
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    delete_workflows,
    describe,
    drain,
    make_project,
    make_spec,
    make_workflow,
    save_workflow,
    select,
    undo,
    wip,
)
from workflows.exceptions import Conflict, Invalid, Stale
from workflows.models import Change, Workflow

pytestmark = pytest.mark.django_db


@pytest.fixture
def flow():
    return make_workflow("flow", todo=QUEUE, doing=wip(1), review=REVIEW, done=COMPLETE)


def rewrite(workflow, destinations=None, **new_columns):
    spec = make_spec(workflow.key, **new_columns)
    return save_workflow(spec, actor="owner", replacing=workflow, destinations=destinations or {})


def test_an_edit_wakes_the_projects_that_use_the_workflow(flow):
    project, _ = make_project(workflow="flow"), make_project("unrelated")
    add(project, "A", "B")
    drain()
    rewrite(flow, todo=QUEUE, doing=wip(2), review=REVIEW, done=COMPLETE)
    assert drain() == ["tick_project"]
    assert columns(project) == {"A": "doing", "B": "doing"}
    assert (Change.objects.first().actor, str(Change.objects.first())) == (
        "owner",
        'Flow: changed column "doing"',
    )


def test_the_second_of_two_saves_is_refused(flow):
    rewrite(flow, todo=QUEUE, doing=WIP, done=COMPLETE)
    with pytest.raises(Stale):
        rewrite(flow, todo=QUEUE, doing=wip(5), done=COMPLETE)


def test_removing_an_occupied_column_needs_a_destination_with_room(flow):
    project = make_project(workflow="flow")
    add(project, "A", "B", column="review")
    without = {"todo": QUEUE, "doing": wip(1), "done": COMPLETE}
    with pytest.raises(Conflict, match='"review" holds 2'):
        rewrite(flow, **without)
    with pytest.raises(Conflict, match="limit of 1"):
        rewrite(flow, {"review": "doing"}, **without)
    with pytest.raises(Invalid, match="unfinished and must stay so"):
        rewrite(flow, {"review": "done"}, **without)
    rewrite(flow, {"review": "todo"}, **without)
    assert columns(project) == {"A": "todo", "B": "todo"}


def test_finished_tasks_stay_finished_when_their_column_stops_being_terminal(flow):
    project = make_project(workflow="flow")
    add(project, "F", column="done")
    add(project, "R", column="review")
    moves = {"review": "done", "done": "shipped"}
    rewrite(flow, moves, todo=QUEUE, doing=WIP, done=[], shipped=COMPLETE)
    assert columns(project) == {"F": "shipped", "R": "done"}


def test_deleting_a_workflow_in_use_hands_everything_over(flow):
    project = make_project(workflow="flow")
    add(project, "R", workflow="flow", column="review")
    add(project, "F", column="done")
    with pytest.raises(Conflict, match="in use"):
        delete_workflows([flow], actor="test")
    delete_workflows([flow], actor="test", successor=Workflow.objects.get(key="starter-kanban"))
    assert columns(project) == {"R": "check", "F": "done"}
    assert {describe(project, key)["workflow"] for key in "RF"} == {"starter-kanban"}


def test_undo_leaves_alone_what_was_changed_since_and_tells_what_has_moved(project):
    add(project, "A", workflow="starter-release", paused=True)
    add(project, "B", "C", paused=True)
    change = select(project, ["A", "B", "C"], "starter-kanban", actor="test")
    drain()
    project.tasks.filter(key="B").update(started=True)
    select(project, ["C"], "starter-agent", actor="other")
    select(project, ["C"], "starter-kanban", actor="other")
    left_alone, moved = preview(inverse(change)).notes
    undo(change, actor="test")
    assert left_alone.endswith("changed the selection since: C.")
    assert moved.startswith("Work on B has gone on")
    workflows = [describe(project, key)["workflow"] for key in "ABC"]
    assert workflows == ["starter-release", "starter-simple", "starter-kanban"]
    with pytest.raises(Conflict, match="already been undone"):
        undo(change, actor="test")


@pytest.mark.parametrize("how", ["removing its step", "deleting its workflow"])
def test_planning_ends_when_nothing_is_left_to_plan(how):
    planned = make_workflow("planned", ["todo"], todo=QUEUE, doing=WIP, done=COMPLETE)
    add(project := make_project(workflow="planned"), "A")
    if how == "removing its step":
        rewrite(planned, todo=QUEUE, doing=WIP, done=COMPLETE)
    else:
        simple = Workflow.objects.get(key="starter-simple")
        delete_workflows([planned], actor="test", successor=simple)
    drain()
    assert columns(project) == {"A": "doing"}


def test_making_a_column_terminal_finishes_its_tasks_and_ends_their_leases(api):
    endless = make_workflow("endless", inbox=[], doing=WIP)
    task = add(api.project, "A", workflow="endless", column="doing")
    claim = api.claim()
    rewrite(endless, inbox=[], doing=COMPLETE)
    assert api.end(claim).status_code == 409
    assert task.events.last().text == "workflow edited"
    assert api.project.tasks.get().selection.finished
