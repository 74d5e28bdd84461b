"""What the cache promises, pinned by counting real SQL."""

import gc
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.db import DatabaseError, connection
from django.test.utils import CaptureQueriesContext

from scheduling.models import SchedulerState, Tick, Wake
from scheduling.tasks import flags
from scheduling.tick import run_tick
from tests.factories import add, columns, configure, drain, keys, make_project, select, sql, tick
from tests.installation import eventually
from workflows.models import PromptOverride, Step, TaskWorkflowSelection, Workflow
from workflows.selection import (
    SelectionCache,
    resolve_parked_columns,
    resolve_steps,
    resolve_workflow,
)

TABLE = '"task_workflow_selection"'


@contextmanager
def selection_reads(before=lambda: None):
    """The SELECTs on the selection table in this thread. `before` runs ahead of each."""
    reads = []

    def watch(execute, statement, *rest):
        if statement.startswith("SELECT") and TABLE in statement:
            reads.append(statement)
            before()
        return execute(statement, *rest)

    with connection.execute_wrapper(watch):
        yield reads


def break_the_read():
    raise DatabaseError("the disk is on fire")


def test_three_wakes_of_one_task_read_its_selection_once(project):
    add(project, "A", workflow="starter-simple", paused=True, planning=True, awaiting_approval=True)
    drain()
    for lift in (flags.resume, flags.end_planning, flags.approve):
        lift(project, ["A"], actor="test")
    assert set(Wake.objects.values_list("kind", flat=True)) == {"unpaused", "planned", "approved"}
    with selection_reads() as reads:
        report = run_tick(project.pk, cause=Tick.Cause.WAKE)
    assert (len(reads), report.selection_reads) == (1, 1)
    assert columns(project) == {"A": "doing"}
    assert not Wake.objects.exists()


def test_three_resolutions_with_no_cache_read_three_times(project):
    task = add(project, "A", workflow="starter-simple")
    with selection_reads() as reads:
        assert {resolve_parked_columns(task).hold for _ in range(3)} == {"todo"}
    assert len(reads) == 3


def test_each_tick_reads_each_open_task_once_in_one_query(project):
    add(project, *keys(7), workflow="starter-kanban")
    add(project, "old", workflow="starter-kanban", column="done")
    with selection_reads() as reads:
        assert [run_tick(project.pk).selection_reads for _ in range(2)] == [7, 7]
    assert len(reads) == 2


def test_a_project_with_no_tasks_reads_no_selection(project):
    with selection_reads() as reads:
        assert run_tick(project.pk).selection_reads == 0
    assert reads == []


@pytest.mark.parametrize(
    "write",
    [
        lambda pk: TaskWorkflowSelection.objects.update(workflow=pk),
        lambda pk: sql("UPDATE task_workflow_selection SET workflow_id = %s", pk),
    ],
    ids=["QuerySet.update", "raw SQL"],
)
def test_a_selection_written_between_ticks_is_observed(project, write):
    add(project, "A", workflow="starter-simple", paused=True)
    assert tick(project) == []
    write(Workflow.objects.get(key="starter-kanban").pk)
    assert tick(project) == [("A", "ready", "rehomed")]


def test_a_finished_task_reopened_by_raw_sql_keeps_its_selection(project):
    task = add(project, "A", workflow="starter-kanban", column="done")
    inbox = Workflow.objects.get(key="starter-kanban").columns.get(key="inbox")
    sql("UPDATE workflows_task SET column_id = %s WHERE id = %s", inbox.pk, task.pk)
    assert tick(project) == []


def test_finishing_takes_a_selection_out_of_what_ticks_scan(project):
    add(project, "A", workflow="starter-simple", column="doing")
    flags.clear(project, ["A"], actor="test")
    tick(project)
    assert TaskWorkflowSelection.objects.get().finished


def test_a_prompt_override_is_observed_by_the_next_cache_however_it_is_written(project):
    task, elsewhere = add(project, "A"), add(make_project("other"), "B")
    step = Step.objects.get(workflow__key="starter-simple")
    first = SelectionCache()

    def prompt(cache=None):
        return resolve_steps(task, cache or SelectionCache())[0].prompt

    assert prompt(first) == step.prompt
    configure(project, prompts={step.pk: "One."}, actor="test")
    assert (prompt(first), prompt()) == (step.prompt, "One.")
    assert resolve_steps(elsewhere)[0].prompt == step.prompt
    PromptOverride.objects.update(text="Two.")
    assert prompt() == "Two."
    sql("UPDATE workflows_promptoverride SET text = ' '")
    assert prompt() == step.prompt


