"""What holds for every kind of edit, and for undoing one."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.agents import claims
from scheduling.agents.tokens import authenticate, issue_token
from scheduling.budgets import this_month
from scheduling.edits import Batch, commit, committing, preview
from scheduling.edits.budgets import SetBudget
from scheduling.edits.configs import Configure, delete_project
from scheduling.edits.effects import Impact
from scheduling.edits.fingerprints import Outdated
from scheduling.edits.rules import SetRules
from scheduling.edits.selections import Switch
from scheduling.edits.settings import LIMITS, PROMPTS, OverrideKey
from scheduling.edits.undo import inverse
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.files.setup.applying import ApplySetup
from scheduling.files.setup.dumping import dump_setup
from scheduling.flow.reading import Period
from scheduling.flow.trials import result_of
from scheduling.models import Branch, MonthlySpend, Token, Trial
from scheduling.tasks import flags
from scheduling.teams import visible_to
from tests import strategies
from tests.factories import (
    CAPACITY,
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    delete_workflows,
    describe,
    hold,
    keys,
    make_project,
    make_spec,
    make_workflow,
    save_rules,
    save_workflow,
    select,
    stored_rules,
    tick,
    undo,
    wip,
)
from workflows.definition import StepSpec
from workflows.exceptions import Conflict, Refused, Stale
from workflows.models import Change, Project, Task, TaskWorkflowSelection, Workflow
from workflows.rules import RuleSpec
from workflows.validation import warnings_about

pytestmark = pytest.mark.django_db

BUGS = RuleSpec("bugs", "starter-kanban", labels=["bug"])


def stored(key):
    return Workflow.objects.get(key=key)


def draw_switch(data, project):
    chosen = data.draw(st.lists(st.sampled_from("ABCD"), min_size=1, unique=True))
    return Switch({project: chosen}, data.draw(st.sampled_from(["other", "flow", None])))


def draw_rules(data, project):
    labels = data.draw(st.sampled_from([[], ["bug"]]))
    rule = RuleSpec("r", "other", labels=labels, share=data.draw(st.sampled_from([100, 0, 5, 50])))
    return SetRules(data.draw(st.sampled_from([None, project.key])), [rule])


def draw_config(data, project):
    flow = stored("flow").spec()
    active = next(column for column in flow.columns if column.active)
    choices = {
        "default_workflow": st.sampled_from(["other", "flow"]),
        "max_concurrent": st.integers(1, 4),
        "paused": st.booleans(),
        "name": st.just("Shop"),
        "budget": st.sampled_from([None, 0, 2.5]),
        "team": st.sampled_from([None, "web", "api"]),
        "viewers": st.sampled_from([None, "web", "api"]),
        OverrideKey(LIMITS, "flow", active.key): st.sampled_from([None, 1, 3]),
        **{OverrideKey(PROMPTS, "flow", step.key): st.just("Ours.") for step in flow.steps},
    }
    return Configure(project.key, data.draw(st.fixed_dictionaries({}, optional=choices)))


def draw_budget(data, project):
    team = data.draw(st.sampled_from([None, "web", "api"]))
    return SetBudget(data.draw(st.sampled_from([None, 0, 2.5])), team)


def draw_save(data, project):
    new, flow = data.draw(strategies.workflows("flow")), stored("flow")
    ends = {False: new.columns[0].key, True: new.columns[-1].key}
    return SaveWorkflow(
        new, flow, destinations={c.key: ends[c.terminal] for c in flow.spec().columns}
    )


def draw_creation(data, project):
    return SaveWorkflow(data.draw(strategies.workflows("new")))


def draw_deletion(data, project):
    return DeleteWorkflows([stored("flow")], stored("other"))


def draw_batch(data, project):
    return Batch(
        [draw_config(data, project), draw_rules(data, project), draw_budget(data, project)]
    )


def after_a_tick(project):
    """Where the next tick would leave each task, and whether it would be in planning."""
    with transaction.atomic():
        tick(project)
        rows = project.tasks.values_list("key", "column__workflow__key", "column__key", "planning")
        found = {key: ((workflow, column), planning) for key, workflow, column, planning in rows}
        transaction.set_rollback(True)
    return found


def furnish(project, data):
    """Teams with a member and a token each, some spend, and perhaps a trial and a spent budget."""
    for name in ("web", "api"):
        group = Group.objects.create(name=name)
        group.user_set.create(username=name, is_staff=True)
        issue_token(name, [], teams=[group])
    MonthlySpend.objects.create(month=this_month(), project=project.key, spent=2)
    configure(project, team="web")
    if data.draw(st.sampled_from([False, False, True])):
        commit(SetBudget(1, data.draw(st.sampled_from([None, "web", "api"]))), actor="test")
    if data.draw(st.booleans()):
        save_rules(project, [RuleSpec("r", "other", labels=["bug"], share=50)])
        for draw in (0, 20, 70):
            Trial.objects.get().enrolments.create(project=project, draw=draw, inside=draw < 50)


def observed(project):
    """After the next tick: which tasks can be claimed, who reaches it, and the trials' counts."""
    with transaction.atomic():
        tick(project)
        people = {
            (user.username, permission)
            for user in User.objects.all()
            for permission in ("workflows.view_task", "workflows.change_task")
            if visible_to(user, permission)
        }
        agents = {token.name for token in Token.objects.all() if token.reached()}
        agent, claimable = authenticate(issue_token("probe", [project])[1]), set()
        while found := claims.claim(agent, claims.ClaimRequest(60)):
            claimable.add(found.task["key"])
        counts = {}
        for trial in Trial.objects.filter(ended_at=None):  # as after its next enrolment
            trial.lowest_share = min(trial.lowest_share, trial.share)
            trial.highest_share = max(trial.highest_share, trial.share)
            counts[trial.pk] = result_of(trial).left_out
        transaction.set_rollback(True)
    return claimable, (people, agents), counts


