from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from prometheus_client.parser import text_string_to_metric_families

from scheduling.admin.common.pages import url
from scheduling.edits.workflows import starters
from scheduling.flow.figures import Spread
from scheduling.monitoring import flow as metrics
from scheduling.monitoring import housekeeping
from scheduling.tasks import flags, moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    edit,
    make_project,
    make_workflow,
    save_rules,
    save_workflow,
    tick,
)
from tests.integration.admin.browsing import words
from tests.integration.flow.conftest import HOUR, flow
from workflows.models import Column, Workflow
from workflows.rules import RuleSpec
from workflows.traits import trait


def hours(group):
    """The medians of cycle time, time at work and time waiting."""
    return [group[f"{name}_seconds"]["median"] / HOUR for name in ("cycle", "work", "wait")]


def by_hand(project, key, wait, spent, **fields):
    add(project, key, **fields)
    moves.move(project, [key], "doing", actor="test")
    wait(spent)
    moves.move(project, [key], "done", actor="test")


def test_cycle_time_runs_from_the_first_start_with_work_apart_from_waiting(
    project, api, wait, work, admin_client
):
    add(project, "A", workflow="starter-agent")
    wait(50)
    work(1)  # the plan
    wait(2)
    work(3, "fail")
    wait(1)
    work(4)
    work(1, "send-back", note="Add a test.")
    work(2)
    work(1)
    wait(5)
    flags.approve(project, ["A"], actor="test")
    tick(project)
    wait(7)
    edit(project, "A", title="Edited afterwards")

    [group] = flow("shop")
    assert hours(group) == [19, 12, 8]
    assert group["planning_seconds"]["median"] == HOUR  # the work that is outside the cycle
    counts = {name: group[name] for name in ("workflow", "finished", "send_backs", "failures")}
    assert counts == {"workflow": "starter-agent", "finished": 1, "send_backs": 1, "failures": 1}
    assert api("GET", "/flow").json() == [group]
    page = words(admin_client.get(url("workflows_project_flow", project.pk)))
    assert (
        "Plan, build, review (starter-agent): To do 1 60 min 60 min "
        "Plan, build, review (starter-agent): Building 1 9.0 h 2.0 h "
        "Plan, build, review (starter-agent): Review 1 2.0 h 5.0 h"
    ) in page


def test_a_pause_ends_the_time_at_work(project, api, wait, work):
    add(project, "A")
    tick(project)
    api.claim(lease_seconds=12 * HOUR)
    wait(1)
    flags.pause(project, ["A"], actor="test")
    wait(8)
    flags.resume(project, ["A"], actor="test")
    work(2)
    assert hours(flow()[0]) == [11, 3, 8]


def test_a_task_that_no_agent_claimed_is_at_work_in_its_working_columns(project, wait):
    by_hand(project, "A", wait, 6)
    assert hours(flow()[0]) == [6, 6, 0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], (None, None)), ([4], (4, 4)), ([9, 1], (5, 9)), (range(1, 21), (10.5, 17))],
)
def test_the_85th_percentile_is_a_value_that_85_in_100_do_not_pass(values, expected):
    assert Spread.of(values) == expected


def test_a_reopened_task_counts_once_and_only_while_finished(project, wait):
    by_hand(project, "A", wait, 1)
    wait(2)
    moves.move(project, ["A"], "doing", actor="test")
    assert flow() == []
    wait(3)
    moves.move(project, ["A"], "done", actor="test")
    [group] = flow()
    assert (group["finished"], hours(group)) == (1, [6, 4, 2])


def test_archiving_is_no_second_finish(project, wait):
    make_workflow("kept", todo=QUEUE, doing=WIP, done=COMPLETE, old=trait("archived"))
    by_hand(project, "A", wait, 1, workflow="kept")
    wait(24 * 5)
    moves.move(project, ["A"], "old", actor="test")
    assert flow("--days", "4") == []
    assert hours(flow("--days", "6")[0]) == [1, 1, 0]


def test_history_outlives_housekeeping_and_an_edit_of_the_workflow(project, wait, work):
    add(project, "A")
    work(2)
    before = flow()
    todo, doing, done = starters.SIMPLE.columns
    columns = (todo, replace(doing, key="busy"), done)
    edited = replace(starters.SIMPLE, columns=columns, steps=())
    save_workflow(edited, actor="test", replacing=Workflow.objects.get(key=edited.key))
    wait(24 * 29)
    housekeeping.prune()
    assert flow() == before != []
    add(project, "B")
    moves.move(project, ["B"], "done", actor="test")
    revisions = [(g["revision"], g["finished"], g["timed"]) for g in flow("--by", "revision")]
    assert revisions == [(1, 1, 1), (2, 1, 0)]


