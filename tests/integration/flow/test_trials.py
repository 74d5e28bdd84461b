from dataclasses import replace

import pytest

from scheduling.admin.common.pages import url
from scheduling.tasks import moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    keys,
    make_project,
    make_workflow,
    save_rules,
    stored_rules,
)
from tests.integration.admin.browsing import words
from tests.integration.flow.conftest import flow
from workflows.rules import RuleSpec

TRIAL = RuleSpec("trial", "quick", labels=("web",), share=40)


@pytest.fixture
def run(project, wait):
    """Add tasks and finish them by hand: those on "quick" in an hour, and the rest in five."""
    make_workflow("quick", todo=QUEUE, doing=WIP, done=COMPLETE)

    def run(project, names, **fields):
        project.config.max_concurrent = 100
        project.config.save()
        add(project, *names, **{"labels": ["web"]} | fields)
        tasks = project.tasks.filter(key__in=names)
        quick = [task.key for task in tasks.filter(column__workflow__key="quick")]
        moves.move(project, names, "doing", actor="test")
        wait(1)
        moves.move(project, quick, "done", actor="test")
        wait(4)
        moves.move(project, [name for name in names if name not in quick], "done", actor="test")
        return len(quick)

    return run


def arms(response):
    [trial] = response.context["trials"]
    return len(trial["inside"].finished), len(trial["outside"].finished)


def test_the_share_is_compared_with_those_that_could_have_been_in_it(project, run, admin_client):
    run(project, keys(3, "before"))
    urgent = RuleSpec("urgent", "starter-simple", priorities=("urgent",))
    save_rules(project, [urgent, TRIAL], actor="test")
    chosen = run(project, keys(40))
    run(project, keys(3, "unlabelled"), labels=[])
    run(project, keys(3, "taken earlier"), priority="urgent")
    run(project, keys(3, "by a person"), workflow="quick")

    response = admin_client.get(url("workflows_project_flow", project.pk))
    assert arms(response) == (chosen, 40 - chosen)
    assert (
        f"Cycle time, median 60 min of {chosen} 5.0 h of {40 - chosen} "
        "\N{MINUS SIGN}4.0 h (\N{MINUS SIGN}4.0 h to \N{MINUS SIGN}4.0 h) lower"
    ) in words(response)
    assert {(g["rule"], g["workflow"]): g["finished"] for g in flow("--by", "rule")} == {
        (None, "quick"): 3,
        ("trial", "quick"): chosen,
        (None, "starter-simple"): 46 - chosen,
        ("urgent", "starter-simple"): 3,
    }


def test_raising_the_share_moves_no_finished_task_to_the_other_arm(project, run, admin_client):
    save_rules(project, [TRIAL], actor="test")
    chosen = run(project, keys(10))
    save_rules(project, [replace(TRIAL, share=99)], actor="test")
    response = admin_client.get(url("workflows_project_flow", project.pk))
    assert arms(response) == (chosen, 10 - chosen)
    assert words(response).count("too few to tell") == 4


def test_a_rule_of_the_site_is_one_trial_over_all_projects(project, run, admin_client):
    save_rules(None, [TRIAL], actor="test")
    here, there = run(project, keys(10)), run(make_project("other"), keys(10))
    assert arms(admin_client.get(url("workflows_project_flow", project.pk))) == (here, 10 - here)
    everywhere = admin_client.get(url("workflows_project_site_flow"))
    assert arms(everywhere) == (here + there, 20 - here - there)


@pytest.mark.parametrize("owner", ["project", "site"])
def test_its_buttons_lead_to_a_preview_and_change_nothing(project, run, admin_client, owner):
    owner = {"project": project, "site": None}[owner]
    save_rules(owner, [TRIAL], actor="test")
    add(project, *keys(10), labels=["web"])
    [trial] = admin_client.get(url("workflows_project_flow", project.pk)).context["trials"]
    for button in ("give_all", "end"):
        assert "Confirm" in words(admin_client.get(trial[button]))
    assert stored_rules(owner) == [TRIAL]
