import re
from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.admin.common.pages import url
from scheduling.agents.proposals import propose
from scheduling.agents.tokens import issue_token
from scheduling.models import Event, Lease, Sweep, Token
from scheduling.tasks.edits import TaskEdit
from tests.factories import (
    CAPACITY,
    COMPLETE,
    INTAKE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    configure,
    keys,
    make_project,
    make_workflow,
    tick,
)
from tests.integration.admin.browsing import submit, words
from workflows.models import Task


def test_with_no_data_it_shows_the_first_steps(operator):
    assert "First steps Add a project" in words(operator.get(url("index")))


def test_overdue_ticks_say_what_to_start(operator):
    assert "Start tickboard up" in words(operator.get(url("index")))
    Sweep.objects.update_or_create(pk=1, defaults={"finished_at": timezone.now()})
    assert "overdue" not in words(operator.get(url("index")))


def test_a_project_shows_its_work_against_its_limit(operator, project):
    add(project, *keys(7))
    add(project, "old", column="done")
    tick(project)
    assert "shop 2 of 2 5 " in words(operator.get(url("index")))


def test_approvals_and_root_blockers_of_all_projects_are_listed(operator, project):
    other = make_project("blog")
    add(project, "A", column="doing", awaiting_approval=True)
    add(other, "B", paused=True)
    add(other, "C", "D", depends_on=["B"])
    tick(other)
    text = words(operator.get(url("index")))
    assert "1 task to approve A Task A shop" in text
    assert "B Task B blog is paused holds up 2 tasks" in text


def test_retry_all_resumes_every_failure_and_nothing_else(operator, project):
    add(project, *keys(12), paused=True)
    add(make_project("blog"), "B", paused=True)
    Task.objects.exclude(key="T0").update(failures=3, last_error="Trace\nno tests ran")
    page = operator.get(url("index"))
    assert "Paused after 3 failures: no tests ran" in words(page)
    assert "Resumed 12 tasks" in words(submit(operator, page, "select_across"))
    assert [task.key for task in Task.objects.filter(paused=True)] == ["T0"]


def test_retry_all_takes_no_task_that_failed_after_the_page_was_drawn(operator, project):
    add(project, "seen", paused=True)
    Task.objects.update(failures=3)
    page = operator.get(url("index"))
    add(project, "unseen", paused=True)
    Task.objects.update(failures=3)
    assert "unseen" in words(submit(operator, page, "select_across"))
    assert Task.objects.get(key="unseen").paused


def test_all_that_only_a_person_can_move_is_listed_by_what_it_needs(operator, db):
    make_workflow("checked", todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    project = make_project(workflow="checked")
    add(project, "unreviewed", "closed", column="review")
    add(project, *keys(7), paused=True)
    add(project, "queued")
    make_workflow("inbox", inbox=INTAKE, ready=CAPACITY, doing=WIP, done=COMPLETE)
    add(project, "new", workflow="inbox")
    configure(project, paused=True)
    tick(project)
    closed = {"cleared": True, "pr_url": "https://example.org/1", "pr_state": "closed"}
    project.tasks.filter(key="closed").update(**closed)
    text = words(operator.get(url("index")))
    assert "1 task with an unmerged pull request closed Task closed" in text
    assert "Closed without a merge: https://example.org/1" in text
    assert "1 task to approve unreviewed Task unreviewed shop in “review”" in text
    assert "Allow the move to “ready”" in text
    assert re.search("7 tasks paused T0 .* T4 Task T4 [^T]* 2 more", text)
    assert "queued" not in text
    listed = operator.get(url("workflows_task_changelist", need="paused")).context["cl"]
    assert {task.key for task in listed.result_list} == set(keys(7))


def test_a_question_is_answered_on_the_overview(operator, project):
    task = add(project, "A", column="doing")
    Task.objects.update(question="**Which** port?")
    page = operator.get(url("index"))
    assert "1 task to answer A Task A" in words(page)
    assert "<strong>Which</strong> port?" in page.text
    after = words(submit(operator, page, "note", note="8080", do="answer"))
    assert "Answered A." in after
    assert "No task needs a person" in after
    assert task.events.get(kind="answer").text == "8080"


def test_a_proposal_is_told_from_finished_work_and_names_its_origin(operator, project):
    origin = add(project, "A", column="doing", awaiting_approval=True)
    propose(project, origin, [TaskEdit(key="P", title="Tidy", description="*Why*")], actor="bot")
    text = words(operator.get(url("index")))
    assert "1 task to approve A Task A" in text
    assert "1 task proposed by agents P Tidy" in text
    assert "Proposed by the agent that worked on A. Why Approve Delete" in text


def test_an_approval_shows_how_the_report_begins(operator, project):
    task = add(project, "A", column="doing", awaiting_approval=True)
    Event.objects.create(task=task, kind="output", text="Old")
    Event.objects.create(task=task, kind="output", text="# Plan\n\nUse `<b>` & *go*")
    assert "Plan\nUse &lt;b&gt; &amp; go" in operator.get(url("index")).text


def test_work_that_no_agent_takes_is_a_warning(operator, project):
    add(project, "A", "B", column="doing")
    assert "No agent is taking work in shop (2 tasks ready" in words(operator.get(url("index")))
    issue_token("robot", [project])
    Token.objects.update(last_seen_at=timezone.now())
    assert "No agent is taking" not in words(operator.get(url("index")))


def test_an_agent_is_shown_with_its_live_leases_only(operator, project):
    token, _ = issue_token("robot", [project])
    for key, seconds in (("held", 60), ("lost", -60)):
        expiry = timezone.now() + timedelta(seconds=seconds)
        task = add(project, key, column="doing")
        Lease.objects.create(project=project, task=task, token=token, seconds=60, expires_at=expiry)
    text = words(operator.get(url("index")))
    assert "robot never seen held Task held" in text
    assert "Task lost" not in text


def test_each_part_needs_its_own_permission(staff, project):
    add(project, "secret", column="doing", awaiting_approval=True)
    issue_token("robot", [project])
    text = words(staff("onlooker", permissions=["view_project"]).get(url("index")))
    assert "shop 1 of 2" in text
    assert "secret" not in text
    assert "robot" not in text


@pytest.mark.parametrize("page", ["/admin/", "/admin/workflows/task/?need=approval"])
def test_approvals_are_listed_oldest_first_with_their_size_and_cost(api, admin_client, page):
    for key, priority in (("OLDER", "low"), ("NEWER", "urgent")):
        add(api.project, key, workflow="starter-agent", column="review", priority=priority)
        diff = "--- a/a\n+++ b/a\n-one\n+two\n+three\n"
        api.end(api.claim(), commit="c1", changed_files=["a"], diff=diff, cost=7.25)
    text = admin_client.get(page).text
    assert text.index("OLDER") < text.index("NEWER")
    assert (text.count("+2 \N{MINUS SIGN}1 in 1 file"), text.count("7.25")) == (2, 2)


def test_a_viewer_reads_a_question_and_is_offered_no_answer(api, operator, staff):
    task = add(api.project, "A")
    tick(api.project)
    api.end(api.claim(), "finish", question="Drop the old table?")
    viewer = staff("viewer", "Viewer")
    for address in (url("index"), url("workflows_task_change", task.pk)):
        assert 'value="answer"' in operator.get(address).text
        page = viewer.get(address).text
        assert ("Drop the old table?" in page, 'value="answer"' in page) == (True, False)
