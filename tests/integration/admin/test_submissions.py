"""What holds for every form: it acts once, and its typing is never lost."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from scheduling.admin.common.pages import url
from scheduling.admin.submissions import repeats
from scheduling.monitoring import housekeeping
from tests.factories import COMPLETE, QUEUE, WIP, add, configure, make_project, make_workflow
from tests.integration.admin.browsing import form_in, submit, words
from workflows.models import Submission, Task, Workflow


@pytest.fixture
def add_page(operator, project):
    return operator.get(url("workflows_task_add", project=project.pk))


@pytest.fixture
def browser(operator):
    """The same person, in a client that checks CSRF tokens."""
    client = Client(enforce_csrf_checks=True)
    client.force_login(User.objects.get(username="operator"))
    return client


def test_a_repeat_is_answered_as_the_first_was_and_adds_nothing(operator, add_page):
    answers = [submit(operator, add_page, "title", title="<b>Once") for _ in range(2)]
    assert Task.objects.count() == 1
    assert words(answers[0]) == words(answers[1])
    assert "“1 <b>Once” was added" in words(answers[1])


def test_the_same_words_from_a_new_page_are_a_new_task(operator, project, add_page):
    submit(operator, add_page, "title", title="Twice")
    submit(
        operator,
        operator.get(url("workflows_task_add", project=project.pk)),
        "title",
        title="Twice",
    )
    assert Task.objects.count() == 2


def test_a_late_repeat_says_that_it_did_nothing(operator, add_page):
    submit(operator, add_page, "title", title="Once")
    Submission.objects.update(at=timezone.now() - timedelta(hours=1))
    assert "nothing more was done" in words(submit(operator, add_page, "title", title="Once"))
    assert Task.objects.count() == 1


def test_a_refused_form_can_be_sent_again(operator, project, add_page):
    typed = {"title": "Later", "depends_on": "A"}
    submit(operator, add_page, "title", typed)
    add(project, "A")
    assert "was added" in words(submit(operator, add_page, "title", typed))


def test_repeats_at_the_same_moment_act_once(transactional_db):
    make_workflow("own", todo=QUEUE, doing=WIP, done=COMPLETE)
    project = make_project(workflow="own")
    clients = [Client() for _ in range(4)]
    user = User.objects.create_superuser("root")
    for client in clients:
        client.force_login(user)
    path = url("workflows_task_add", project=project.pk)
    _, values = form_in(clients[0].get(path).text, "title")

    def send(client):
        try:
            return client.post(path, values | {"title": "Once"}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, clients)) == [302] * 4
    assert Task.objects.count() == 1


def test_a_repeat_of_a_form_that_was_never_answered_is_not_acted_on(
    operator, add_page, monkeypatch
):
    submit(operator, add_page, "title", title="Once")
    Submission.objects.update(location="")
    monkeypatch.setattr(repeats, "MAX_WAIT_SECONDS", 0.1)
    assert "has not been answered" in words(submit(operator, add_page, "title", title="Once"))
    assert Task.objects.count() == 1


def test_an_old_page_is_a_repeat_only_until_somebody_else_acts(operator, project):
    page = operator.get(url("workflows_projectconfig_change", project.pk))
    for _ in range(2):
        assert "Saved" in words(submit(operator, page, "version", max_concurrent=5))
    configure(project, max_concurrent=9, actor="colleague")
    assert "colleague" in words(submit(operator, page, "version", max_concurrent=5))
    project.config.refresh_from_db()
    assert project.config.max_concurrent == 9


def test_old_submissions_are_forgotten(operator, add_page):
    for title in ("Old", "New"):
        submit(operator, add_page, "title", title=title)
    Submission.objects.filter(messages__icontains="Old").update(at=timezone.now() - timedelta(15))
    housekeeping.prune()
    assert "New" in str(Submission.objects.get().messages)


def test_the_form_of_a_deleted_thing_gives_back_the_typing(operator, project):
    workflow = make_workflow("own", todo=QUEUE, doing=WIP, done=COMPLETE)
    task = add(project, "A", column="doing")
    editor = operator.get(url("workflows_workflow_change", workflow.pk))
    page = operator.get(url("workflows_task_change", task.pk))
    Workflow.objects.filter(pk=workflow.pk).delete()
    project.tasks.all().delete()
    for answer in (
        submit(operator, editor, "description", description="A <long> thought"),
        submit(operator, page, "description", description="A <long> thought"),
        submit(operator, page, "note", note="A <long> thought", do="send_back"),
    ):
        assert "has been deleted" in words(answer)
        assert "A <long> thought" in words(answer)


def test_a_form_sent_after_the_login_expired_can_be_sent_again(browser, project):
    page = browser.get(url("workflows_task_add", project=project.pk))
    del browser.cookies["sessionid"]
    answer = submit(browser, page, "title", title="A long thought")
    assert answer.status_code == 403
    assert "Your login has expired" in answer.text
    assert ">A long thought</pre>" in answer.text
    assert not Task.objects.exists()
    browser.force_login(User.objects.get(username="operator"))
    assert "was added" in words(submit(browser, answer, "title"))


def test_a_form_that_fails_the_csrf_check_does_nothing_and_is_not_offered_again(browser, project):
    page = browser.get(url("workflows_task_add", project=project.pk))
    for token in ("x" * 64, ""):
        answer = submit(browser, page, "title", title="Forged", csrfmiddlewaretoken=token)
        assert answer.status_code == 403
        assert "Send it again" not in answer.text
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    "query", ["column=", "column__in=1,", "id__in=", "priority__exact=", "column__id__exact=-"]
)
def test_a_number_too_large_for_the_database_is_no_error(operator, project, query):
    path = f"{url('workflows_task_changelist')}?{query}{'9' * 23}"
    assert operator.get(path, follow=True).status_code == 200
