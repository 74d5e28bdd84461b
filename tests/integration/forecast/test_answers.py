import json
from datetime import datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.agents import pull_requests
from scheduling.forecast import questions
from scheduling.readers import github
from scheduling.tasks import moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    configure,
    keys,
    make_project,
    make_workflow,
    save_rules,
    sql,
    tick,
)
from tests.integration.forecast.conftest import experienced, forecast
from workflows.definition import StepSpec
from workflows.exceptions import Conflict
from workflows.models import Change
from workflows.rules import RuleSpec


def hours(answer, clock):
    finish = datetime.fromisoformat(answer["finish"]["p50"])
    return round((finish - clock.now) / timedelta(hours=1), 2)


def run(*args):
    out = StringIO()
    call_command("forecast", "shop", *args, stdout=out)
    return out.getvalue()


def test_eight_tasks_in_two_slots_take_two_hours(team, clock):
    add(team.project, *keys(8, "N"))
    answer = forecast(team.project)
    assert (hours(answer, clock), answer["cost"]["p85"]) == (2, 12)
    assert (answer["tasks"], answer["learned_from"], answer["why_not"]) == (8, 12, None)
    assert forecast(team.project) == answer


def test_a_chain_of_dependencies_uses_one_slot(team, clock):
    add(team.project, "A")
    add(team.project, "B", depends_on=["A"], labels=["Launch"])
    add(team.project, "C", depends_on=["B"])
    assert hours(forecast(team.project, task="C"), clock) == 1.5
    by_label = forecast(team.project, label="launch")
    assert (hours(by_label, clock), by_label["cost"]["p50"]) == (1, 1.5)


def test_an_attempt_under_way_has_only_the_rest_of_its_time_to_go(team, clock):
    add(team.project, "A", column="doing")
    team.take_work()
    clock.now += timedelta(minutes=15)
    assert hours(forecast(team.project), clock) == 0.25


def test_what_only_a_person_can_free_is_left_out_and_named(team, clock):
    add(team.project, "PAUSED", paused=True)
    add(team.project, "AFTER", depends_on=["PAUSED"])
    add(team.project, "INBOX", workflow="starter-kanban")
    add(team.project, "FREE")
    answer = forecast(team.project)
    assert (hours(answer, clock), answer["left_out"]) == (0.5, ["PAUSED", "AFTER", "INBOX"])
    one = forecast(team.project, task="AFTER")
    assert (one["finish"], one["why_not"]) == (None, "A person must act on PAUSED first.")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"needs": ["gpu"]}, "No agent that worked here in the last 60 days could take A."),
        ({"workflow": "starter-agent"}, "Nobody has reviewed a task here in the last 60 days"),
        ({"workflow": "starter-release"}, "No external event came in the last 60 days"),
    ],
)
def test_what_the_history_cannot_tell_gets_no_date(team, fields, why):
    add(team.project, "A", **fields)
    assert forecast(team.project)["why_not"].startswith(why)


def test_nine_finished_tasks_are_too_few(team):
    team.project.tasks.filter(key__in=["T0", "T1", "T2"]).delete()
    add(team.project, "A")
    answer = forecast(team.project)
    assert answer["finish"] is None
    assert answer["why_not"].endswith("and there are 9.")


def test_a_project_learns_from_the_site_but_not_from_another_team(team):
    blog = make_project("blog")
    add(blog, "A")
    assert forecast(blog)["learned_from"] == 12
    configure(team.project, team="web")
    assert forecast(blog)["learned_from"] == 0


def test_a_spent_budget_stops_work_until_the_next_month(team, clock):
    configure(team.project, budget=18 + 3)
    add(team.project, *keys(8, "N"))
    assert forecast(team.project)["finish"]["p50"].startswith("2026-02-01")


def test_a_task_waits_for_one_in_another_project(team, clock):
    other = experienced(clock, "api", slots=1)
    add(other.project, "SECRET-1", "SECRET-2")
    second = other.project.tasks.get(key="SECRET-2")
    depend(add(team.project, "A"), second)
    assert hours(forecast(team.project), clock) == 1.5
    other.project.tasks.filter(pk=second.pk).update(paused=True)
    answer = forecast(team.project)
    assert answer["why_not"] == "A task in another project, which has no date, holds up A."


@pytest.mark.parametrize(
    ("habits", "best"),
    [
        ({"slots": 1, "agents": 1}, None),
        ({"slots": 4, "agents": 1}, "agent"),
        ({"workflow": "starter-agent", "most_reviews": 1, "minutes": 5}, "reviewing"),
    ],
)
def test_the_bottleneck_is_the_change_that_helps_most(clock, habits, best):
    team = experienced(clock, **habits)
    team.add(12)
    first = forecast(team.project)["would_help"][0]
    assert first["change"] == (best or "slot")
    assert first["seconds_sooner"] > 0


def test_what_if_changes_nothing_and_takes_no_lock(team, clock, tmp_path):
    add(team.project, *keys(8, "N"))
    (file := tmp_path / "setup.yaml").write_text("projects: {shop: {max_concurrent: 1}}")
    changes = Change.objects.count()
    with CaptureQueriesContext(connection) as seen:
        answers = [
            json.loads(run("--json", *flags))
            for flags in (["--with", file], ["--agents", 1], ["--agents", 4, "--max-concurrent", 4])
        ]
    assert [hours(answer["what_if"], clock) for answer in answers] == [4, 4, 1]
    assert {hours(answer, clock) for answer in answers} == {2}
    assert Change.objects.count() == changes
    assert not [q for q in seen if "UPDATE" in q["sql"] or q["sql"].startswith("INSERT")]


