from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from scheduling import jobs
from scheduling.cluster import watchdog
from scheduling.cluster.broker import enqueue
from scheduling.models import Tick, Wake
from scheduling.tick import tick_now
from tests.factories import add, drain, make_project, sql, tick


@pytest.fixture
def is_stuck(project, monkeypatch):
    """Asks a watchdog, about a project whose wake has waited for a minute."""
    monkeypatch.setattr(watchdog, "PROBE_SECONDS", 0)
    jobs.sweep()
    drain()
    add(project, "A")
    OrmQ.objects.all().delete()
    long_ago = timezone.now() - timedelta(minutes=1)
    Wake.objects.update(created_at=long_ago)
    Tick.objects.update(at=long_ago)
    return watchdog.Watchdog().cluster_is_stuck


def test_a_cluster_that_runs_no_job_is_stuck(is_stuck):
    assert [is_stuck(), is_stuck()] == [False, True]


def test_ticks_by_hand_do_not_hide_that(is_stuck):
    tick(make_project("other"))
    assert [is_stuck(), is_stuck()] == [False, True]


def test_nor_do_the_ticks_that_follow_agents_reports(is_stuck):
    tick_now(make_project("other"), Wake.Kind.MOVED, [])
    assert [is_stuck(), is_stuck()] == [False, True]


def test_a_cluster_that_works_through_a_long_queue_is_not(is_stuck):
    earlier = enqueue("check_pull_requests")
    assert not is_stuck()
    OrmQ.objects.filter(pk=earlier).delete()
    assert not is_stuck()


def test_a_cluster_that_cannot_tick_one_project_is_not(is_stuck):
    sql("UPDATE scheduling_schedulerstate SET warning_rows = '7'")
    for _ in range(3):
        assert not is_stuck()
        drain()
        Tick.objects.update(at=timezone.now() - timedelta(minutes=1))
    assert Wake.objects.exists()
    assert Tick.objects.exclude(error="").exists()