def check_that_it_was_told(shown, before, after):
    kinds = {consequence.kind for consequence in shown.consequences}
    assert before[0] ^ after[0] <= {effect.key for effect in shown.effects}
    assert before[1] == after[1] or "access" in kinds
    if any(after[2].get(pk) != count for pk, count in before[2].items()):
        assert kinds & {"trial", "trial-ends"}


def chosen_by_people():
    rows = TaskWorkflowSelection.objects.filter(rule="")
    return dict(rows.values_list("task", "workflow__key"))


@pytest.mark.parametrize(
    "draw_edit",
    [
        draw_switch,
        draw_rules,
        draw_config,
        draw_save,
        draw_creation,
        draw_deletion,
        draw_batch,
        draw_budget,
    ],
)
@settings(max_examples=12)
@given(flow=strategies.workflows("flow"), other=strategies.workflows("other"), data=st.data())
def test_commit_does_what_preview_said_and_the_inverse_restores(draw_edit, flow, other, data):
    with transaction.atomic():
        save_workflow(flow)
        save_workflow(other)
        project = make_project(workflow="flow")
        for key, labels in zip("ABCD", (["bug"], [], ["bug"], []), strict=True):
            add(project, key, labels=labels, column=data.draw(st.sampled_from(flow.columns)).key)
        furnish(project, data)
        check_edit(project, draw_edit(data, project))
        transaction.set_rollback(True)


def check_edit(project, edit):
    unfinished = set(project.tasks.filter(finished=False).values_list("key", flat=True))
    without, setup, chosen = after_a_tick(project), dump_setup(), chosen_by_people()
    try:
        shown = preview(edit)
    except Refused as refusal:
        with pytest.raises(type(refusal)):
            commit(edit, actor="test")
        assert (after_a_tick(project), dump_setup()) == (without, setup)
        return
    before = observed(project)
    changes = commit(edit, actor="test", confirmed=str(shown.fingerprint))
    check_that_it_was_told(shown, before, observed(project))
    effects = {effect.key: effect for effect in shown.effects}
    for key, (named, planning) in after_a_tick(project).items():
        if key in effects:
            assert named == effects[key].target.keys
        elif key in unfinished:
            assert (named, planning) == without[key]
    if changes:
        # Tasks may stand in the way of the old limits; that refusal has a test of its own.
        project.tasks.filter(selection=None).delete()
        undo(*changes)
    assert (dump_setup(), chosen_by_people()) == (setup, chosen)
    if not isinstance(edit, DeleteWorkflows):  # one that is made again is another workflow
        assert set(before[2]) <= set(
            Trial.objects.filter(ended_at=None).values_list("id", flat=True)
        )