def test_each_project_has_its_own_figures(project, api, wait):
    by_hand(project, "A", wait, 1)
    by_hand(make_project("other"), "A", wait, 3)
    assert [hours(flow(*scope)[0])[0] for scope in (["shop"], ["other"], [])] == [1, 3, 2]
    assert api("GET", "/api/v1/projects/other/flow").status_code == 404


def test_bad_input_is_named(project, api, admin_client):
    with pytest.raises(CommandError, match="days must be from 1 to 3,650"):
        flow("--days", "9" * 30)
    with pytest.raises(CommandError, match='no project "nope"'):
        flow("nope")
    for query in ("days=0", "days=x", "by=actor"):
        name = query.partition("=")[0]
        assert api("GET", f"/flow?{query}").json()["error"]["message"].startswith(name)
        page = admin_client.get(f"{url('workflows_project_site_flow')}?{query}")
        assert list(page.context["form"].errors) == [name]


def test_the_command_prints_a_table(project, wait):
    by_hand(project, "A", wait, 3)
    out = StringIO()
    call_command("flow", "--by", "revision", stdout=out)
    row = " ".join(out.getvalue().splitlines()[-6].split())
    assert row == "starter-simple 1 1 1 3.0 h 3.0 h 3.0 h 0 s 0 0 -"


def test_the_oldest_work_goes_by_its_first_start(project, wait, work, admin_client):
    add(project, "A")
    work(1, "fail")
    add(project, "B")
    tick(project)
    wait(4)
    tick(project)
    page = words(admin_client.get(url("workflows_project_site_flow")))
    assert "A Task A shop Doing 5.0 h B Task B shop Doing 4.0 h" in page


def test_metrics_name_only_the_busiest_workflows(project, wait, client, monkeypatch):
    monkeypatch.setattr(metrics, "MAX_WORKFLOWS", 1)
    by_hand(project, "old", wait, 1)
    wait(24)
    for key in "AB":
        by_hand(project, key, wait, 1)
    for key in "xyz":
        make_workflow(key, todo=QUEUE, doing=WIP, done=COMPLETE)
        by_hand(project, key, wait, 2, workflow=key)
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {
        (s.name.removeprefix("tickboard_flow_"), *sorted(s.labels.values())): s.value
        for family in families
        for s in family.samples
    }
    finished = {key[1]: value for key, value in samples.items() if key[0] == "finished"}
    assert finished == {"starter-simple": 2, "(others)": 3}
    assert samples["cycle_seconds", "(others)", "median"] == 2 * HOUR


def test_imported_work_distorts_no_figure(project, wait, work, admin_client):
    add(project, "timed")
    work(2)
    add(project, "came finished", column="done")
    add(project, "closed by a later import", paused=True)
    add(project, "closed by a later import", column="done")
    add(project, "came started", column="doing")
    work(9)
    [group] = flow()
    assert (group["finished"], group["timed"], hours(group)) == (2, 1, [2, 2, 0])
    page = words(admin_client.get(url("workflows_project_flow", project.pk)))
    assert "Left out: 2 tasks imported as finished" in page
    assert "Without a cycle time: 1 task" in page


def test_a_start_made_by_sql_is_not_timed(project, work):
    add(project, "A")
    doing = Column.objects.get(workflow__key="starter-simple", key="doing")
    project.tasks.update(column=doing)
    work(1)
    [group] = flow()
    assert (group["finished"], group["cycle_seconds"]["median"]) == (1, None)


def test_figures_can_be_grouped_by_the_rule_that_chose(project, wait):
    save_rules(project, [RuleSpec("bugs", "starter-simple", labels=("bug",))])
    by_hand(project, "A", wait, 1, labels=["bug"])
    by_hand(project, "B", wait, 2)
    assert {g["rule"]: hours(g)[0] for g in flow("--by", "rule")} == {"bugs": 1, None: 2}


def test_an_epic_is_no_work_of_its_own(project, work):
    add(project, "E", epic=True)
    add(project, "A", parent="E")
    work(2)
    assert project.tasks.filter(finished=True).count() == 2
    assert [group["finished"] for group in flow()] == [1]
