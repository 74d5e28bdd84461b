"""When planning begins, is handed out, and ends."""

from dataclasses import replace

import pytest

from scheduling.tasks import flags
from scheduling.tasks.moves import move
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    columns,
    configure,
    make_spec,
    save_workflow,
    select,
    tick,
    waiting,
)
from workflows.definition import StepSpec

pytestmark = pytest.mark.django_db


def switch(project, workflow):
    select(project, ["A"], workflow, actor="test")
    tick(project)


def test_a_task_switched_before_it_starts_is_planned_once(api):
    add(api.project, "full", "house", column="doing")
    api.project.tasks.update(paused=True)
    add(api.project, "A")
    switch(api.project, "starter-agent")
    claim = api.claim()
    assert [step["key"] for step in claim["steps"]] == ["plan"]
    api.end(claim)
    switch(api.project, "starter-simple")
    switch(api.project, "starter-agent")
    assert (api.claim(), list(waiting(api.project, "A"))) == (None, ["project-full"])


def test_a_task_that_has_started_is_not_planned_when_switched(api):
    add(api.project, "A", column="doing")
    move(api.project, ["A"], "todo", actor="test")
    switch(api.project, "starter-agent")
    assert columns(api.project) == {"A": "building"}


def test_a_paused_project_hands_out_no_planning(api):
    configure(api.project, paused=True, actor="test")
    add(api.project, "A", workflow="starter-agent")
    assert api.claim() is None
    configure(api.project, paused=False, actor="test")
    tick(api.project)
    assert api.claim()["task"]["key"] == "A"


def test_a_task_is_planned_only_after_its_dependency_is_finished(api):
    add(api.project, "base", paused=True)
    add(api.project, "A", workflow="starter-agent", depends_on=["base"])
    assert api.claim() is None
    assert waiting(api.project, "A")["dependency"] == ["base"]
    move(api.project, ["base"], "done", actor="test")
    tick(api.project)
    assert api.claim()["task"]["key"] == "A"


def test_clearing_a_task_ends_its_planning(project):
    add(project, "A", workflow="starter-agent")
    flags.clear(project, ["A"], actor="test")
    assert tick(project) == [("A", "building", "released")]


def test_removing_a_planning_step_that_is_off_by_default_ends_planning(project):
    step = StepSpec("plan", "todo", "Plan.", optional=True, default_on=False)
    spec = make_spec("opt", [step], todo=QUEUE, doing=WIP, done=COMPLETE)
    saved = save_workflow(spec, actor="test")
    add(project, "A")
    select(project, ["A"], "opt", step_ids=["plan"], actor="test")
    tick(project)
    assert "planning" in waiting(project, "A")
    save_workflow(replace(spec, steps=()), replacing=saved, actor="test")
    assert tick(project) == [("A", "doing", "released")]