def test_a_review_has_its_price(clock):
    team = experienced(clock, workflow="starter-agent")
    team.add(12, workflow="starter-simple")
    team.take_work()
    team.run()
    team.add(10)
    answer = forecast(team.project, workflow="starter-simple")
    assert (answer["cost"]["p50"], answer["what_if"]["cost"]["p50"]) == (22.5, 15)
    assert answer["what_if"]["finish"]["p50"] < answer["finish"]["p50"]


def test_the_command_answers_in_sentences(team):
    add(team.project, *keys(8, "N"))
    said = run("--max-concurrent", 1)
    assert (
        "Probably by 05:01 today; 85% sure by 05:01 today.\nThe remaining work will cost about 12,"
        in said
    )
    assert "That is 2.0 h later." in said


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--task", "nope"], 'no task "nope"'),
        (["--task", "T1", "--label", "x"], "not both"),
        (["--reviewing", "nan"], "reviewing must be from"),
        (["--workflow", "nope"], 'no workflow "nope"'),
    ],
)
def test_a_bad_question_is_refused(team, flags, error):
    with pytest.raises(CommandError, match=error):
        run(*flags)


def test_too_many_tasks_are_refused(project, monkeypatch):
    monkeypatch.setattr(questions, "MAX_TASKS", 2)
    add(project, "A", "B", "C")
    with pytest.raises(Conflict, match="at most 2 open tasks"):
        forecast(project)


def test_a_cancelled_task_is_no_example_and_gives_its_dependent_no_date(team):
    add(team.project, "A", column="doing")
    add(team.project, "B", depends_on=["A"])
    team.take_work()
    moves.cancel(team.project, ["A"], actor="lead")
    answer = forecast(team.project)
    assert (answer["learned_from"], answer["why_not"]) == (12, "A cancelled task holds up B.")


def test_a_pull_request_waits_as_long_as_past_ones(api, clock):
    configure(api.project, default_workflow="starter-pr")
    for key in keys(10):
        add(api.project, key)
        while claim := api.claim():
            api.end(claim, pr_url=f"https://github.com/a/b/pull/{len(key)}")
        clock.now += timedelta(hours=3)
        pull_requests._record(api.project.tasks.get(key=key), github.Answer(state="merged"))
        tick(api.project)
    add(api.project, "A")
    assert hours(forecast(api.project), clock) == 3


def test_a_waiver_spares_the_review(team, clock):
    merge = StepSpec("merge", "doing", "Merge.", action="merge")
    make_workflow(
        "quick", [StepSpec("work", "doing", "Do."), merge], todo=QUEUE, doing=WIP, done=COMPLETE
    )
    save_rules(team.project, [RuleSpec("docs", only_files=["docs/**"], auto_merge=True)])
    add(team.project, "DOCS", workflow="quick", files=["docs/a.md"])
    add(team.project, "CODE", workflow="quick", files=["src/a.py"])
    answer = forecast(team.project)
    assert (hours(answer, clock), answer["left_out"]) == (0.5, ["CODE"])


def test_an_epic_ends_with_its_last_child_and_costs_what_they_do(team, clock):
    add(team.project, "FIRST")
    add(team.project, "EPIC", epic=True, depends_on=["FIRST"])
    add(team.project, "A", "B", "C", parent="EPIC")
    add(team.project, "EMPTY", epic=True)
    answer = forecast(team.project, task="EPIC")
    assert (hours(answer, clock), answer["cost"]["p50"]) == (1.5, 4.5)
    assert forecast(team.project)["why_left_out"] == "A person must act on EMPTY first."


def test_a_label_on_an_epic_counts_what_its_children_cost(team):
    add(team.project, "EPIC", epic=True, labels=["sale"])
    add(team.project, "A", "B", "C", parent="EPIC")
    add(team.project, "OTHER")
    assert forecast(team.project, label="sale")["cost"]["p50"] == 4.5


def depend(task, other):
    insert = "INSERT INTO workflows_dependency (task_id, depends_on_id) VALUES (%s, %s)"
    sql(insert, task.pk, other.pk)


@pytest.mark.parametrize("asked", [{}, {"max_concurrent": 1}, {"workflow": "starter-simple"}])
def test_a_project_with_no_history_gives_its_dependents_no_date(team, clock, asked):
    other = make_project("api")
    configure(other, team="core")
    depend(add(team.project, "A"), add(other, "SECRET"))
    add(team.project, "FREE")
    answer = forecast(team.project, **asked)
    assert hours(answer, clock) == 0.5
    assert answer["why_left_out"] == "A task in another project, which has no date, holds up A."
    assert "SECRET" not in json.dumps(answer)


def test_another_projects_task_that_its_next_tick_finishes_holds_nothing_up(team, clock):
    other = make_project("api")
    depend(add(team.project, "A"), add(other, "DONE", column="doing"))
    other.tasks.update(cleared=True)
    assert hours(forecast(team.project), clock) == 0.5


def test_it_does_not_tell_that_another_projects_task_was_cancelled(team):
    other = make_project("api")
    depend(add(team.project, "A"), add(other, "SECRET"))
    moves.cancel(other, ["SECRET"], actor="lead")
    why = forecast(team.project)["why_not"]
    assert why == "A task in another project, which has no date, holds up A."
