"""What rules promise of tasks that have started, on random boards, with no database."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.planner import transitions
from scheduling.planner.plan import make_plan
from scheduling.planner.progress import reviews_on_the_way, stage
from scheduling.planner.state import Snapshot, TaskState
from scheduling.planner.takeover import RuleBook
from tests import strategies
from tests.factories import COMPLETE, QUEUE, REVIEW, WIP, make_spec, wip
from tests.unit.test_planner_properties import NOW, numbered
from workflows.definition import locate
from workflows.records import Config
from workflows.rules import RuleSpec

# Down the list the rules name the two workflows in turn, so that take-overs run both ways.
LABELS = ["l1", "l2", "l3", "l4"]
RULES = [
    RuleSpec(label, "w", labels=[label], workflow_id=1 + n % 2) for n, label in enumerate(LABELS)
]
CLEARED = {"cleared": True, "planning": False}
MANY = settings(max_examples=150)


@st.composite
def narrow_workflows(draw, key):
    """Columns of one place, where a circle of waits would close soonest."""
    kinds = st.sampled_from([[wip(1)], [REVIEW, wip(1)], [REVIEW], [WIP]])
    middle = {f"c{n}": t for n, t in enumerate(draw(st.lists(kinds, max_size=3)))}
    return make_spec(key, todo=QUEUE, first=wip(1), **middle, done=COMPLETE)


def tick(snapshot):
    plan = make_plan(snapshot, NOW)
    tasks = [
        task._replace(rule_inputs_hash=plan.facts.get(task.id, task.rule_inputs_hash))
        for task in plan.board.tasks.values()
    ]
    return plan, replace(snapshot, tasks=tasks, selections=plan.board.snapshot.selections)


def edited(snapshot, task_ids, **fields):
    tasks = [t._replace(**fields) if t.id in task_ids else t for t in snapshot.tasks]
    return replace(snapshot, tasks=tasks)


@st.composite
def days(draw):
    """Each tick of a while in which tasks are cleared and relabelled: what it saw, and its plan."""
    kind = draw(st.sampled_from([narrow_workflows, narrow_workflows, strategies.workflows]))
    workflows = numbered(draw(kind("one")), draw(kind("two")))
    tasks = []
    for n in range(6):
        files = "\n".join(draw(st.lists(st.sampled_from(strategies.FILES), max_size=1)))
        labels = LABELS[2 + n % 2]
        tasks.append(TaskState(n, f"T{n}", workflows[1].start.id, NOW, files, labels=labels))
    config = Config(1, draw(st.integers(1, 5)), False)
    snapshot = Snapshot(config, workflows, tasks, dict.fromkeys(range(6)), [], rules=RULES)
    ticks = []
    some = st.sets(st.integers(0, 5))
    for _ in range(draw(st.integers(2, 7))):
        plan, after = tick(snapshot)
        ticks.append((snapshot, plan))
        snapshot = edited(after, draw(some), **CLEARED)
        snapshot = edited(snapshot, draw(some), labels=draw(st.sampled_from(LABELS)))
    return ticks, snapshot


def finish_all(snapshot):
    while snapshot.tasks:
        plan, snapshot = tick(
            edited(
                snapshot, range(6), **CLEARED, approved=True, **transitions.approval.stop_waiting()
            )
        )
        assert plan.moves, "every task is cleared, and none can move"


@MANY
@given(days())
def test_take_overs_cannot_deadlock(day):
    finish_all(day[1])


def test_two_tasks_that_are_taken_over_into_each_others_way_both_finish():
    one = make_spec("one", todo=QUEUE, a=wip(1), b=wip(1), done=COMPLETE)
    two = make_spec("two", todo=QUEUE, b=wip(1), a=wip(1), done=COMPLETE)
    workflows = numbered(one, two)
    standing = [workflows[n].columns[position] for n in (1, 2) for position in (1, 2)]
    tasks = [
        TaskState(n, f"T{n}", column.id, NOW, started=True) for n, column in enumerate(standing)
    ]
    selections = {0: RULES[1], 1: RULES[1], 2: RULES[0], 3: RULES[0]}
    selections = {n: rule.selection for n, rule in selections.items()}
    finish_all(Snapshot(Config(1, 4, False), workflows, tasks, selections, [], rules=RULES))


@MANY
@given(days())
def test_a_started_task_is_taken_over_only_from_above_and_never_restarts(day):
    for seen, plan in day[0]:
        tasks = {task.id: task for task in seen.tasks}
        for task_id, old, new in plan.reselected:
            if tasks[task_id].started:
                workflow, here = locate(seen.workflows, tasks[task_id].column_id)
                target = seen.workflows[new.workflow_id]
                assert LABELS.index(new.rule) < LABELS.index(old.rule)
                assert target.home_for(here).kind is here.kind
                assert stage(target, target.home_for(here)) >= stage(workflow, here)


@MANY
@given(days())
def test_a_task_that_was_taken_over_does_not_finish_in_its_old_workflow(day):
    for seen, plan in day[0]:
        for move in plan.moves:
            if move.target.terminal and move.origin.active:
                selection = plan.board.snapshot.selections[move.task.id]
                assert locate(seen.workflows, move.target.id)[0].id == selection.workflow_id


@MANY
@given(days(), st.permutations(RULES), st.integers(0, 4))
def test_editing_the_rules_leaves_started_tasks_on_their_workflows(day, rules, kept):
    _, settled = tick(day[1])
    swapped = [replace(rule, workflow_id=3 - rule.workflow_id) for rule in rules[:kept]]
    plan, _ = tick(replace(settled, rules=swapped))
    started = {task.id for task in settled.tasks if task.started}
    assert started.isdisjoint(change.task_id for change in plan.reselected)


@MANY
@given(days())
def test_an_agents_report_sheds_no_review(day):
    _, settled = tick(day[1])
    book = RuleBook.of(settled)
    for task in settled.tasks:
        current = settled.selections[task.id]
        workflow, here = locate(settled.workflows, task.column_id)
        if not task.started or workflow.id != current.workflow_id:
            continue
        for label in LABELS:
            chosen = book.after_change(task._replace(labels=label), current, by_agent=True)
            new = settled.workflows[chosen.workflow_id]
            home = here if new is workflow else new.home_for(here)
            assert len(reviews_on_the_way(new, home, task.cleared)) >= len(
                reviews_on_the_way(workflow, here, task.cleared)
            )


@MANY
@given(days())
def test_a_second_tick_chooses_nothing_anew(day):
    _, settled = tick(day[1])
    plan, _ = tick(settled)
    assert (plan.reselected, plan.facts) == ([], {})
