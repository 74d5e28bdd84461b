from datetime import UTC, datetime

import pytest
from django.test import Client

from scheduling import jobs
from scheduling.admin.common.pages import url
from scheduling.edits import commit
from scheduling.edits.budgets import SetBudget
from scheduling.models import Notice, Sweep
from scheduling.notifications.targets import add_target
from scheduling.tasks import flags
from tests.factories import (
    add,
    approve,
    columns,
    configure,
    describe,
    drain,
    make_project,
    tick,
    waiting,
)
from tests.integration.admin.browsing import words
from tests.integration.conftest import Api
from tests.integration.spend.conftest import spend


@pytest.fixture(params=["project", "site"])
def owner(request):
    return request.param


@pytest.fixture
def set_budget(project, owner):
    def set_budget(budget):
        if owner == "site":
            commit(SetBudget(budget), actor="test")
        else:
            configure(project, budget=budget)

    return set_budget


def sweep():
    Sweep.objects.all().delete()
    jobs.sweep()
    drain()


def test_at_the_budget_attempts_finish_and_no_more_begin(api, start, owner, set_budget):
    set_budget(1)
    claims = [start(f"T{n}") for n in range(11)]
    for claim in claims[:10]:
        api.end(claim, cost=0.1)
    add(api.project, "to plan", workflow="starter-agent")
    assert start("B") is None
    assert api.end(claims[10], cost=0.1, claim_next={}).json()["next"] is None
    assert columns(api.project)["T10"] == "done"
    [wait] = describe(api.project, "B")["waiting"]
    assert wait["reason"] == "budget"
    assert wait["text"] == f"The {owner}'s budget for this month is spent"
    assert "budget" in waiting(api.project, "to plan")
    set_budget(2)
    assert api.claim()


def test_work_resumes_when_the_month_turns(clock, api, start, set_budget):
    set_budget(1)
    api.end(start("A"), cost=1)
    assert start("B") is None
    clock.now = datetime(2030, 4, 1, tzinfo=UTC)
    sweep()
    assert api.claim()["task"]["key"] == "B"


def test_only_the_sites_budget_binds_another_project(api, start, owner, set_budget):
    set_budget(1)
    api.end(start("A"), cost=1)
    other = Api(Client(), make_project("other"))
    add(other.project, "B")
    tick(other.project)
    assert other("POST", "/api/v1/claims").status_code == {"project": 200, "site": 204}[owner]


def test_an_approved_merge_goes_on(api):
    configure(api.project, budget=1)
    add(api.project, "A", workflow="starter-merge", column="building")
    api.end(api.claim(), commit="c1")
    review = api.claim()
    add(api.project, "first", priority="urgent", column="doing")
    api.end(review, cost=1)
    approve(api.project, "A")
    tick(api.project)
    assert "agent" in waiting(api.project, "A")
    assert [step["key"] for step in api.claim()["steps"]] == ["merge"]


def test_notices_go_once_at_80_and_100_per_cent(clock, api, start, owner, set_budget):
    everything, _ = add_target("json://localhost/all", None)
    add_target("json://localhost/other", make_project("other"))

    def told(key, cost):
        api.end(start(key), cost=cost)
        drain()
        notices = Notice.objects.filter(kind="budget")
        found = [(each.target, each.subject, each.detail.partition(";")[0]) for each in notices]
        notices.delete()
        sweep()
        assert not notices.all()
        return found

    subject = {"project": "shop", "site": "the site"}[owner]
    set_budget(10)
    assert told("A", 7) == []
    assert told("B", 1) == [(everything, subject, "80% reached: 8.00 of 10.00")]
    assert told("C", 1) == []
    assert told("D", 2) == [(everything, subject, "100% reached: 11.00 of 10.00")]
    set_budget(20)
    assert told("E", 9) == [(everything, subject, "100% reached: 20.00 of 20.00")]
    clock.now = datetime(2030, 4, 1, tzinfo=UTC)
    assert told("F", 20) == [(everything, subject, "100% reached: 20.00 of 20.00")]


def test_the_sweep_tells_of_a_budget_that_was_lowered(api, start, set_budget, admin_client):
    add_target("json://localhost/all", None)
    api.end(start("A"), cost=5)
    set_budget(4)
    sweep()
    assert Notice.objects.get(kind="budget").detail.startswith("100% reached")
    assert "budget is spent." in words(admin_client.get(url("index")))


def test_a_dear_task_is_paused_and_resuming_grants_as_much_again(api, admin_client):
    add_target("json://localhost/all", None)
    configure(api.project, max_task_cost=10)
    add(api.project, "A")

    def pauses(cost):
        tick(api.project)
        api.end(api.claim(), "fail", retry_after=0, cost=cost)
        return describe(api.project, "A")["paused"]

    assert [pauses(10), pauses(2)] == [False, True]
    tick(api.project)
    assert api.claim() is None
    assert "Paused at a cost of 12.00" in describe(api.project, "A")["waiting"][0]["text"]
    assert "It has cost 12.00" in words(admin_client.get(url("index")))
    assert Notice.objects.get(kind="paused").detail.startswith("it has cost 12.00")
    flags.resume(api.project, ["A"], actor="test")
    assert [pauses(10), pauses(1)] == [False, True]


def test_a_finish_that_passes_the_limit_takes_the_task_no_further(api, start):
    configure(api.project, max_task_cost=10)
    api.end(start("A"), cost=11)
    assert columns(api.project) == {"A": "doing"}
    flags.resume(api.project, ["A"], actor="test")
    drain()
    assert columns(api.project) == {"A": "done"}


def test_a_late_cost_leaves_the_next_attempt_alone(api, start):
    configure(api.project, max_task_cost=10)
    lost = start("A")
    flags.pause(api.project, ["A"], actor="test")
    flags.resume(api.project, ["A"], actor="test")
    tick(api.project)
    held = api.claim()
    assert api.end(lost, cost=11).status_code == 409
    assert api.end(held, cost=1).status_code == 200
    assert (describe(api.project, "A")["paused"], spend()) == (True, {"shop": 12})