def test_optional_steps_follow_the_selection(project):
    task = add(project, "A", workflow="starter-agent")
    assert [step.key for step in resolve_steps(task)] == ["plan", "build", "review"]
    select(project, ["A"], "starter-agent", step_ids=["docs"], actor="test")
    assert [step.key for step in resolve_steps(task)] == ["plan", "build", "docs", "review"]


def test_no_selection_is_remembered(project):
    task, cache = add(project, "A"), SelectionCache()
    with selection_reads() as reads:
        assert {resolve_workflow(task, cache).source for _ in range(3)} == {"project-default"}
    assert len(reads) == 1


def test_a_read_that_raises_is_not_remembered(project):
    task, cache = add(project, "A", workflow="starter-kanban"), SelectionCache()
    with selection_reads(break_the_read), pytest.raises(DatabaseError):
        resolve_workflow(task, cache)
    assert resolve_workflow(task, cache).workflow.key == "starter-kanban"
    assert cache.repository.selection_reads == 2


def test_a_tick_whose_read_raises_moves_nothing_and_is_counted(project):
    add(project, "A")
    with selection_reads(break_the_read), pytest.raises(DatabaseError):
        run_tick(project.pk)
    assert columns(project) == {"A": "todo"}
    assert Wake.objects.exists()
    assert "on fire" in Tick.objects.get().error
    totals = SchedulerState.of(project.pk).totals
    assert (totals["tick_failures"], totals["selection_reads"]) == (1, 1)


@pytest.mark.parametrize("fails", [False, True])
def test_eight_threads_share_one_read_and_its_error(transactional_db, fails):
    task, cache = add(make_project(), "A", workflow="starter-kanban"), SelectionCache()

    def once_the_others_wait():
        eventually(lambda: cache.hits == 7, every=0.01)
        if fails:
            break_the_read()

    def ask(_):
        with selection_reads(once_the_others_wait) as reads:
            try:
                return resolve_workflow(task, cache).workflow.key, len(reads)
            except DatabaseError as error:
                return str(error), len(reads)
            finally:
                connection.close()

    with ThreadPoolExecutor(8) as pool:
        answers, reads = zip(*pool.map(ask, range(8)), strict=True)
    assert sum(reads) == 1
    assert answers == ("the disk is on fire" if fails else "starter-kanban",) * 8


def test_two_caches_share_nothing(project):
    task, first = add(project, "A"), SelectionCache()
    resolve_workflow(task, first)
    select(project, ["A"], "starter-kanban", actor="test")
    assert resolve_workflow(task, SelectionCache()).source == "selection"
    assert resolve_workflow(task, first).source == "project-default"


def test_a_finished_tick_leaves_no_reference_to_its_cache(project):
    def caches():
        gc.collect()
        return sum(type(each) is SelectionCache for each in gc.get_objects())

    add(project, "A")
    before = caches()
    report = run_tick(project.pk)
    assert report.moves
    assert caches() == before


def test_the_same_moves_cost_the_same_queries_for_10_tasks_as_for_2000(db):
    def cost(key, size):
        project = make_project(key)
        add(project, *keys(size // 2, "A"), workflow="starter-simple")
        add(project, *keys(size // 2, "B"), depends_on=["A0"], files=["src"])
        with CaptureQueriesContext(connection) as moving:
            assert len(run_tick(project.pk).moves) == 2
        with CaptureQueriesContext(connection) as idle:
            reported = run_tick(project.pk).queries
        statements = [q["sql"] for q in idle if "SAVEPOINT" not in q["sql"]]
        assert reported == len(statements) == Tick.objects.first().queries <= 12
        assert not [s for s in statements if s.startswith('UPDATE "workflows_task"')]
        return len(moving), len(idle)

    assert cost("small", 10) == cost("large", 2_000)


def test_priming_takes_more_tasks_than_a_statement_has_variables(project):
    task, cache = add(project, "A", workflow="starter-kanban"), SelectionCache()
    refs = [SimpleNamespace(id=task.pk + n, project_id=project.pk) for n in range(40_000)]
    if connection.vendor == "sqlite":  # SQLite's default, which some builds raise
        usual = connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)
    with selection_reads() as reads:
        cache.prime(refs)
        assert resolve_workflow(task, cache).workflow.key == "starter-kanban"
        assert resolve_workflow(refs[-1], cache).source == "project-default"
    if connection.vendor == "sqlite":
        connection.connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, usual)
    assert len(reads) == 1
