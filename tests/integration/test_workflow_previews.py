"""What a preview of a workflow's edit says, and that the edit then does just that."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduling.edits import commit, preview
from scheduling.edits.effects import Impact
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.edits.workflows.saving import SaveWorkflow
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    configure,
    hold,
    keys,
    make_project,
    make_spec,
    make_workflow,
    save_workflow,
    tick,
    wip,
)
from workflows.exceptions import Stale
from workflows.models import ColumnLimit, Workflow
from workflows.selection import resolve_steps

pytestmark = pytest.mark.django_db

FLOW = {"todo": QUEUE, "doing": wip(1), "review": REVIEW, "done": COMPLETE}


@pytest.fixture
def flow():
    return make_workflow("flow", ["doing"], **FLOW)


def stored(key="flow"):
    return Workflow.objects.get(key=key)


def edited(destinations=None, steps=("doing",), **changes):
    """The flow with some columns changed. None removes one."""
    kept = {key: traits for key, traits in (FLOW | changes).items() if traits is not None}
    return SaveWorkflow(make_spec("flow", steps, **kept), stored(), destinations=destinations or {})


def impacts(proposal):
    by_impact = preview(proposal).by_impact()
    return {impact: [effect.key for effect in effects] for impact, effects in by_impact.items()}


def make(proposal):
    commit(proposal, actor="test")


def test_ticking_complete_on_an_occupied_column_is_announced_in_each_project(flow):
    for key in ("blog", "shop"):
        add(make_project(key, "flow"), f"{key}-1", column="review")
    assert impacts(edited(review=COMPLETE))[Impact.FINISHES] == ["blog-1", "shop-1"]


def test_a_new_timer_counts_from_when_each_task_came(flow):
    project = make_project(workflow="flow")
    add(project, "old", "new", column="review")
    project.tasks.filter(key="old").update(entered_at=timezone.now() - timedelta(hours=2))
    assert impacts(edited(review=hold("timer", durationMs=3_600_000)))[Impact.FINISHES] == ["old"]


def test_a_higher_limit_names_the_tasks_that_would_start(flow):
    project = make_project(workflow="flow")
    add(project, "A", "B", "C")
    assert impacts(edited(doing=wip(2)))[Impact.STARTS] == ["B"]


def test_removing_the_review_names_those_that_would_skip_it(flow):
    add(make_project(workflow="flow"), "A", column="doing")
    assert impacts(edited(review=None)) == {Impact.SKIPS_REVIEW: ["A"]}


def test_adding_a_review_names_those_that_would_gain_it(flow):
    add(make_project(workflow="flow"), "A", column="doing")
    columns = {"todo": QUEUE, "doing": wip(1), "review": REVIEW, "audit": REVIEW, "done": COMPLETE}
    longer = SaveWorkflow(make_spec("flow", ["doing"], **columns), stored())
    assert impacts(longer) == {Impact.GAINS_REVIEW: ["A"]}


def test_removing_a_column_names_those_that_would_lose_their_agent(flow, api):
    add(api.project, "A", workflow="flow", column="doing")
    api.claim()
    spec = make_spec("flow", todo=QUEUE, work=WIP, review=REVIEW, done=COMPLETE)
    assert impacts(SaveWorkflow(spec, flow, destinations={"doing": "work"}))[
        Impact.LOSES_AGENT
    ] == ["A"]


def test_a_deletion_names_the_reviews_that_would_be_done_again(flow):
    add(make_project(workflow="flow"), "R", column="review")
    assert impacts(DeleteWorkflows([flow], stored("starter-simple")))[Impact.REDONE] == ["R"]


def test_an_edit_of_words_alone_is_harmless(flow):
    add(make_project(workflow="flow"), "A")
    assert preview(SaveWorkflow(replace(flow.spec(), name="Renamed"), flow)).harmless


def test_a_preview_writes_nothing_and_locks_nothing(flow):
    add(make_project(workflow="flow"), "A", column="review")
    proposals = [
        edited({"review": "todo"}, review=None),
        DeleteWorkflows([flow], stored("starter-agent")),
    ]
    with CaptureQueriesContext(connection) as queries:
        for proposal in proposals:
            assert preview(proposal).effects
    for query in queries:
        assert not query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))
        assert " FOR " not in query["sql"]


def test_a_confirmation_holds_only_for_the_tasks_that_were_shown(flow):
    project = make_project(workflow="flow")
    add(project, "A", column="review")
    seen = str(preview(edited(review=COMPLETE)).fingerprint)
    add(project, "B", column="review")
    with pytest.raises(Stale):
        commit(edited(review=COMPLETE), actor="test", confirmed=seen)
    assert stored().version == 1


def test_overrides_outlive_their_step_and_column(flow):
    project = make_project(workflow="flow")
    task = add(project, "A", paused=True)
    step, review = flow.steps.get(), flow.columns.get(key="review")
    configure(project, prompts={step.pk: "Ours."}, column_limits={review.pk: 4}, actor="test")
    both = [("shop", "the limit of “review” (4)"), ("shop", "the prompt of “doing”")]
    removal = edited(steps=(), review=None)
    assert preview(removal).leaving == both
    make(removal)
    assert not ColumnLimit.objects.exists()
    assert preview(SaveWorkflow.restoring("flow", 1)).returning == both
    make(SaveWorkflow.restoring("flow", 1))
    assert [step.prompt for step in resolve_steps(task)] == ["Ours."]
    assert list(ColumnLimit.objects.values_list("column__key", "limit")) == [("review", 4)]


def test_a_deleted_workflow_is_restored_with_its_history_and_overrides(flow, project):
    configure(project, prompts={flow.steps.get().pk: "Ours."}, actor="test")
    before = flow.spec()
    make(DeleteWorkflows([flow]))
    make(SaveWorkflow.restoring("flow", 1))
    assert stored().spec() == before
    assert [revision.number for revision in stored().revisions.all()] == [1, 2]
    assert [step.prompt for step in resolve_steps(add(project, "A", workflow="flow"))] == ["Ours."]


@pytest.mark.parametrize("mistake", ["switched off", "removed"])
def test_restoring_brings_planning_back_to_the_tasks_that_have_not_started(mistake):
    project = make_project(workflow="starter-agent", max_concurrent=1)
    add(project, "A", "B", "C")
    spec = stored("starter-agent").spec()
    plan, *steps = spec.steps
    if mistake == "switched off":
        steps.insert(0, replace(plan, optional=True, default_on=False))
    save = SaveWorkflow(replace(spec, steps=tuple(steps)), stored("starter-agent"))
    assert impacts(save)[Impact.PLANNING_ENDS] == ["A", "B", "C"]
    make(save)
    assert tick(project) == [("A", "building", "released")]
    assert impacts(SaveWorkflow.restoring("starter-agent", 1)) == {
        Impact.PLANNING_BEGINS: ["B", "C"]
    }
    make(SaveWorkflow.restoring("starter-agent", 1))
    tick(project)
    assert dict(project.tasks.values_list("key", "planning")) == {"A": False, "B": True, "C": True}


def test_a_confirmation_does_not_hold_for_other_work_under_way(flow):
    project = make_project(workflow="flow")
    add(project, "A", column="review")
    seen = str(preview(edited(review=COMPLETE)).fingerprint)
    project.tasks.get(key="A").delete()
    add(project, "B", column="review")
    with pytest.raises(Stale):
        commit(edited(review=COMPLETE), actor="test", confirmed=seen)


@pytest.mark.parametrize(("added", "holds"), [(0, True), (4, True), (5, False)])
def test_a_restore_can_be_confirmed_while_tasks_start_and_a_few_arrive(added, holds):
    original = stored("starter-agent")
    spec = original.spec()
    save_workflow(replace(spec, steps=spec.steps[1:]), actor="test", replacing=original)
    project = make_project(workflow="starter-agent")
    add(project, *keys(20))
    restore = SaveWorkflow(spec, stored("starter-agent"))
    seen = preview(restore)
    assert seen.count(Impact.PLANNING_BEGINS) == 20
    assert len(tick(project)) == 2
    for key in keys(added, "N"):
        add(project, key)
    with suppress(Stale):
        commit(restore, actor="test", confirmed=str(seen.fingerprint))
    assert (stored("starter-agent").spec().steps[0].key == "plan") is holds
