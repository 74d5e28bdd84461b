"""The sweep's summaries save replaying, and never change a figure."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduling import jobs
from scheduling.agents.spending import charge_lost
from scheduling.flow.figures import By, grouped
from scheduling.flow.reading import Period
from scheduling.models import JourneySummary, Lease
from scheduling.tasks import moves
from tests.factories import save_workflow
from tests.integration.flow.conftest import flow
from tests.integration.flow.test_figures import by_hand
from workflows.models import Workflow


@pytest.fixture
def swept(project, wait):
    by_hand(project, "A", wait, 2)
    by_hand(project, "B", wait, 3)
    jobs.sweep()
    return project


def figures():
    return flow(), [group.stays() for group in grouped(Period.last(30).finished(), By.RULE)]


def replayed():
    JourneySummary.objects.all().delete()
    return figures()


def test_after_a_sweep_no_history_is_replayed(swept):
    def replays(action):
        with CaptureQueriesContext(connection) as queries:
            return action(), sum('"at_work"' in query["sql"] for query in queries)

    summarised, count = replays(figures)
    assert count == 0
    assert replays(replayed) == (summarised, 2)


def test_a_cost_that_is_reported_late_counts(swept):
    lost = Lease.objects.create(
        project=swept,
        task=swept.tasks.get(key="A"),
        seconds=1,
        expires_at=timezone.now(),
        outcome=Lease.Outcome.REVOKED,
    )
    charge_lost(lost, 4, actor="test")
    assert flow()[0]["cost"] == 4


def test_a_reopened_task_counts_only_once_it_has_finished_again(swept, wait):
    moves.move(swept, ["A"], "doing", actor="test")
    assert flow()[0]["finished"] == 1
    wait(4)
    moves.move(swept, ["A"], "done", actor="test")
    before_the_sweep = figures()
    jobs.summarise_journeys()
    assert figures() == before_the_sweep == replayed()


def test_a_workflow_has_its_new_key_at_once(swept, wait):
    wait(1)
    stored = Workflow.objects.get(key="starter-simple")
    save_workflow(replace(stored.spec(), key="plain"), replacing=stored)
    assert [group["workflow"] for group in flow()] == ["plain"]
