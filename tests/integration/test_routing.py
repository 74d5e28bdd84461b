"""A task goes only to an agent that has all that it needs."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduling.agents.unmet import defer_unmet
from scheduling.files.fusion import export_workflow
from scheduling.files.tasks.writing import export_tasks
from scheduling.monitoring.unattended import unattended_projects
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    describe,
    drain,
    edit,
    import_workflow,
    keys,
    make_project,
    make_workflow,
    save_rules,
)
from workflows.definition import StepSpec
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache


def claimed(api, **body):
    claim = api.claim(**body)
    return claim and claim["task"]["key"]


def said(project, key):
    return ". ".join(wait["text"] for wait in describe(project, key)["waiting"])


@pytest.fixture
def careful(db):
    review = StepSpec("review", "review", "Review it.", needs="reviewer")
    return make_workflow("careful", [review], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)


def test_each_agent_gets_the_first_task_that_it_covers(api):
    add(api.project, "BOTH", column="doing", needs=["GPU", "careful"])
    add(api.project, "GPU", column="doing", needs=["gpu"])
    add(api.project, "P1", "P2", "P3", column="doing")
    assert claimed(api) == "P1"
    assert [claimed(api, has=["Gpu"], only_needed=True) for _ in "12"] == ["GPU", None]
    assert [claimed(api, has=["gpu", "careful"]) for _ in "12"] == ["BOTH", "P2"]


def test_the_needs_of_the_task_its_step_and_its_requirement_add_up(api, careful):
    save_rules(api.project, [RuleSpec("big", labels=["size:l"], needs=["careful"])])
    add(api.project, "A", workflow="careful", column="doing", labels=["size:l"], needs=["gpu"])
    assert api.claim(has=["gpu"]) is None
    api.end(api.claim(has=["gpu", "careful"]))
    assert describe(api.project, "A")["needs"] == ["careful", "gpu", "reviewer"]
    assert api.claim(has=["gpu", "careful"]) is None
    assert claimed(api, has=["gpu", "careful", "reviewer"], only_needed=True) == "A"


def test_planning_is_routed_over_all_of_a_tokens_projects(api):
    other = make_project("other", "starter-agent")
    api.token.projects.add(other)
    add(other, "GPU", needs=["gpu"], priority="urgent")
    add(api.project, "A", column="doing")

    def anywhere(**body):
        response = api("POST", "/api/v1/claims", body)
        return response.content and response.json()["task"]["key"]

    assert [anywhere(has=["gpu"]), anywhere(), anywhere()] == ["GPU", "A", b""]


def test_a_need_that_is_taken_off_frees_the_task_for_an_idle_agent(api):
    add(api.project, "A", column="doing", needs=["gpu"])
    drain()
    assert api.claim() is None
    edit(api.project, "A", needs=[])
    assert claimed(api) == "A"


@pytest.mark.parametrize("body", [{}, {"has": ["careful"]}, {"columns": ["review"]}])
def test_an_idle_poll_beside_others_work_is_one_query(api, body, django_assert_num_queries):
    add(api.project, "A", column="doing", needs=["gpu"])
    drain()
    assert api.claim(**body) is None
    with django_assert_num_queries(1):
        assert api.claim(**body) is None
    assert claimed(api, has=["gpu"]) == "A"


def test_a_claim_takes_no_more_queries_beside_more_of_others_work(api):
    configure(api.project, default_workflow="starter-agent")
    counts = []
    for prefix, size in (("A", 2), ("B", 2), ("C", 300)):
        add(api.project, *keys(size, prefix), needs=["gpu"], priority="high")
        add(api.project, prefix)
        drain()
        with CaptureQueriesContext(connection) as queries:
            assert claimed(api) == prefix
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_unmet_work_is_told_and_gives_up_its_slots_until_an_agent_comes(api, admin_client):
    add(api.project, *keys(5, "G"), needs=["gpu"], priority="high")
    add(api.project, "PLAIN")
    drain()
    assert api.claim(has=["careful"]) is None
    assert said(api.project, "G0") == "No recent agent has gpu"
    page = admin_client.get("/admin/").text
    assert ("No recent agent has gpu" in page, "can do: careful" in page) == (True, True)
    defer_unmet()
    assert not api.project.tasks.filter(deferred_no_agent=True), "its agent may be just starting"

    api.project.tasks.update(entered_at=timezone.now() - timedelta(minutes=3))
    defer_unmet()
    drain()
    assert [key for key, column in columns(api.project).items() if column == "doing"] == ["PLAIN"]
    assert "No recent agent has gpu" in said(api.project, "G0")
    assert describe(api.project, "G0")["failures"] == 0
    assert [each.tasks for each in unattended_projects(SelectionCache())] == [5]

    assert api.claim(has=["gpu"], only_needed=True) is None
    defer_unmet()
    drain()
    assert claimed(api, has=["gpu"], only_needed=True) == "G0"


def test_an_agent_that_is_busy_still_counts(api):
    add(api.project, "A", "B", column="doing", needs=["gpu"])
    api.claim(has=["gpu"])
    type(api.token).objects.update(last_seen_at=None, offers=None)
    assert said(api.project, "B") == "No agent that has gpu has claimed it yet"


def test_only_needed_with_nothing_to_offer_is_refused(api):
    assert "say what the agent has" in api("POST", "/claims", {"only_needed": True}).text


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json"])
def test_a_tasks_needs_survive_a_file(api, kind, tmp_path):
    assert api("POST", "/tasks", {"title": "A", "needs": ["b", "A"]}).json()["needs"] == ["a", "b"]
    path = tmp_path / f"tasks.{kind}"
    path.write_bytes(export_tasks(api.project.tasks.all(), kind))
    other = make_project("other")
    call_command("import_tasks", "other", str(path))
    assert other.tasks.get().needs == "a\nb"


def test_a_steps_needs_survive_the_set_up_file_and_an_export(api, careful, tmp_path, capsys):
    call_command("dump")
    path = tmp_path / "setup.yaml"
    path.write_text(capsys.readouterr().out.replace("reviewer", "Senior Reviewer"))
    call_command("apply", str(path))
    careful.refresh_from_db()
    copy = import_workflow("a.json", export_workflow(careful).encode(), key="copy")
    assert copy.steps.get().needs == "senior reviewer"
    listed = {w["key"]: w for w in json.loads(api("GET", "/api/v1/workflows").content)["items"]}
    assert listed["copy"]["steps"][0]["needs"] == ["senior reviewer"]


def test_work_that_needs_no_more_agent_is_not_deferred_with_the_unmet(api):
    add(api.project, "BUILT", workflow="starter-release", column="checks", needs=["gpu"])
    add(api.project, "UNMET", column="doing", needs=["gpu"])
    drain()
    api.project.tasks.update(entered_at=timezone.now() - timedelta(minutes=3))
    defer_unmet()
    assert [task.key for task in api.project.tasks.filter(deferred_no_agent=True)] == ["UNMET"]


def test_a_delay_that_an_agent_asked_for_outlasts_the_end_of_an_unmet_need(api):
    add(api.project, "A", column="doing", needs=["gpu"])
    api.project.tasks.update(entered_at=timezone.now() - timedelta(minutes=3))
    defer_unmet()
    api.project.tasks.update(retry_at=timezone.now())
    drain()
    api.end(api.claim(has=["gpu"]), "fail", retry_after=3600, error="No quota.")
    defer_unmet()
    assert api.project.tasks.get().last_error == "No quota."
