"""On PostgreSQL, a workflow's edit holds up no project but those that it has to."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connection

from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    delete_workflows,
    make_project,
    make_workflow,
    save_rules,
    save_workflow,
    sql,
    tick,
)
from tests.installation import eventually
from tests.integration.flow.test_feed import on_own_connection, uncommitted
from workflows import locks
from workflows.exceptions import Conflict, Stale
from workflows.locks import lock_timeout, locked_project
from workflows.models import Project, Task, Workflow
from workflows.rules import RuleSpec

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


def test_a_save_waits_its_turn_for_a_busy_project(flow):
    make_project("a", "flow")
    busy = make_project("b", "flow")
    with ThreadPoolExecutor(1) as pool:
        with uncommitted(lambda: Project.lock([busy.pk])):
            saving = pool.submit(on_own_connection, rename, flow)
            eventually(somebody_waits_for_a_lock)
        saving.result()
    assert Workflow.objects.get(key="flow").name == "Renamed"


def test_a_save_gives_up_on_a_project_that_stays_busy_and_names_it(flow, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 1)
    free, busy = make_project("a", "flow"), make_project("b", "flow")
    with uncommitted(lambda: Project.lock([busy.pk])):
        with pytest.raises(Conflict, match='project "b" stayed busy'):
            rename(flow)
        add(free, "A")
        assert tick(free) == [("A", "doing", "released")]
    assert Workflow.objects.get(key="flow").name == "Flow"


def test_two_site_edits_and_their_bystanders_all_get_their_turn():
    projects = [make_project(f"p{n}") for n in range(4)]
    held = [project.pk for project in projects[1:3]]
    jobs = [(save_rules, None, [RuleSpec(name, "starter-kanban")]) for name in ("one", "two")]
    jobs += [(add, projects[n % 4], f"T{n}") for n in range(10)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        with uncommitted(lambda: Project.lock(held)):
            running = [pool.submit(on_own_connection, *job) for job in jobs]
            eventually(lambda: somebody_waits_for_a_lock() >= 7)
        for each in running:
            each.result()
    assert Task.objects.count() == 10


def test_editors_and_ticks_of_the_same_projects_do_not_deadlock(flow):
    other = make_workflow("other", todo=QUEUE, doing=WIP, done=COMPLETE)
    projects = [make_project(f"p{n}", "flow") for n in range(6)]
    for project in projects:
        add(project, "A", workflow="other")

    def edit_often(key):
        for n in range(8):
            stored = Workflow.objects.get(key=key)
            save_workflow(replace(stored.spec(), name=f"Name {n}"), replacing=stored)

    def tick_slowly(some):
        for project in some * 3:
            with locked_project(project.pk):
                sql("SELECT pg_sleep(0.12)")
                tick(project)

    jobs = [(edit_often, flow.key), (edit_often, other.key)]
    jobs += [(tick_slowly, projects[:3]), (tick_slowly, projects[:2:-1])]
    with ThreadPoolExecutor(4) as pool:
        for running in [pool.submit(on_own_connection, *job) for job in jobs]:
            running.result()
    assert list(Workflow.objects.filter(name="Name 7").values_list("version")) == [(9,), (9,)]


def test_taking_up_a_workflow_that_is_deleted_meanwhile_is_refused_in_words(flow):
    make_workflow("other", todo=QUEUE, doing=WIP, done=COMPLETE)
    project = make_project("a", "other")
    with pytest.raises(Stale, match="deleted just now"), locked_project(project.pk):
        add(project, "A", workflow="flow")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(on_own_connection, delete_workflows, [flow]).result()
    assert not project.tasks.exists()
