import heapq
import json
from dataclasses import replace
from io import StringIO
from random import Random

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling import jobs
from scheduling.admin.common.pages import url
from scheduling.edits import commit, preview
from scheduling.edits.configs import Configure, delete_project
from scheduling.edits.rules import SetRules
from scheduling.edits.undo import inverse
from scheduling.flow.trials import result_of
from scheduling.models import Enrolment, Notice, Sweep, Trial
from scheduling.notifications.targets import add_target
from scheduling.planner.choosing import Chooser
from scheduling.tasks import flags, moves
from scheduling.tasks.saving import delete_tasks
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
    make_workflow,
    save_rules,
    select,
    stored_rules,
    tick,
    undo,
)
from tests.integration.admin.browsing import words
from tests.integration.flow.conftest import HOUR
from workflows.models import ProjectConfig, Rule, Task, Workflow
from workflows.rules import RuleSpec

TRIAL = RuleSpec("trial", "quick", share=50)


def drawn(count, low, high):
    """The keys of tasks whose draws lie in this range."""
    draw = Chooser([], "shop").draw
    return [key for key in keys(500) if low <= draw(TRIAL, Task(key=key)) < high][:count]


INSIDE, OUTSIDE = drawn(30, 0, 50), drawn(30, 50, 100)


@pytest.fixture(autouse=True)
def _workflows(project, wait):
    make_workflow("quick", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE)
    make_workflow("planned", ["todo", "doing"], todo=QUEUE, doing=WIP, done=COMPLETE)
    configure(project, max_concurrent=100)


@pytest.fixture
def run(wait):
    """Add tasks and finish them by hand: those on "quick" in an hour, and the rest in five."""

    def run(project, names, **fields):
        add(project, *names, **fields)
        tasks = project.tasks.filter(key__in=names)
        quick = [task.key for task in tasks.filter(column__workflow__key="quick")]
        moves.move(project, names, "doing", actor="test")
        wait(1)
        moves.move(project, quick, "done", actor="test")
        wait(4)
        moves.move(project, [name for name in names if name not in quick], "done", actor="test")
        return len(quick)

    return run


def trials(*args):
    out = StringIO()
    call_command("trials", *args, "--json", stdout=out)
    return json.loads(out.getvalue())


def arms(count="tasks", *args):
    return tuple(arm[count] for arm in trials(*args)[0]["arms"].values())


def page(client, project):
    return words(client.get(url("workflows_project_flow", project.pk)))


def sweep():
    Sweep.objects.all().delete()
    jobs.sweep()


def test_the_share_is_compared_with_those_that_could_have_been_in_it(
    project, run, api, admin_client
):
    run(project, keys(3, "before"), labels=["web"])
    urgent = RuleSpec("urgent", "starter-simple", priorities=("urgent",))
    save_rules(project, [urgent, replace(TRIAL, labels=("web",))])
    moves.move(project, ["before0"], "doing", actor="test")  # reopened, which is no start
    chosen = run(project, keys(60), labels=["web"])
    run(project, keys(3, "unlabelled"))
    run(project, keys(3, "taken earlier"), labels=["web"], priority="urgent")
    run(project, keys(3, "by a person"), labels=["web"], workflow="quick")
    add(project, "imported at work", labels=["web"], column="doing")

    [trial] = trials("shop")
    assert arms() == arms("finished") == (chosen, 60 - chosen)
    time = trial["measures"]["time"]
    assert time["verdict"] == "lower"
    assert time["low"] < 1 / 5 < time["high"] < 1
    assert trial["measures"]["cost"] == dict.fromkeys(time) | {"withheld": False}
    assert api("GET", "/trials").json() == [trial]
    assert trial["summary"].startswith(
        "Compared with “Simple (starter-simple)”, the workflow “Quick” takes 0."
    )
    assert trial["summary"] in page(admin_client, project)
    out = StringIO()
    call_command("trials", stdout=out)
    assert trial["summary"] in out.getvalue()
    with pytest.raises(CommandError, match='no project "nope"'):
        trials("nope")


def test_an_arm_is_settled_at_the_start(project):
    save_rules(project, [TRIAL])
    by_hand, by_rule = INSIDE[:2]
    add(project, by_hand, by_rule)
    select(project, [by_hand], "starter-simple")
    tick(project)
    select(project, [by_hand], None)
    select(project, [by_rule], "starter-simple")
    tick(project)
    assert list(Enrolment.objects.values_list("task__key", "inside")) == [(by_rule, True)]


