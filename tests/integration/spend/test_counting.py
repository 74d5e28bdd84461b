import re
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError

from scheduling.admin.common.pages import url
from scheduling.edits.configs import delete_project
from scheduling.tasks import flags
from scheduling.tasks.saving import delete_tasks
from tests.factories import add, configure, describe, make_project, tick
from tests.integration.admin.browsing import words
from tests.integration.spend.conftest import run, spend


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("finish", {}),
        ("finish", {"claim_next": {}}),
        ("finish", {"question": "Which?"}),
        ("fail", {}),
        ("fail", {"retry_later": True}),
        ("send-back", {}),
    ],
)
def test_any_report_counts_once(api, action, body):
    add(api.project, "A", workflow="starter-agent", column="review")
    claim = api.claim()
    for _ in range(2):
        assert api.end(claim, action, cost=1.5, **body).status_code == 200
    other = "finish" if action == "fail" else "fail"
    assert api.end(claim, other, cost=1.5).status_code == 409
    assert spend() == {"shop": 1.5}
    assert spend("--by", "agent") == {"bot": 1.5}
    assert spend("shop", "--by", "workflow") == {"starter-agent": 1.5}
    assert api("GET", "/tasks/A").json()["cost"] == 1.5


@pytest.mark.parametrize("action", ["finish", "fail", "send-back"])
@pytest.mark.parametrize("loss", ["ran out", "paused", "deleted"])
def test_a_report_on_a_lost_lease_counts_once(clock, api, start, action, loss):
    claim = start("A")
    if loss == "ran out":
        clock.now += timedelta(hours=2)
        tick(api.project)
        clock.now += timedelta(hours=2)
        tick(api.project)
    elif loss == "paused":
        flags.pause(api.project, ["A"], actor="test")
    else:
        delete_tasks(api.project, ["A"], actor="test")
    for _ in range(2):
        assert api.end(claim, action, cost=2).status_code == 409
    assert spend() == {"shop": 2}
    for task in api.project.tasks.all():
        assert [event.cost for event in task.events.exclude(cost=None)] == [task.cost] == [2]


@pytest.mark.parametrize("cost", ["-1", "NaN", "Infinity", "-Infinity", "1e999", '"nan"', "1e13"])
def test_a_cost_that_is_no_amount_is_refused(api, start, cost):
    api.end(start("A"), cost=1)
    claim = start("B")
    response = api("POST", f"/claims/{claim['lease']}/finish", f'{{"cost": {cost}}}')
    assert response.status_code in (400, 422)
    assert spend() == {"shop": 1}


def test_deleting_refunds_nothing(api, start, admin_client):
    api.end(start("A"), cost=3)
    delete_tasks(api.project, ["A"], actor="test")
    delete_project(api.project)
    assert spend() == {"shop": 3}
    assert "The site has spent 3.00" in run("spend")
    assert "shop (deleted) 3.00" in words(admin_client.get(url("workflows_project_site_flow")))


def test_months_are_those_of_the_sites_zone(clock, api, start, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for key, hour, cost in (("A", 14, 1), ("B", 15, 2)):
        clock.now = datetime(2030, 3, 31, hour, 30, tzinfo=UTC)
        api.end(start(key), cost=cost)
    assert spend() == spend("--month", "2030-04") == {"shop": 2}
    assert spend("--month", "2030-03") == {"shop": 1}
    assert spend("--month", "2030-03", "--by", "agent") == {"bot": 1}


@pytest.mark.parametrize("month", ["2030-13", "2030-3", "0000-01", "March", ""])
def test_a_month_that_is_none_is_refused(api, month):
    with pytest.raises(CommandError, match="the month must be written like"):
        spend("--month", month)
    assert "the month must be written like" in api("GET", f"/spend?month={month}").text


def test_a_token_reads_its_own_projects_spend(api, start):
    configure(api.project, budget=10)
    api.end(start("A"), cost=0.1)
    api.end(start("B"), cost=0.2)
    make_project("other")
    assert api("GET", "/spend").json() == [{"name": "shop", "spent": 0.3, "budget": 10}]
    assert api("GET", "/spend?by=agent").json() == [{"name": "bot", "spent": 0.3, "budget": None}]
    assert api("GET", "/api/v1/projects/other/spend").status_code == 404
    assert describe(api.project, "B")["cost"] == 0.2


def test_the_pages_and_the_gauges_have_it(clock, api, start, admin_client):
    configure(api.project, budget=10)
    api.end(start("A"), "fail", cost=8)
    other = make_project("other")
    for path in (url("index"), url("workflows_project_flow", api.project.pk)):
        page = words(admin_client.get(path))
        assert "shop 8.00 of 10.00 near its budget" in page
        assert "Mar 15 8.00" in page
        assert ("The whole site 8.00" in page) == (path == url("index"))
    assert "8.00" not in words(admin_client.get(url("workflows_project_flow", other.pk)))
    lines = admin_client.get("/metrics").text.splitlines()
    assert [line for line in lines if re.match("tickboard_.*(spend|budget)", line)] == [
        "tickboard_site_spend 8.0",
        'tickboard_spend{project="shop"} 8.0',
        'tickboard_budget{project="shop"} 10.0',
    ]
