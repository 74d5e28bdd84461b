"""Which project a claim goes to, when a token serves several."""

from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduling.agents import claims, leases
from scheduling.agents.tokens import authenticate, issue_token
from tests.factories import add, keys, make_project, tick
from workflows.models import Project

pytestmark = pytest.mark.django_db


def busy(key, count, **fields):
    project = make_project(key, max_concurrent=50)
    add(project, *keys(count), **fields)
    tick(project)


def claimer():
    secret = issue_token("fleet", Project.objects.all())[1]
    return lambda: claims.claim(authenticate(secret), claims.ClaimRequest(60))


def test_one_agent_serves_the_projects_in_turn_and_each_in_order():
    for key in ("old", "mid", "new"):
        busy(key, 3)
    claim, served = claimer(), []
    for _ in range(6):
        found = claim()
        served.append(f"{found.project}/{found.task['key']}")
        leases.finish(found.lease, actor="fleet")
    assert served == ["old/T0", "mid/T0", "new/T0", "old/T1", "mid/T1", "new/T1"]


def test_the_project_with_the_fewest_agents_at_work_comes_first():
    busy("old", 10)
    claim = claimer()
    for _ in range(3):
        claim()
    busy("new", 10)
    claim = claimer()
    assert [claim().project for _ in range(4)] == ["new", "new", "new", "old"]


def test_priority_outranks_the_share():
    busy("calm", 3)
    busy("burning", 3, priority="high")
    claim = claimer()
    assert Counter(claim().project for _ in range(3)) == {"burning": 3}


def test_idle_projects_add_no_query_to_a_claim():
    def queries():
        claim = claimer()
        claim()
        with CaptureQueriesContext(connection) as made:
            assert claim()
        return len(made)

    busy("a", 5)
    busy("b", 5)
    few = queries()
    for key in keys(20, "idle"):
        tick(make_project(key))
    assert queries() <= few
