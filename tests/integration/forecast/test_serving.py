import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from scheduling import jobs
from scheduling.admin.common.pages import url
from scheduling.forecast import serving
from scheduling.forecast.questions import ForecastQuestion
from scheduling.models import StoredForecast, Sweep
from tests.factories import add, configure, drain, keys
from tests.integration.admin.browsing import form_in, submit, words
from tests.integration.admin.test_rules import FORM, open_list, with_a_rule
from tests.integration.conftest import Api
from workflows.exceptions import Conflict
from workflows.models import Change, Workflow


@pytest.fixture
def project(team):
    add(team.project, *keys(8, "N"))
    drain()
    return team.project


def test_the_route_answers_202_until_the_cluster_has_an_answer(client, project):
    api = Api(client, project)
    assert api("GET", "/forecast").status_code == 202
    assert api("GET", "/forecast?task=nope").status_code == 404
    drain()
    answer = api("GET", "/forecast").json()
    assert (answer["finish"]["p50"], answer["futures"]) == ("2026-01-05T05:01:00Z", 8)
    assert drain() == []


def test_slices_give_the_same_answer_and_let_other_jobs_between(project, monkeypatch):
    serving.ask(ForecastQuestion(project))
    drain()
    whole = StoredForecast.objects.get().answer
    StoredForecast.objects.all().delete()
    monkeypatch.setattr(serving, "SLICE_SECONDS", 0)
    serving.ask(ForecastQuestion(project))
    for _ in range(4):
        serving.work_a_slice()
    first = StoredForecast.objects.get()
    assert (first.pending, first.answer["futures"], first.answer["would_help"]) == (True, 4, [])
    add(project, "LATE")
    assert "tick_project" in drain()[:-1]
    assert StoredForecast.objects.get().answer == whole


def test_one_worker_forecasts_at_a_time_and_the_sweep_outlives_it(project, clock):
    serving.ask(ForecastQuestion(project))
    Sweep.objects.update_or_create(pk=1, defaults={"forecasting_since": timezone.now()})
    drain()
    assert StoredForecast.objects.get().pending
    clock.now += timedelta(minutes=2)
    jobs.sweep()
    drain()
    assert StoredForecast.objects.get().answer["finish"]


def test_too_many_questions_at_once_are_refused(project):
    for number in range(serving.MAX_PENDING):
        serving.ask(ForecastQuestion(project, label=str(number)))
    with pytest.raises(Conflict, match="are being made"):
        serving.ask(ForecastQuestion(project))


def test_the_page_shows_the_last_answer_while_it_makes_the_next(project, admin_client):
    path = url("workflows_project_forecast", project.pk)
    assert "Making the forecast" in words(admin_client.get(path))
    drain()
    text = words(admin_client.get(path))
    assert "Probably by 05:01 today" in text
    assert "6 A slot" in text
    configure(project, max_concurrent=1)
    text = words(admin_client.get(path))
    assert "Probably by 05:01 today" in text
    assert "Updating the forecast" in text
    drain()
    assert "Probably by 06:31 today" in words(admin_client.get(path))


def test_the_page_asks_what_if_and_names_a_fault_of_the_question(project, admin_client):
    path = url("workflows_project_forecast", project.pk, agents=1)
    admin_client.get(path)
    drain()
    assert "That is 2.0 h later." in words(admin_client.get(path))
    assert 'No task "<b>"' in words(admin_client.get(f"{path}&task=<b>"))


def test_a_tasks_page_has_its_date(project, admin_client):
    task = project.tasks.get(key="N2")
    path = url("workflows_project_task_date", project.pk, id=task.pk)
    assert path in admin_client.get(url("workflows_task_change", task.pk)).text
    admin_client.get(path)
    drain()
    assert "Probably by 04:01 today" in admin_client.get(path).text


def price(client, page, having):
    """Send the preview's form again, as its script does."""
    assert "data-price" in page.text
    assert not StoredForecast.objects.exists()
    changes = Change.objects.count()
    attrs, values = form_in(page.text, having)
    parts = client.post(
        attrs.get("action") or page.wsgi_request.get_full_path(), values | {"forecast": "yes"}
    ).text
    drain()
    assert Change.objects.count() == changes
    return " ".join(client.get(unescape(re.search(r'data-load="(.*?)"', parts)[1])).text.split())


def test_a_configs_preview_tells_its_price(project, admin_client):
    form = admin_client.get(url("workflows_projectconfig_change", project.pk))
    page = submit(admin_client, form, "max_concurrent", max_concurrent=4)
    assert "<dt>With this edit</dt><dd>Probably by" in price(admin_client, page, "max_concurrent")


def test_a_switchs_preview_tells_what_it_would_leave_without_a_date(project, admin_client):
    ids = ",".join(str(task.pk) for task in project.tasks.filter(started=False))
    form = admin_client.get(url("workflows_taskworkflowselection_switch", ids=ids))
    page = submit(admin_client, form, "ids", workflow="starter-release")
    assert "The forecast leaves out 6 tasks" in price(admin_client, page, "ids")


def test_a_workflows_preview_tells_its_price(project, admin_client):
    simple = Workflow.objects.get(key="starter-simple")
    form = admin_client.get(url("workflows_workflow_change", simple.pk))
    limit = re.findall(r'name="([\w-]+-limit)"', form.text)[1]
    configure(project, max_concurrent=3)
    page = submit(admin_client, form, limit, {limit: 1})
    assert "With this edit" in price(admin_client, page, limit)


def test_a_rules_preview_tells_its_price(project, admin_client):
    rules = open_list(admin_client, project="shop")
    page = with_a_rule(admin_client, rules, name="all", workflow="starter-release")
    assert "The forecast leaves out 6 tasks" in price(admin_client, page, FORM)


def test_the_answer_to_another_persons_question_cannot_be_opened_by_counting(project, admin_client):
    stored = serving.ask(ForecastQuestion(project, max_concurrent=9))
    path = url("workflows_project_forecast_part", project.pk, id=stored.pk)
    assert admin_client.get(path).status_code == 404


def test_the_page_gives_each_epic_its_date(project, admin_client):
    add(project, "EMPTY", "EPIC", epic=True)
    add(project, "CHILD", parent="EPIC")
    path = url("workflows_project_forecast", project.pk)
    admin_client.get(path)
    drain()
    dated = "EPIC Task EPIC Probably by 05:31 today; 85% sure by 05:31 today."
    assert f"{dated} EMPTY Task EMPTY No date." in words(admin_client.get(path))


def test_a_refusal_takes_the_old_dates_off_the_tasks_pages(project, admin_client, monkeypatch):
    path = url("workflows_project_task_date", project.pk, id=project.tasks.get(key="N0").pk)
    admin_client.get(path)
    drain()
    assert "Probably by" in admin_client.get(path).text
    monkeypatch.setattr("scheduling.forecast.questions.MAX_TASKS", 2)
    StoredForecast.objects.update(asked_at=timezone.now() - serving.FRESH_IF_QUIET)
    admin_client.get(path)
    drain()
    assert "Probably by" not in admin_client.get(path).text
