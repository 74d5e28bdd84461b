"""The planner against the rules, on random boards, with no database."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.planner import cycles, gates
from scheduling.planner.board import Board
from scheduling.planner.moves import STEPS, Move, release
from scheduling.planner.plan import make_plan, settle_planning
from scheduling.planner.state import Snapshot, TaskState
from scheduling.planner.waiting import Explainer
from scheduling.planner.warnings import survey
from tests import strategies
from tests.factories import COMPLETE, QUEUE, WIP, hold, make_spec
from tests.unit.test_paths import overlaps
from workflows.definition import locate
from workflows.records import Config, Selection

NOW = datetime(2026, 1, 1, tzinfo=UTC)
RARELY = st.sampled_from([False] * 7 + [True])
MANY = settings(max_examples=300)


def numbered(*specs):
    ids = count(1)
    return {
        n: replace(spec, id=n, columns=tuple(replace(c, id=next(ids)) for c in spec.columns))
        for n, spec in enumerate(specs, 1)
    }


@st.composite
def snapshots(draw):
    workflows = numbered(draw(strategies.workflows("one")), draw(strategies.workflows("two")))
    tasks, selections = [], {}
    for n in range(1, draw(st.integers(4, 12))):
        home = draw(st.sampled_from([1, 2]))
        columns = workflows[3 - home if draw(RARELY) else home].columns
        column = draw(st.sampled_from([columns[0]] * 4 + list(columns[:-1])))
        flags = {flag: draw(RARELY) for flag in ("paused", "awaiting_approval", "needs_rollback")}
        files = "\n".join(draw(st.lists(st.sampled_from(strategies.FILES), max_size=2)))
        cleared = draw(st.booleans())
        flags |= {"started": column.active or draw(RARELY), "priority": 0 if draw(RARELY) else 2}
        tasks.append(TaskState(n, f"T{n}", column.id, NOW, files, cleared=cleared, **flags))
        selections[n] = Selection(home, None) if home == 2 else None
    some = st.sampled_from(list(selections))
    links = sorted(
        {
            (max(a, b), min(a, b))
            for a, b in draw(st.lists(st.tuples(some, some), max_size=4))
            if a != b
        }
    )
    if draw(st.booleans()):
        tasks = draw(with_families(tasks, links))
    config = Config(1, draw(st.integers(1, 4)), draw(RARELY))
    config = replace(
        config,
        max_in_review=draw(st.none() | st.integers(1, 2)),
        urgent_slots=draw(st.integers(0, 1)),
    )
    tasks = sorted(draw(st.permutations(tasks)), key=lambda task: task.priority)
    return Snapshot(config, workflows, tasks, selections, links)


@st.composite
def with_families(draw, tasks, links):
    """Some get a parent, unless that makes a loop. Most parents are epics."""
    dependencies = {task.id: [b for a, b in links if a == task.id] for task in tasks}
    parents, some = {}, st.sampled_from([task.id for task in tasks])
    for child, parent in draw(st.lists(st.tuples(some, some), min_size=1, max_size=5)):
        if not cycles.cyclic_groups(cycles.with_families(dependencies, parents | {child: parent})):
            parents[child] = parent
    epics = {pk for pk in parents.values() if not draw(RARELY)}
    return [t._replace(parent_id=parents.get(t.id), epic=t.id in epics) for t in tasks]


def after(snapshot, plan):
    return left_on(snapshot, plan.board)


def left_on(snapshot, board):
    tasks = list(board.tasks.values())
    return replace(snapshot, tasks=tasks, with_a_done_child=board.with_a_done_child)


def slow_moves(snapshot):
    """The rules taken literally: make the first possible move, then start again from the top."""
    moves = []
    settled = {task.id: task for task in settle_planning(Board(snapshot, NOW))}
    snapshot = replace(snapshot, tasks=[settled.get(task.id, task) for task in snapshot.tasks])
    while True:
        board = Board(snapshot, NOW)
        if not (move := first_move(board)):
            return moves
        moves.append((move.task.key, move.target.id))
        board.lift(board.tasks[move.task.id])
        board.put(move.task)
        snapshot = left_on(snapshot, board)


def first_move(board):
    for step in STEPS:
        for task in board.tasks.values():
            outcome = step(board, task)
            if isinstance(outcome, Move):
                return outcome
            if step is release and outcome and outcome.reason is gates.Reason.FILES:
                board.reserved.add(task.id, board.patterns(task))
    return None


@MANY
@given(snapshots())
def test_the_agenda_makes_the_moves_that_restarting_from_the_top_would(snapshot):
    plan = make_plan(snapshot, NOW)
    assert [(move.task.key, move.target.id) for move in plan.moves] == slow_moves(snapshot)


@MANY
@given(snapshots())
def test_no_move_passes_a_limit_or_starts_a_blocked_task(snapshot):
    standing = {t.id: locate(snapshot.workflows, t.column_id) for t in snapshot.tasks}
    files = {t.id: t.files for t in snapshot.tasks}
    started = {t.id for t in snapshot.tasks if t.started}
    given = {t.id: t for t in snapshot.tasks}
    epics = {t.id for t in snapshot.tasks if t.epic}
    standing = {pk: where for pk, where in standing.items() if pk not in epics}
    for move in make_plan(snapshot, NOW).moves:
        unfinished = {*standing, *epics}
        if move.task.epic:
            if move.target.terminal:
                assert not [pk for pk in unfinished if given[pk].parent_id == move.task.id]
                epics.remove(move.task.id)
            continue
        old_workflow, origin = standing.pop(move.task.id)
        workflow, target = locate(snapshot.workflows, move.target.id)
        occupied = Counter(column.id for _, column in standing.values())
        assert occupied[target.id] < (target.limit or 99)
        starts = workflow.takes_slot(target) and not old_workflow.takes_slot(origin)
        more = snapshot.config.urgent_slots if move.task.priority == 0 else 0
        if starts:
            slots = sum(w.takes_slot(c) for w, c in standing.values())
            assert slots < snapshot.config.max_concurrent + more
        if target.active and move.task.id not in started and not more:
            in_review = sum(c.kind == "review" for _, c in standing.values())
            assert in_review < (snapshot.config.max_in_review or 99)
        if target.active:
            started.add(move.task.id)
        if starts or (target.active and not origin.active):
            unmet = [(a, b) for a, b in snapshot.dependencies if b in unfinished]
            assert not [b for a, b in unmet if a == move.task.id]
            ancestor = move.task.parent_id
            while ancestor in unfinished:
                assert not given[ancestor].paused
                assert all(given[b].parent_id == ancestor for a, b in unmet if a == ancestor)
                ancestor = given[ancestor].parent_id
            holders = [other for other, (_, column) in standing.items() if column.active]
            assert not any(overlaps(files[other], files[move.task.id]) for other in holders)
        if not target.terminal:
            standing[move.task.id] = (workflow, target)


@MANY
@given(snapshots())
def test_a_second_tick_moves_nothing_and_every_task_left_has_a_reason(snapshot):
    second = make_plan(after(snapshot, make_plan(snapshot, NOW)), NOW)
    assert second.moves == []
    explainer = Explainer(second)
    assert all(explainer.waits(task_id) for task_id in second.board.tasks)


@MANY
@given(snapshots())
def test_every_task_finishes_if_people_keep_clearing_what_they_can(snapshot):
    # From the start columns: an import can record a board that no tick would have allowed.
    starts = [
        t._replace(column_id=locate(snapshot.workflows, t.column_id)[0].start.id)
        for t in snapshot.tasks
    ]
    snapshot = replace(snapshot, tasks=starts, config=replace(snapshot.config, paused=False))
    lifted = {"cleared": True, "paused": False, "planning": False, "awaiting_approval": False}
    lifted["approved"] = True
    while snapshot.tasks:
        snapshot = replace(snapshot, tasks=[task._replace(**lifted) for task in snapshot.tasks])
        plan = make_plan(snapshot, NOW)
        assert plan.moves
        snapshot = after(snapshot, plan)


def big(spec, links, size=20_000, slots=2, files=lambda n: ""):
    workflows = numbered(spec)
    tasks = [TaskState(n, f"T{n}", 1, NOW, files(n)) for n in range(size)]
    return Snapshot(Config(1, slots, False), workflows, tasks, dict.fromkeys(range(size)), links)


SIMPLE = make_spec("simple", todo=QUEUE, doing=WIP, done=COMPLETE)


def test_a_long_chain_against_release_order_finishes_in_one_tick():
    spec = make_spec("chain", wait=hold("dependency"), done=COMPLETE)
    assert len(make_plan(big(spec, list(pairwise(range(20_000)))), NOW).moves) == 20_000


def test_the_root_blocker_of_a_long_chain_is_its_far_end():
    explainer = Explainer(make_plan(big(SIMPLE, list(pairwise(range(20_000)))), NOW))
    assert {explainer.root_blocker(n) for n in range(19_999)} == {19_999}


def test_a_long_loop_is_named_once():
    plan = make_plan(big(SIMPLE, [*pairwise(range(20_000)), (19_999, 0)]), NOW)
    [warning] = survey(plan, []).new_warnings
    assert warning.text.startswith("is in a dependency cycle: T0 -> T1 -> T2")


def test_thousands_of_different_globs_all_start():
    snapshot = big(SIMPLE, [], size=5_000, slots=5_000, files=lambda n: f"src/m{n}_*.py\nt/{n}/**")
    assert len(make_plan(snapshot, NOW + timedelta(seconds=1)).moves) == 5_000
