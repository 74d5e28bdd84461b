"""On PostgreSQL, a workflow's edit holds up no project but those that it has to."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connection

from scheduling.edits.workflows.saving import save_workflow
from tests.factories import COMPLETE, QUEUE, WIP, add, make_project, make_workflow, tick
from tests.installation import eventually
from tests.integration.flow.test_feed import on_own_connection, uncommitted
from workflows.locks import lock_timeout
from workflows.models import Project, Workflow

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]

NOT_FOR_EVER_MS = 10_000


@pytest.fixture
def flow():
    return make_workflow("flow", todo=QUEUE, doing=WIP, done=COMPLETE)


def rename(flow):
    return save_workflow(replace(flow.spec(), name="Renamed"), actor="test", replacing=flow)


def somebody_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()[0]


def test_a_save_does_not_wait_for_a_project_that_it_cannot_affect(flow):
    make_workflow("other", todo=QUEUE, doing=WIP, done=COMPLETE)
    make_project("a", "flow")
    busy = make_project("b", "other")
    with uncommitted(lambda: Project.lock([busy.pk])), lock_timeout(ms=NOT_FOR_EVER_MS):
        assert rename(flow).version == 2


def test_a_save_that_waits_for_a_busy_project_holds_up_no_other(flow):
    free, busy = make_project("a", "flow"), make_project("b", "flow")
    with ThreadPoolExecutor(1) as pool:
        with uncommitted(lambda: Project.lock([busy.pk])):
            saving = pool.submit(on_own_connection, rename, flow)
            eventually(somebody_waits_for_a_lock)
            with lock_timeout(ms=NOT_FOR_EVER_MS):
                add(free, "A", workflow="flow")
                assert tick(free) == [("A", "doing", "released")]
            assert not saving.done()
        saving.result()
    assert Workflow.objects.get(key="flow").name == "Renamed"
