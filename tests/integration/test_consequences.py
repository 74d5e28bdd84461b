"""What a preview tells besides the moves of tasks."""

import json
from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from scheduling.admin.common.pages import url
from scheduling.edits import commit, preview
from scheduling.edits.fingerprints import Outdated
from scheduling.edits.rules import SetRules
from scheduling.edits.workflows.saving import SaveWorkflow
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    make_project,
    make_workflow,
    save_rules,
    stored_rules,
    tick,
)
from tests.integration.admin.browsing import words
from workflows.definition import StepSpec
from workflows.rules import RuleSpec

pytestmark = pytest.mark.django_db

AUTH = RuleSpec("auth", labels=["auth"], approval=True)


def run(*args):
    out = StringIO()
    call_command(*map(str, args), stdout=out)
    return out.getvalue()


def told(edit):
    return {each.kind: each.text for each in preview(edit).consequences}


@pytest.fixture
def without_the_requirement(project, tmp_path):
    save_rules(None, [AUTH])
    file = tmp_path / "setup.yaml"
    file.write_text("rules: [{name: bugs, labels: bug, workflow: starter-agent}]")
    return file


def test_a_file_frees_started_tasks_only_with_yes(project, without_the_requirement):
    add(project, "A", labels=["auth"])
    tick(project)
    with pytest.raises(CommandError, match=r"freed of a requirement: A\..*--yes"):
        run("apply", without_the_requirement)
    assert [rule.name for rule in stored_rules(None)] == ["auth"]
    [found] = json.loads(run("apply", without_the_requirement, "--dry-run", "--json"))[
        "consequences"
    ]
    assert (found["kind"], found["needs_yes"]) == ("requirement", True)
    assert "freed of a requirement: A." in run("apply", without_the_requirement, "--yes")
    assert [rule.name for rule in stored_rules(None)] == ["bugs"]


def test_freeing_tasks_that_have_not_started_needs_no_yes(project, without_the_requirement):
    add(project, "A", labels=["auth"], paused=True)
    tick(project)
    assert "Applied" in run("apply", without_the_requirement)


def test_a_requirement_that_asks_for_more_frees_nothing(project):
    save_rules(None, [AUTH])
    add(project, "A", labels=["auth"])
    tick(project)
    assert told(SetRules(None, [replace(AUTH, needs=["gpu"])])) == {}


def test_a_consequence_that_was_not_shown_is_not_confirmed(project):
    save_rules(project, [AUTH])
    add(project, "A", labels=["auth"])
    edit = SetRules("shop", [])
    seen = str(preview(edit).fingerprint)
    tick(project)
    with pytest.raises(Outdated):
        commit(edit, actor="test", confirmed=seen)


def test_removing_a_step_that_a_requirement_asks_for_is_told():
    audit = StepSpec("audit", "doing", "Audit.", name="Audit", optional=True, default_on=False)
    flow = make_workflow("flow", ["doing", audit], todo=QUEUE, doing=WIP, done=COMPLETE)
    project = make_project(workflow="flow")
    save_rules(project, [RuleSpec("auth", labels=["auth"], steps=["audit"])])
    add(project, "A", labels=["auth"], paused=True)
    add(project, "B", paused=True)
    without = SaveWorkflow(replace(flow.spec(), steps=flow.spec().steps[:1]), flow)
    assert not preview(without).harmless
    warning = told(without)["required-step"]
    assert 'the step "audit"' in warning
    assert "A will skip" in warning


@pytest.mark.parametrize("of_the_site", [False, True])
def test_the_change_that_adds_a_requirement_lists_its_tasks(project, admin_client, of_the_site):
    add(project, "GUARDED", labels=["auth"])
    add(project, "PLAIN")
    change = save_rules(None if of_the_site else project, [AUTH])
    page = words(admin_client.get(url("workflows_change_change", change.pk)))
    assert ("GUARDED" in page, "Requirements none auth" in page, "PLAIN" in page) == (
        True,
        True,
        False,
    )


def test_a_command_that_prints_no_preview_still_tells_of_a_consequence(project):
    make_workflow("audited", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE)
    save_rules(project, [RuleSpec("all", steps=["doing"])])
    add(project, "A", workflow="audited", paused=True)
    assert "A will skip that step" in run("select", "shop", "starter-kanban", "A")