@pytest.mark.parametrize("reported", ["files", "changed_files"])
def test_files_that_a_plan_reports_change_no_arm(project, api, reported):
    configure(project, default_workflow="planned")
    schema = RuleSpec("schema", "planned", files=("db/**",))
    save_rules(project, [schema, replace(TRIAL, files=("web/**",))])
    add(project, OUTSIDE[0], files=["web/a.py"])
    add(project, INSIDE[0], OUTSIDE[1])
    tick(project)
    for claim in [api.claim() for _ in range(3)]:
        key = claim["task"]["key"]
        files = ["db/a.sql"] if key == OUTSIDE[0] else [f"web/{key}.py"]
        api.end(claim, **{reported: files})
    assert project.tasks.filter(started=True).count() == 3
    assert list(Enrolment.objects.values_list("task__key", "inside")) == [(OUTSIDE[0], False)]


def test_a_requirement_is_no_trial_and_takes_no_task_from_one(project, run):
    save_rules(project, [RuleSpec("careful", approval=True), TRIAL])
    run(project, [*INSIDE[:2], *OUTSIDE[:3]])
    assert ([each["rule"] for each in trials()], arms()) == (["trial"], (2, 3))


def test_a_task_outside_one_trial_can_be_in_the_next(project, run):
    save_rules(project, [TRIAL, RuleSpec("next", "starter-simple", share=50)])
    run(project, [*INSIDE[:3], *OUTSIDE[:4]])
    assert [sum(arm["tasks"] for arm in each["arms"].values()) for each in trials()] == [7, 4]


def test_own_time_has_waits_for_people_and_timers_but_no_queueing(project, api, wait, work):
    soak = hold("timer", durationMs=2 * HOUR * 1_000)
    columns = {"todo": QUEUE, "doing": WIP, "check": REVIEW, "soak": soak, "done": COMPLETE}
    make_workflow("long", ["todo", "doing"], **columns)
    save_rules(project, [replace(TRIAL, workflow="long")])
    task = [add(project, INSIDE[0]).key]
    wait(30)  # for an agent to plan it
    tick(project)
    claim = api.claim(lease_seconds=12 * HOUR)
    configure(project, paused=True)
    wait(1)
    api.end(claim, cost=2)
    wait(9)  # for a slot
    flags.pause(project, task, actor="test")
    wait(0.5)
    flags.resume(project, task, actor="test")
    wait(9)
    configure(project, paused=False)
    tick(project)
    wait(9)  # for an agent
    work(3, question="Which?")
    wait(0.25)
    flags.answer(project, task[0], "This.", actor="test")
    wait(9)
    work(4, cost=3)
    wait(8)
    flags.clear(project, task, actor="test")
    wait(9)  # for a place
    tick(project)
    wait(2 + 9)  # for the timer, and a place
    tick(project)
    row = Enrolment.objects.get()
    assert row.own_seconds / HOUR == pytest.approx(1 + 0.5 + 3 + 0.25 + 4 + 8 + 2)
    assert (row.work_seconds / HOUR, row.cost, row.trouble) == (pytest.approx(8), 5, False)


def test_a_click_that_lifts_no_wait_makes_no_queueing_own_time(project, api, wait, work):
    save_rules(project, [replace(TRIAL, workflow="planned")])
    task = [add(project, INSIDE[0]).key]
    tick(project)
    claim = api.claim(lease_seconds=12 * HOUR)
    configure(project, paused=True)
    wait(1)
    api.end(claim)
    wait(9)  # for a slot
    assert flags.clear(project, task, actor="test") == 1
    configure(project, paused=False)
    tick(project)
    api.end(api.claim(), "fail", error="broke")
    wait(9)  # for an agent
    assert flags.resume(project, task, actor="test") == 1
    work(3)
    assert Enrolment.objects.get().own_seconds / HOUR == pytest.approx(1 + 3)


@pytest.mark.parametrize("skip", [flags.clear, flags.end_planning])
def test_a_wait_for_a_planning_agent_is_queueing_though_a_person_ends_it(
    project, api, wait, work, skip
):
    save_rules(project, [replace(TRIAL, workflow="planned")])
    task = [add(project, INSIDE[0]).key]
    tick(project)
    claim = api.claim(lease_seconds=12 * HOUR)
    wait(1)
    api.end(claim, "fail", error="broke")
    wait(9)
    assert skip(project, task, actor="test") == 1
    tick(project)
    work(3)
    assert Enrolment.objects.get().own_seconds / HOUR == pytest.approx(1 + 3)


