"""Random sequences of edits, through the real operations, queue and database."""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import combinations

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.agents import claims, leases
from scheduling.agents.tokens import authenticate, issue_token
from scheduling.models import Lease
from scheduling.readers.explain import Explanation
from scheduling.tasks import flags, moves
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import delete_tasks, save_tasks
from scheduling.tick import dry_run, run_tick
from tests import strategies
from tests.factories import add, configure, drain, edit, make_project, save_workflow, select
from tests.unit.test_paths import overlaps
from workflows.definition import locate
from workflows.exceptions import Refused
from workflows.selection import SelectionCache

KEYS = st.sampled_from("ABCDEF")
WORKFLOWS = st.sampled_from(["one", "two"])
COLUMNS = st.sampled_from(["c0", "c1", "c2", "c3"])
FILES = st.lists(st.sampled_from(strategies.FILES), max_size=2)
FLAGS = [flags.pause, flags.resume, flags.approve, flags.end_planning, flags.clear, flags.clear]
EDITS = st.one_of(
    st.tuples(st.just("flag"), KEYS, st.sampled_from(FLAGS)),
    st.tuples(st.just("flag"), KEYS, st.sampled_from(FLAGS)),
    st.tuples(st.just("select"), KEYS, st.none() | WORKFLOWS),
    st.tuples(st.just("move"), KEYS, COLUMNS),
    st.tuples(st.just("depend"), KEYS, st.lists(KEYS, max_size=2)),
    st.tuples(st.just("files"), KEYS, FILES),
    st.tuples(st.just("create"), KEYS, st.tuples(WORKFLOWS, st.none() | COLUMNS, FILES)),
    st.tuples(st.just("default"), KEYS, WORKFLOWS),
    st.tuples(
        st.just("agent"),
        KEYS,
        st.sampled_from([leases.finish, leases.fail, partial(leases.send_back, note="Again.")]),
    ),
    st.tuples(st.sampled_from(["claim", "delete", "send back"]), KEYS, st.none()),
)


def make(project, secret, what, key, value):
    def work():
        claims.claim(authenticate(secret), claims.ClaimRequest(600))
        if lease := Lease.objects.filter(outcome="live").order_by("task").first():
            value(lease, actor="agent")

    def create():
        fields = dict(zip(("workflow", "column", "files"), value, strict=True))
        save_tasks(project, [TaskEdit(title="New", **fields)], actor="test")

    actions = {
        "create": create,
        "flag": lambda: value(project, [key], actor="test"),
        "select": lambda: select(project, [key], value, actor="test"),
        "move": lambda: moves.move(project, [key], value, actor="test"),
        "depend": lambda: edit(project, key, depends_on=value),
        "files": lambda: edit(project, key, files=value),
        "default": lambda: configure(project, default_workflow=value, actor="test"),
        "agent": work,
        "claim": lambda: claims.claim(authenticate(secret), claims.ClaimRequest(600)),
        "delete": lambda: delete_tasks(project, [key], actor="test"),
        "send back": lambda: moves.send_back(project, key, "again", actor="test"),
    }
    with suppress(Refused):
        actions[what]()


def assert_within_limits(project):
    workflows = SelectionCache().workflows()
    standing = [locate(workflows, pk) for pk in project.tasks.values_list("column", flat=True)]
    assert sum(w.takes_slot(c) for w, c in standing) <= project.config.max_concurrent
    occupied = Counter(column.id for _, column in standing)
    assert all(occupied[column.id] <= (column.limit or 99) for _, column in standing)


@pytest.mark.django_db
@settings(max_examples=40)
@given(
    strategies.workflows("one"),
    strategies.workflows("two"),
    st.integers(1, 3),
    st.lists(st.tuples(EDITS, st.booleans()), min_size=8, max_size=16),
)
def test_the_invariants_hold_after_any_edits(one, two, slots, edits):
    with transaction.atomic():
        for spec in (one, two):
            save_workflow(spec, actor="test")
        project = make_project(workflow="one", max_concurrent=slots)
        add(project, "A", "B", "C")
        add(project, "D", "E", "F", workflow="two")
        secret = issue_token("agent", [project])[1]
        for change, by_wake in edits:
            make(project, secret, *change)
            if by_wake:
                drain()
                assert dry_run(project.pk).moves == [], "a wake was wrongly dropped"
            else:
                predicted = dry_run(project.pk).as_json()
                made = run_tick(project.pk).as_json()
                assert (predicted["moves"], predicted["warnings"]) == (
                    made["moves"],
                    made["warnings"],
                )
            assert_within_limits(project)
        leased = set(Lease.objects.filter(outcome="live").values_list("task__key", flat=True))
        for task in Explanation(project.pk).describe(list(project.tasks.all())):
            assert bool(task["waiting"]) != (task["finished"] or task["key"] in leased)
        transaction.set_rollback(True)


def holders(project):
    cache = SelectionCache()
    tasks = project.tasks.all()
    return [task for task in tasks if cache.locate(project.pk, task.column_id)[1].active]


@pytest.mark.django_db
@settings(max_examples=20)
@given(
    strategies.workflows("one"),
    strategies.workflows("two"),
    st.lists(FILES, min_size=6, max_size=6),
    st.lists(EDITS, min_size=8, max_size=16),
)
def test_no_route_lets_two_tasks_hold_overlapping_files(one, two, files, edits):
    """A task in work may still report more files: that says what it has touched already."""
    with transaction.atomic():
        for spec in (one, two):
            save_workflow(spec, actor="test")
        project = make_project(workflow="one", max_concurrent=4)
        secret = issue_token("agent", [project])[1]
        for key, its_files in zip("ABCDEF", files, strict=True):
            with suppress(Refused):
                save_tasks(project, [TaskEdit(key=key, title=key, files=its_files)], actor="test")
        for what, key, value in edits:
            if what == "files" and key in {task.key for task in holders(project)}:
                continue
            make(project, secret, what, key, value)
            drain()
            for first, second in combinations(holders(project), 2):
                assert not overlaps(first.files, second.files)
        transaction.set_rollback(True)