def test_the_preview_of_a_limit_goes_by_the_new_one(project):
    doing = stored("starter-simple").columns.get(key="doing")
    configure(project, column_limits={doing.pk: 1})
    add(project, "A", "B")
    raising = Configure("shop", {OverrideKey(LIMITS, "starter-simple", "doing"): 2})
    assert [effect.key for effect in preview(raising).by_impact()[Impact.STARTS]] == ["B"]


@pytest.mark.parametrize(
    "order", [("todo", "doing", "done", "review"), ("todo", "review", "doing", "done")]
)
@pytest.mark.parametrize("review", [[REVIEW], [REVIEW, wip(5)]])
def test_moving_a_review_out_of_the_way_is_shown_for_waiting_tasks_too(order, review):
    traits = {"todo": QUEUE, "doing": WIP, "review": review, "done": COMPLETE}
    flow = make_workflow("flow", **traits)
    project = make_project(workflow="flow", max_concurrent=1)
    add(project, "A", column="doing")
    add(project, "B")
    moved = make_spec("flow", **{key: traits[key] for key in order})
    skipping = preview(SaveWorkflow(moved, flow)).by_impact()[Impact.SKIPS_REVIEW]
    assert [effect.key for effect in skipping] == ["A", "B"]


def test_a_column_that_no_task_reaches_draws_a_warning():
    spec = make_spec("flow", todo=QUEUE, review=REVIEW, doing=WIP, done=COMPLETE, old=COMPLETE)
    assert warnings_about(spec) == ['no task reaches "review", unless a person moves it there']


def test_a_project_is_deleted_with_whatever_refers_to_its_tasks(api):
    add(api.project, "A", column="doing")
    add(api.project, "B", depends_on=["A"], workflow="starter-agent")
    api.end(api.claim(), branch="tickboard/A")
    assert Branch.objects.exists()
    delete_project(api.project)
    assert not (Branch.objects.exists() or Task.objects.exists() or Project.objects.exists())


@pytest.mark.parametrize("owner", ["shop", None])
def test_tasks_that_arrive_just_before_the_lock_are_checked_under_it(project, monkeypatch, owner):
    add(project, "A", labels=["bug"])
    edit, locked = SetRules(owner, [BUGS]), committing._locked
    seen = str(preview(edit).fingerprint)

    def late(*args):
        add(project, *keys(50), labels=["bug"])
        return locked(*args)

    monkeypatch.setattr(committing, "_locked", late)
    with pytest.raises(Outdated, match="51 tasks would be affected, not 1"):
        commit(edit, actor="test", confirmed=seen)
    assert stored_rules(project) == stored_rules(None) == []


def test_a_file_reports_what_it_replaces_under_the_lock(project):
    edit = ApplySetup(b"rules: [{name: new, workflow: starter-agent}]", {})
    preview(edit)
    save_rules(None, [BUGS])
    reports = []
    commit(edit, actor="test", report=reports.append)
    [differences] = reports[0].differences.values()
    assert [each.what for each in differences] == ["Rule “bugs”", "Rule “new”"]


def test_the_sites_rules_hold_all_locks_for_a_fixed_number_of_queries(monkeypatch):
    def queries_under_lock(rule):
        edit, counted = SetRules(None, [rule]), []
        locked = committing._locked

        @contextmanager
        def counting(*args):
            with locked(*args), CaptureQueriesContext(connection) as queries:
                yield
            counted.append(len(queries))

        with monkeypatch.context() as patch:
            patch.setattr(committing, "_locked", counting)
            commit(edit, actor="test", confirmed=str(preview(edit).fingerprint))
        return counted[0]

    add(make_project("first"), "A", labels=["bug"])
    save_rules(None, [replace(BUGS, name="zero")])
    few = queries_under_lock(BUGS)
    for key in keys(6, "p"):
        add(make_project(key), "A", labels=["bug"])
    assert queries_under_lock(replace(BUGS, name="other")) == few
    assert TaskWorkflowSelection.objects.filter(rule="other").count() == 7


def test_a_preview_of_rules_names_the_started_tasks_that_it_passes_over(project):
    add(project, "A", labels=["bug"], column="doing")
    add(project, "B", column="doing")
    shown = preview(SetRules("shop", [BUGS]))
    assert ([effect.key for effect in shown.passed_over], shown.effects) == (["A"], [])


