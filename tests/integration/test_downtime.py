"""A lease's time does not run while the server cannot hear its heartbeats."""

from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.agents import server_heartbeat
from scheduling.models import Lease, ServerHeartbeat
from scheduling.tick import downtime
from tests.factories import add, describe, tick


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.fixture
def claim(api):
    """A lease of a minute, with 40 seconds left when the server fell silent an hour ago."""
    add(api.project, "A", column="doing")
    claim = api.claim(lease_seconds=60)
    ServerHeartbeat.objects.create(pk=1, at=ago(3600))
    Lease.objects.update(expires_at=ago(3560))
    return claim


@pytest.mark.parametrize("action", ["heartbeat", "finish"])
def test_the_agent_is_heard_whether_or_not_a_tick_comes_first(api, claim, action):
    assert tick(api.project) == []
    assert api.end(claim, action).status_code == 200
    assert describe(api.project, "A")["failures"] == 0


def test_a_dead_agent_gets_only_the_time_that_it_had_left(api, claim):
    server_heartbeat.beat()
    server_heartbeat.beat()
    assert tick(api.project, later=35) == []
    assert tick(api.project, later=45) == [("A", "todo", "rolled-back")]


def test_a_lease_that_ran_out_before_the_silence_stays_lost(api, claim):
    Lease.objects.update(expires_at=ago(3601))
    assert api.end(claim, "heartbeat").status_code == 409
    assert tick(api.project) == [("A", "todo", "rolled-back")]


def test_a_heartbeat_that_lands_while_a_tick_reads_keeps_its_lease(api, claim, monkeypatch):
    ServerHeartbeat.objects.all().delete()
    recheck = downtime.recheck_leases

    def heartbeat_commits_first(tasks, **options):
        Lease.objects.update(expires_at=ago(-60))
        return recheck(tasks, **options)

    monkeypatch.setattr(downtime, "recheck_leases", heartbeat_commits_first)
    assert tick(api.project) == []
    assert api.end(claim).status_code == 200