def crowded_trial(project, api, wait, seed, tasks):
    """Two agents and two slots for a backlog. Returns the verdicts of all looks, and the work."""
    dice, names = Random(seed), keys(tasks, f"{seed}-")
    configure(project, default_workflow="planned", max_concurrent=2)
    save_rules(project, [TRIAL])
    add(project, *names)
    tick(project)
    now, busy, worked, seen = 0, [], dict.fromkeys(names, 0), set()
    while True:
        while len(busy) < 2 and (claim := api.claim(lease_seconds=12 * HOUR)):
            key = claim["task"]["key"]
            seconds = {"todo": 120, "doing": 330}[claim["task"]["column"]]
            seconds *= dice.lognormvariate(0, 0.3)
            worked[key] += seconds
            heapq.heappush(busy, (now + seconds, key, claim))
        if not busy:
            return seen, worked
        then, _, claim = heapq.heappop(busy)
        wait((then - now) / HOUR)
        now = then
        api.end(claim)
        seen.add(result_of(Trial.objects.get()).measures["time"].verdict)


def test_with_more_tasks_than_agents_dropping_the_plan_is_not_slower(project, api, wait):
    seen, worked = crowded_trial(project, api, wait, seed=0, tasks=40)
    assert "higher" not in seen
    own = dict(Enrolment.objects.values_list("task__key", "own_seconds"))
    assert own == pytest.approx(worked, abs=0.01)


def test_only_draws_that_never_changed_sides_are_compared(project, run, admin_client):
    save_rules(project, [replace(TRIAL, share=20)])
    low, middle, high = drawn(4, 0, 20), drawn(6, 20, 50), drawn(8, 50, 100)
    run(project, low[:2] + middle[:3] + high[:4])
    save_rules(project, [TRIAL])
    run(project, low[2:] + middle[3:] + high[4:])
    save_rules(project, [replace(TRIAL, share=30)])
    assert (arms(), arms("counted")) == ((7, 11), (4, 8))
    assert "Left out: 6 tasks" in page(admin_client, project)


def test_the_count_waits_seven_days_for_a_task(project, run, wait, admin_client):
    save_rules(project, [TRIAL])
    stuck = add(project, INSIDE[0])
    tick(project)
    run(project, OUTSIDE[:3])
    assert (arms("finished"), arms("counted")) == ((0, 3), (0, 0))
    assert f"The comparison is waiting for {stuck}" in page(admin_client, project)
    wait(7 * 24)
    assert (arms("unfinished"), arms("counted")) == ((1, 0), (1, 3))
    moves.move(project, [stuck.key], "done", actor="test")
    assert arms("unfinished") == (1, 0)


def test_deleting_changes_no_observation_but_gives_up_an_open_task(project, run):
    save_rules(project, [TRIAL])
    run(project, INSIDE[:2])
    add(project, INSIDE[2])
    tick(project)
    delete_tasks(project, INSIDE[:3], actor="test")
    assert (arms("finished"), arms("unfinished")) == ((2, 0), (1, 0))


def test_a_task_that_fails_in_planning_is_enrolled_and_closing_it_is_no_finish(project, wait, work):
    save_rules(project, [replace(TRIAL, workflow="planned")])
    add(project, INSIDE[0])
    for _ in range(3):
        assert arms() == (0, 0)
        wait(1)
        work(1, "fail")
    assert (arms(), arms("unfinished")) == ((1, 0), (0, 0))
    moves.move(project, INSIDE[:1], "done", actor="test")
    assert (arms(), arms("unfinished")) == ((1, 0), (1, 0))


@pytest.mark.parametrize(
    "rules", [[], [replace(TRIAL, share=100)], [replace(TRIAL, workflow="planned")]]
)
def test_the_result_is_kept_as_it_was_at_the_end(project, run, wait, admin_client, rules):
    save_rules(project, [TRIAL])
    run(project, keys(40))
    add(project, "finishes later", "is deleted later")
    tick(project)
    [before] = trials()
    save_rules(project, rules)
    moves.move(project, ["finishes later"], "done", actor="test")
    delete_tasks(project, ["is deleted later"], actor="test")
    wait(8 * 24)
    after = trials()[-1]
    assert after["ended"]
    assert after | {"ended": None} == before
    assert before["summary"] in page(admin_client, project)


def test_the_sweep_sees_a_share_that_sql_changed(project):
    save_rules(project, [TRIAL])
    Rule.objects.update(share=70)
    sweep()
    assert Trial.objects.values_list("share", flat=True).get() == 70


@pytest.mark.parametrize("owner", ["project", "site"])
def test_the_first_verdict_is_told_once(project, run, owner):
    target, _ = add_target("json://localhost/all", None)
    add_target("json://localhost/other", make_project("other"))
    save_rules({"project": project, "site": None}[owner], [TRIAL])
    sweep()
    assert not Notice.objects.exists()
    run(project, keys(60))
    sweep()
    sweep()
    told = Notice.objects.values_list("target", "kind", "detail")
    assert list(told) == [(target.pk, "verdict", trials()[0]["summary"])]


