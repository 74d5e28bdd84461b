"""Agents, heartbeats and ticks that meet at one project's lock."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from scheduling.agents import next_claim
from scheduling.models import Event, Lease, Tick
from tests.factories import add, columns, drain, keys, on_own_connection, tick
from tests.installation import eventually
from workflows.locks import is_busy, locked_project


def somebody_waits_for_us():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid)) "
            "AND NOT granted"
        )
        return cursor.fetchone()


@pytest.fixture
def crowded(monkeypatch):
    monkeypatch.setattr(next_claim, "is_busy", lambda project_id: True)


def test_finishes_in_a_crowd_share_one_tick(api, crowded):
    add(api.project, *keys(3), column="doing")
    drain()
    claim, ticks = api.claim(), Tick.objects.count()
    for key in ("T1", "T2"):
        first, repeat = (api.end(claim, claim_next={}).json()["next"] for _ in range(2))
        assert (first["task"]["key"], repeat["lease"]) == (key, first["lease"])
        claim = first
    drain()
    assert columns(api.project) == {"T0": "done", "T1": "done", "T2": "doing"}
    assert Tick.objects.count() == ticks + 1


def test_an_agent_in_a_crowd_does_not_go_without_the_work_that_its_finish_frees(api, crowded):
    add(api.project, "A", column="doing")
    add(api.project, "B", depends_on=["A"])
    drain()
    assert api.end(api.claim(), claim_next={}).json()["next"]["task"]["key"] == "B"


def test_a_claims_event_tells_how_the_task_stood(api):
    add(api.project, "A", workflow="starter-agent", column="building")
    version = api.claim()["task"]["version"]
    event = Event.objects.get(kind="claimed")
    assert (event.version, event.workflow, event.at_work) == (version, "starter-agent", True)


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_project_is_busy_only_while_another_holds_its_lock(project):
    with ThreadPoolExecutor(1) as pool:
        assert not is_busy(project.pk)
        with locked_project(project.pk):
            assert pool.submit(on_own_connection, is_busy, project.pk).result()
        assert not pool.submit(on_own_connection, is_busy, project.pk).result()


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_tick_waits_for_a_renewal_that_has_yet_to_commit(api):
    add(api.project, "A", column="doing")
    claim = api.claim()
    Lease.objects.update(expires_at=timezone.now())
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            Lease.objects.update(expires_at=timezone.now() + timedelta(minutes=5))
            ticking = pool.submit(on_own_connection, tick, api.project)
            eventually(somebody_waits_for_us)
        assert ticking.result() == []
    assert api.end(claim).status_code == 200
