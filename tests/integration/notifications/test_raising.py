"""What is worth a notice, and what is not."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from scheduling.models import Notice, Token
from scheduling.notifications.raising import report_unattended
from scheduling.notifications.targets import add_target
from scheduling.tasks import flags
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    edit,
    make_project,
    make_workflow,
    tick,
)
from workflows.models import Task
from workflows.traits import trait

pytestmark = pytest.mark.usefixtures("target")


def notices():
    return list(Notice.objects.values_list("kind", "subject", "detail"))


def test_work_that_needs_approval_is_told_once(api):
    add(api.project, "A", "B", column="doing")
    api.end(api.claim(), needs_approval=True)
    api.end(api.claim())
    edit(api.project, "A", title="Renamed")
    tick(api.project)
    assert notices() == [("approval", "shop A: Task A", "")]


def test_so_is_a_task_that_is_made_or_marked_so(project):
    add(project, "A", awaiting_approval=True)
    add(project, "B")
    edit(project, "B", awaiting_approval=True)
    edit(project, "A", awaiting_approval=False)
    assert [subject for _, subject, _ in notices()] == ["shop A: Task A", "shop B: Task B"]


@pytest.mark.parametrize(("steps", "told"), [([], 1), (["review"], 0)])
def test_a_review_is_told_on_arrival_unless_an_agent_looks_first(steps, told):
    make_workflow("flow", steps, todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    project = make_project(workflow="flow")
    add(project, "A", column="doing")
    flags.clear(project, ["A"], actor="test")
    assert tick(project) == [("A", "review", "released")]
    assert notices() == [("approval", "shop A: Task A", "")] * told


def test_a_question(api):
    add(api.project, "A", column="doing")
    api.end(api.claim(), question="Tabs or spaces?")
    assert notices() == [("question", "shop A: Task A", "Tabs or spaces?")]


def test_only_the_failure_that_pauses_is_told_and_not_its_output(api):
    add(api.project, "A", column="doing")
    for _ in range(3):
        assert notices() == []
        tick(api.project, later=3_600)
        Task.objects.update(retry_at=None)
        api.end(api.claim(), "fail", error="password=hush")
    assert notices() == [("paused", "shop A: Task A", "after 3 failures")]


def test_a_lease_that_runs_out_can_be_that_failure(api):
    add(api.project, "A", column="doing")
    Task.objects.update(failures=2)
    api.claim()
    tick(api.project, later=3_600)
    assert notices() == [("paused", "shop A: Task A", "after 3 failures")]


def test_a_pause_by_send_backs_is_told_and_one_by_a_person_is_not(api):
    make_workflow("flow", ["doing", "review"], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    make_project(workflow="flow", max_send_backs=1)
    add(api.project, "A", column="review")
    add(api.project, "B")
    flags.pause(api.project, ["B"], actor="test")
    api.end(api.claim(), "send-back", note="No tests.")
    [(kind, subject, detail)] = notices()
    assert (kind, subject, "back" in detail) == ("paused", "shop A: Task A", True)


def test_a_task_that_is_held_up_is_told_once_and_without_the_commands_words(api):
    add(api.project, "A", column="doing")
    for needs_person in (False, True, True):
        api.end(api.claim(), "fail", error="A secret", retry_after=0, needs_person=needs_person)
        tick(api.project, 1)
    assert notices() == [("stalled", "shop A: Task A", "held up by the repository or the runner")]


def test_a_stall_is_told_once():
    stalls = trait("stall-detection", timeoutMs=60_000)
    make_workflow("flow", todo=QUEUE, doing=[WIP, stalls], done=COMPLETE)
    project = make_project(workflow="flow")
    add(project, "A", column="doing")
    for later in (0, 100, 200):
        tick(project, later)
    assert notices() == [("stalled", "shop A: Task A", "has stood too long in doing")]


def test_work_with_no_agent_is_told_once_each_time_that_the_agent_goes(api):
    add(api.project, "A", "B", column="doing")
    report_unattended()
    assert notices() == []
    Task.objects.update(entered_at=timezone.now() - timedelta(minutes=5))
    report_unattended()
    report_unattended()
    assert notices() == [("no-agent", "shop", "tasks to claim: 2")]
    for last_seen_at in (timezone.now(), None):
        Token.objects.update(last_seen_at=last_seen_at)
        report_unattended()
    assert len(notices()) == 2


def test_a_projects_target_hears_of_no_other_and_a_url_hears_once(project, hook):
    other = make_project("other")
    own, _ = add_target(f"{hook.url}-shop", project)
    add_target(hook.url, project)
    add(project, "A", awaiting_approval=True)
    add(other, "B", awaiting_approval=True)
    assert [notice.subject for notice in own.notices.all()] == ["shop A: Task A"]
    assert Notice.objects.filter(target__url=hook.url).count() == 2


def test_an_edit_that_is_rolled_back_leaves_no_notice(project):
    with transaction.atomic():
        add(project, "A", awaiting_approval=True)
        assert len(notices()) == 1
        transaction.set_rollback(True)
    assert notices() == []