def test_undo_restores_one_project_though_the_other_has_been_changed_again(project):
    blog = make_project("blog")
    add(project, "A", "B", paused=True)
    add(blog, "C", paused=True)
    changes = commit(Switch({project: ["A", "B"], blog: ["C"]}, "starter-agent"), actor="test")
    select(blog, ["C"], "starter-kanban")
    [note] = preview(inverse(*changes)).notes
    undo(*changes)
    assert "the selection of C has been changed again" in note
    assert list(chosen_by_people().values()) == ["starter-kanban"]
    assert (
        Change.objects.filter(pk__in=[c.pk for c in changes], undone_at=None).get().project == blog
    )


def test_undo_restores_each_setting_that_has_not_been_changed_again(project):
    blog = make_project("blog")
    values = {"default_workflow": "starter-agent", "max_concurrent": 5}
    changes = commit(Batch([Configure(key, values) for key in ("shop", "blog")]), actor="test")
    configure(blog, default_workflow="starter-kanban")
    [note] = preview(inverse(*changes)).notes
    undo(*changes)
    assert note == "Left alone: the default workflow of blog has been changed again since."
    found = {
        k: (p["default_workflow"], p["max_concurrent"]) for k, p in dump_setup()["projects"].items()
    }
    assert found == {"shop": ("starter-simple", 2), "blog": ("starter-kanban", 2)}


def test_a_default_workflow_that_an_earlier_release_changed_is_undone(project):
    change = configure(project, default_workflow="starter-agent")
    Change.objects.filter(pk=change.pk).update(
        undo=[stored("starter-simple").pk, stored("starter-agent").pk]
    )
    undo(change)
    assert dump_setup()["projects"]["shop"]["default_workflow"] == "starter-simple"


def test_undo_of_a_workflow_waits_for_the_later_change_and_keeps_to_the_limits():
    flow = make_workflow("flow", todo=QUEUE, doing=wip(1), done=COMPLETE)
    project = make_project(workflow="flow")
    wider = make_spec("flow", todo=QUEUE, doing=wip(1), more=WIP, done=COMPLETE)
    first = commit(SaveWorkflow(wider, flow), actor="test")
    second = commit(SaveWorkflow(replace(wider, name="Wider"), stored("flow")), actor="test")
    add(project, "A", "B", column="more")
    with pytest.raises(Conflict, match="undo the later change first"):
        undo(*first)
    undo(*second)
    with pytest.raises(Conflict, match="limit of 1"):
        undo(*first)


