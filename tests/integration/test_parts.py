"""An agent that proposes tasks with `wait` has split its own."""

import pytest

from scheduling.tasks import flags
from scheduling.tasks.saving import delete_tasks
from tests.factories import COMPLETE, WIP, add, columns, describe, drain, make_workflow, waiting

PARTS = [{"key": "P1", "title": "One"}, {"key": "P2", "title": "Two", "labels": ["docs"]}]


@pytest.fixture
def split(api):
    add(api.project, "A", column="doing", priority="high", labels=["web"], needs=["gpu"])
    add(api.project, "AFTER", depends_on=["A"])
    assert api.end(api.claim(has=["gpu"]), tasks=PARTS, wait=True).status_code == 200
    drain()
    return api.project


def test_the_parent_is_claimed_again_in_its_column_when_its_parts_are_finished(api, split):
    assert (columns(split)["A"], waiting(split, "A")) == ("todo", {"dependency": ["P1", "P2"]})
    flags.approve(split, ["P1", "P2"], actor="lead")
    drain()
    order = []
    while claim := api.claim(has=["gpu"]):
        order.append((claim["task"]["key"], claim["task"]["column"]))
        api.end(claim)
    assert order == [("P1", "doing"), ("P2", "doing"), ("A", "doing"), ("AFTER", "doing")]


def test_a_part_inherits_and_links_to_its_parent(split, admin_client):
    part = describe(split, "P2")
    assert (part["priority"], part["labels"], part["needs"]) == ("high", ["web", "docs"], ["gpu"])
    page = admin_client.get(f"/admin/workflows/task/{split.tasks.get(key='P2').pk}/change/")
    assert [task.key for task in page.context["links"]["Part of"].rows] == ["A"]


def test_deleting_the_parts_frees_the_parent(split):
    delete_tasks(split, ["P1", "P2"], actor="lead")
    drain()
    assert columns(split)["A"] == "doing"


def test_a_task_that_is_split_in_planning_is_planned_again_afterwards(api):
    add(api.project, "A", workflow="starter-agent")
    api.end(api.claim(), tasks=PARTS[:1], wait=True)
    assert api.claim() is None
    delete_tasks(api.project, ["P1"], actor="lead")
    assert [step["key"] for step in api.claim()["steps"]] == ["plan"]


@pytest.mark.parametrize(("tasks", "refusal"), [(PARTS, "no queue"), ([], "needs tasks")])
def test_a_wait_that_cannot_be_is_refused_and_the_lease_goes_on(api, tasks, refusal):
    make_workflow("bare", doing=WIP, done=COMPLETE)
    add(api.project, "A", workflow="bare")
    claim = api.claim()
    assert refusal in api.end(claim, tasks=tasks, wait=True).json()["error"]["message"]
    assert (list(columns(api.project)), api.end(claim).status_code) == (["A"], 200)