def test_a_rule_of_the_site_is_one_trial_over_all_projects(project, run, api):
    save_rules(None, [TRIAL])
    other = make_project("other", max_concurrent=100)
    here, there = run(project, keys(10)), run(other, keys(10))
    assert arms("tasks", "shop") == (here, 10 - here)
    assert api("GET", "/api/v1/projects/other/trials").status_code == 404
    delete_project(other)
    assert arms("finished") == (here + there, 20 - here - there)


def test_only_starts_and_finishes_cost_queries_and_as_many_for_any_number(project):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            tick(project)
        return [query["sql"] for query in captured]

    save_rules(project, [TRIAL])
    costs = []
    for names in (keys(4, "few"), keys(40, "many")):
        add(project, *names)
        starting = queries()
        flags.clear(project, names, actor="test")
        costs.append([sum("enrolment" in sql for sql in each) for each in (starting, queries())])
    assert costs == [[1, 2], [1, 2]]
    add(project, "at work")
    tick(project)
    assert not [sql for sql in queries() if "trial" in sql or "enrolment" in sql]


@pytest.mark.parametrize("owner", ["project", "site"])
def test_its_buttons_lead_to_a_preview_and_change_nothing(project, admin_client, owner):
    owner = {"project": project, "site": None}[owner]
    save_rules(owner, [TRIAL])
    add(project, *keys(10))
    [trial] = admin_client.get(url("workflows_project_flow", project.pk)).context["trials"]
    for button in ("give_all", "end"):
        assert "Confirm" in words(admin_client.get(trial[button]))
    assert stored_rules(owner) == [TRIAL]


def told(edit):
    return " ".join(each.text for each in preview(edit).consequences)


def test_a_mistyped_share_is_warned_of_and_its_undo_restores_the_verdict(project, run):
    save_rules(project, [TRIAL])
    run(project, INSIDE + OUTSIDE)
    before = trials()
    assert before[0]["summary"].startswith(
        "Compared with “Simple (starter-simple)”, the workflow “Quick” takes 0."
    )
    mistyped = SetRules("shop", [replace(TRIAL, share=5)])
    assert f"loses {len(set(INSIDE) - set(drawn(30, 0, 5)))} of its 60 tasks" in told(mistyped)
    changes = commit(mistyped, actor="test")
    assert told(inverse(*changes)) == (
        'The trial "trial" of shop would go on at 50%, and keep its tasks.'
    )
    undo(*changes)
    assert trials() == before


def test_undoing_its_end_resumes_a_trial_with_what_finished_meanwhile(project, run):
    save_rules(project, [TRIAL])
    run(project, INSIDE[:5])
    add(project, OUTSIDE[0])
    tick(project)
    ending = SetRules("shop", [replace(TRIAL, share=0)])
    assert "would end" in told(ending)
    changes = commit(ending, actor="test")
    moves.move(project, OUTSIDE[:1], "done", actor="test")
    assert arms("finished") == (5, 0)
    undo(*changes)
    assert ([each["ended"] for each in trials()], arms("finished")) == ([None], (5, 1))


@pytest.mark.parametrize("of_the_site", [False, True])
def test_making_the_tried_workflow_the_default_ends_the_trial(project, run, of_the_site):
    save_rules(None if of_the_site else project, [TRIAL])
    run(project, INSIDE[:2])
    adopting = Configure("shop", {"default_workflow": "quick"})
    assert "would end, as one of its arms would follow another workflow" in told(adopting)
    changes = commit(adopting, actor="test")
    sweep()
    run(project, OUTSIDE[:2])
    assert ([bool(each["ended"]) for each in trials()], arms()) == ([True], (2, 0))
    undo(*changes)
    assert [each["ended"] for each in trials()] == [None]


def test_a_later_rule_ends_a_trial_only_if_it_takes_its_other_tasks(project, run):
    bugs = replace(TRIAL, labels=("bug",))
    save_rules(project, [bugs])
    run(project, INSIDE[:2], labels=["bug"])
    assert not told(SetRules("shop", [bugs, RuleSpec("docs", "planned", labels=("docs",))]))
    everything = SetRules(None, [RuleSpec("all", "planned")])
    assert "A new trial would begin" in told(everything)
    changes = commit(everything, actor="test")
    assert (len(trials()), arms()) == (2, (0, 0))
    undo(*changes)
    assert (len(trials()), arms()) == (1, (2, 0))


def test_the_sweep_ends_a_trial_whose_default_was_changed_by_sql(project):
    save_rules(project, [TRIAL])
    ProjectConfig.objects.update(default_workflow=Workflow.objects.get(key="planned"))
    sweep()
    assert [bool(each["ended"]) for each in trials()] == [False, True]
