from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models import Sum
from django.test import Client

from scheduling.agents.tokens import issue_token
from scheduling.edits import commit
from scheduling.edits.budgets import SetBudget
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.models import Event, Spend
from scheduling.tasks import flags
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    keys,
    make_project,
    make_spec,
    on_own_connection,
    tick,
)
from tests.integration.spend.conftest import spend
from workflows.models import Task

AGENTS, BUDGET = 8, 60


@pytest.mark.postgres
def test_eight_agents_lose_no_cost_count_none_twice_and_stop(transactional_db):
    commit(SaveWorkflow(make_spec("flow", todo=QUEUE, doing=WIP, done=COMPLETE)), actor="test")
    commit(SetBudget(BUDGET), actor="test")
    projects = {key: make_project(key, "flow", max_concurrent=100) for key in ("shop", "blog")}
    for project in projects.values():
        add(project, *keys(60))
        tick(project)

    def post(secret, path, **body):
        headers = {"Authorization": f"Bearer {secret}"}
        return Client().post(f"/api/v1{path}", body, "application/json", headers=headers)

    def agent(number):
        """Sends each report twice at once, and loses every fourth lease. Returns what it spent."""
        _, secret = issue_token(f"agent-{number}", [[*projects.values()][number % 2]])
        for done in range(BUDGET + 1):
            response = post(secret, "/claims")
            if response.status_code == 204:
                return done
            claim, lost = response.json(), done % 4 == 1
            if lost:
                flags.pause(projects[claim["project"]], [claim["task"]["key"]], actor="test")
            path = f"/projects/{claim['project']}/claims/{claim['lease']}/finish"

            def report(path=path):
                return post(secret, path, cost=1).status_code

            with ThreadPoolExecutor(2) as twice:
                statuses = set(twice.map(on_own_connection, [report] * 2))
            assert statuses == {409 if lost else 200}
        raise AssertionError("the budget did not stop it")

    with ThreadPoolExecutor(AGENTS) as pool:
        spent = list(pool.map(on_own_connection, [agent] * AGENTS, range(AGENTS)))
    assert BUDGET <= sum(spent) < BUDGET + AGENTS
    assert spend("--by", "agent") == {f"agent-{n}": each for n, each in enumerate(spent) if each}
    assert spend() == {"shop": sum(spent[::2]), "blog": sum(spent[1::2])}
    for model in (Spend, Task, Event):
        assert model.objects.aggregate(all=Sum("cost"))["all"] == sum(spent)