def test_the_undo_of_a_switch_holds_while_its_tasks_start(project):
    make_workflow("reviewed", todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    add(project, *keys(10))
    edit = inverse(select(project, keys(10), "reviewed"))
    seen = preview(edit)
    assert seen.count(Impact.SKIPS_REVIEW) == 10
    tick(project)
    commit(edit, actor="test", confirmed=str(seen.fingerprint))
    assert chosen_by_people() == {}


@pytest.mark.parametrize("way_back", ["undo", "undo of a rule", "deletion"])
@pytest.mark.parametrize("inbox", [[INTAKE], [INTAKE, hold("manual")]])
def test_no_edit_releases_a_task_that_nobody_has_cleared(way_back, inbox):
    home = make_workflow("home", inbox=inbox, ready=CAPACITY, doing=WIP, done=COMPLETE)
    away = make_workflow("away", todo=QUEUE, doing=WIP, done=COMPLETE)
    project = make_project(workflow="home", max_concurrent=1)
    add(project, "busy", column="doing")
    add(project, "A", "cleared", labels=["bug"])
    flags.clear(project, ["cleared"], actor="test")
    tick(project)
    if way_back == "undo of a rule":
        change = save_rules(project, [replace(BUGS, workflow="away")])
    else:
        change = select(project, ["A", "cleared"], "away")
    tick(project)
    assert columns(project)["A"] == "todo"
    if way_back == "deletion":
        delete_workflows([away], successor=home)
    else:
        undo(change)
    tick(project)
    assert columns(project)["A"] == "inbox"
    if way_back != "deletion" and inbox == [INTAKE]:
        assert columns(project)["cleared"] == "ready"


def test_a_deleted_workflows_inbox_goes_to_its_successors():
    ideas = make_workflow("ideas", ideas=[INTAKE, hold("manual")], doing=WIP, done=COMPLETE)
    project = make_project(workflow="ideas")
    add(project, "A")
    delete_workflows([ideas], successor=stored("starter-kanban"))
    assert (tick(project), columns(project)) == ([], {"A": "inbox"})


def test_a_rules_steps_have_one_order_however_the_workflow_lists_them(project):
    steps = [
        StepSpec(key, column, "Do.", optional=True)
        for key, column in (("b", "review"), ("a", "doing"))
    ]
    make_workflow("flow", steps, todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    edit = ApplySetup(b"rules: [{name: r, workflow: flow, steps: [b, a]}]", {})
    changes = commit(edit, actor="test")
    assert preview(edit).differences == {}
    undo(*changes)
    assert stored_rules(None) == []


def finish_one_in(project, key, workflow):
    add(project, key, workflow=workflow)
    tick(project)
    flags.clear(project, [key], actor="test")
    tick(project)
    assert describe(project, key)["finished"]


def test_a_workflow_that_takes_a_deleted_ones_key_loses_neither_history():
    old = make_workflow("taken", todo=QUEUE, doing=WIP, done=COMPLETE)
    save_workflow(replace(old.spec(), name="Old"), replacing=old)
    delete_workflows([stored("taken")])
    flow = make_workflow("flow", todo=QUEUE, doing=WIP, done=COMPLETE)
    save_workflow(replace(flow.spec(), key="taken"), replacing=flow)
    assert revisions.history("taken-deleted-1").count() == 2
    delete_workflows([stored("taken")])
    names = {
        key: revisions.find_revision(key, 2).spec().name for key in ("taken", "taken-deleted-1")
    }
    assert names == {"taken": "Flow", "taken-deleted-1": "Old"}


def test_flow_follows_a_workflow_through_a_change_of_key(project):
    flow = make_workflow("flow", todo=QUEUE, doing=WIP, done=COMPLETE)
    finish_one_in(project, "A", "flow")
    save_workflow(replace(flow.spec(), key="renamed"), replacing=flow)
    finish_one_in(project, "B", "renamed")
    make_workflow("flow", todo=QUEUE, doing=WIP, done=COMPLETE)
    finish_one_in(project, "C", "flow")
    assert [each.workflow for each in Period.last(1).finished()] == ["renamed", "renamed", "flow"]


def test_undo_of_a_default_follows_its_workflow_through_a_change_of_key():
    old = make_workflow("a", todo=QUEUE, doing=WIP, done=COMPLETE)
    change = configure(make_project(workflow="a"), default_workflow="starter-agent")
    save_workflow(replace(old.spec(), key="legacy"), replacing=old)
    make_workflow("a", todo=QUEUE, doing=WIP, done=COMPLETE)
    undo(change)
    assert dump_setup()["projects"]["shop"]["default_workflow"] == "legacy"


def test_no_switch_is_undone_onto_a_workflow_that_the_same_undo_deletes(project):
    made = commit(SaveWorkflow(make_spec("a", todo=QUEUE, doing=WIP, done=COMPLETE)), actor="test")
    add(project, "A")
    select(project, ["A"], "a")
    undo(*made, select(project, ["A"], "starter-agent"))
    assert list(chosen_by_people().values()) == ["starter-agent"]


@pytest.mark.parametrize(
    "edit",
    [
        SetRules("shop", [BUGS]),
        Configure("shop", {"default_workflow": "starter-kanban"}),
        Configure("shop", {OverrideKey(LIMITS, "starter-kanban", "doing"): 1}),
    ],
)
def test_a_workflow_that_goes_between_check_and_write_is_refused_in_words(project, edit):
    with pytest.raises(Stale, match="deleted just now"):
        commit(edit, actor="test", report=lambda shown: stored("starter-kanban").delete())


def test_a_new_workflow_inherits_nothing_from_a_deleted_namesake(project):
    old = make_workflow("flow", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE)
    configure(project, prompts={old.steps.get().pk: "Ours."})
    delete_workflows([old])
    again = SaveWorkflow(make_spec("flow", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE))
    assert preview(again).returning == []
    commit(again, actor="test")
    assert (revisions.history("flow").count(), project.config.prompt_overrides.count()) == (1, 0)
    commit(SaveWorkflow.restoring("flow-deleted-1", 1), actor="test")
    assert project.config.prompt_overrides.get().text == "Ours."
