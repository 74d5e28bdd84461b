"""A dependency may be another project's task."""

import pytest

from scheduling import jobs
from scheduling.agents.tokens import issue_token
from scheduling.tasks import moves
from scheduling.tasks.saving import delete_tasks
from tests.factories import add, columns, describe, drain, edit, make_project
from workflows.exceptions import Invalid
from workflows.models import Dependency


@pytest.fixture
def other(project):
    other = make_project("secret")
    add(other, "ROOT", paused=True)
    add(other, "S", depends_on=["ROOT"])
    add(project, "W", depends_on=["secret/S"])
    drain()
    return other


@pytest.mark.parametrize("end", ["finish", "delete"])
def test_a_dependent_starts_when_the_other_projects_task_ends(project, other, end):
    assert columns(project) == {"W": "todo"}
    if end == "finish":
        moves.move(other, ["S"], "done", actor="lead")
    else:
        delete_tasks(other, ["S"], actor="lead")
    drain()
    assert columns(project) == {"W": "doing"}


def test_the_chain_of_blockers_is_followed_into_the_other_project(project, other):
    task = describe(project, "W")
    assert (task["depends_on"], task["waiting"][0]["on"]) == (["secret/S"], ["secret/S"])
    root = task["root_blocker"]
    assert (root["task"], root["waiting"][0]["reason"]) == ("secret/ROOT", "paused")


def test_a_token_of_one_project_learns_nothing_of_the_other_and_keeps_the_link(api, other):
    add(api.project, "OWN")
    task = api("GET", "/tasks/W").json()
    assert task["waiting"][0]["text"] == "Depends on a task in another project"
    changed = api("PATCH", "/tasks/W", {"depends_on": [*task["depends_on"], "OWN"]})
    assert describe(api.project, "W")["depends_on"] == ["secret/S", "OWN"]
    answers = [changed, api("GET", "/tasks"), api("GET", "/events")]
    answers.append(api("POST", "/tasks/W/move", {"column": "doing"}))
    assert not [answer for answer in answers if b"secret" in answer.content]


def test_making_a_link_takes_the_right_to_see_both_tasks(api, other):
    def link(name):
        return api("POST", "/tasks", {"title": "t", "depends_on": [name]})

    there, missing = (link(name).json()["error"]["message"] for name in ("secret/S", "secret/X"))
    assert there.replace("/S", "/X") == missing
    _, api.secret = issue_token("both", [api.project, other])
    assert link("secret/S").json()["depends_on"] == ["secret/S"]


def test_a_loop_across_projects_is_refused(project, other):
    with pytest.raises(Invalid, match="cycle: ROOT -> shop/W -> S -> ROOT"):
        edit(other, "ROOT", depends_on=["shop/W"])


def test_a_loop_that_a_race_made_is_named(project, other):
    Dependency.objects.create(task=other.tasks.get(key="S"), depends_on=project.tasks.get())
    jobs.check_loops(project.pk)
    text = describe(project, "W")["waiting"][0]["text"]
    assert text == "Paused: it is in a dependency cycle: W -> a task in another project -> W"
