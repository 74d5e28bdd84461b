"""A window against the full plan, on random boards, with no database."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from scheduling.planner import queues
from scheduling.planner.plan import make_plan
from scheduling.planner.state import Outsider, QueueTail
from scheduling.planner.waiting import Explainer
from tests.unit.test_planner_properties import MANY, NOW, after, snapshots
from workflows.definition import locate


def window(snapshot, named, queue_tail):
    """With a head of one, and with every task that an edit would have named."""
    queue_ids = queues.column_ids(snapshot.workflows)
    standing = {t.id: locate(snapshot.workflows, t.column_id) for t in snapshot.tasks}
    cuts = queues.cuts(snapshot.tasks, queue_ids, 0)
    parents = {task.id: task.parent_id for task in snapshot.tasks}
    members = set()
    for task in snapshot.tasks:
        workflow, column = standing[task.id]
        selection = snapshot.selections[task.id]
        in_wrong_workflow = workflow.id != (selection.workflow_id if selection else 1)
        always = task.cleared or (task.started and snapshot.config.max_in_review)
        always = always or (task.epic and task.id not in parents.values())
        if in_wrong_workflow or always or task.id in {*named, *cuts} or column.id not in queue_ids:
            member = task.id
            while member in parents:
                members.add(member)
                member = parents[member]
    kept = [task for task in snapshot.tasks if task.id in members]
    left_out = [task for task in snapshot.tasks if task.id not in members]
    outsiders = {t.id: Outsider(t.key, standing[t.id][1], t.parent_id) for t in left_out}
    children = [(t.parent_id, t.id) for t in left_out if t.parent_id in members]
    part = replace(snapshot, tasks=kept, outsiders=outsiders, queue_tail=queue_tail)
    part = replace(part, children=children)
    return queues.with_stand_ins(part, cuts)


def route(plan):
    return [(move.task.key, move.target.id) for move in plan.moves]


def check(snapshot, named, queue_tail):
    full, first = make_plan(snapshot, NOW), make_plan(window(snapshot, named, queue_tail), NOW)
    tasks = [first.changed.get(task.id, task) for task in snapshot.tasks]
    tasks, done = [task for task in tasks if not task.finished], first.board.with_a_done_child
    rest = make_plan(replace(snapshot, tasks=tasks, with_a_done_child=done), NOW)
    assert route(first) + route(rest) == route(full)
    assert rest.board.tasks == full.board.tasks
    if first.complete:
        assert route(rest) == []
    ours, theirs = Explainer(first), Explainer(full)
    for task_id in filter(ours.is_certain_of, named):
        assert [w.reason for w in ours.waits(task_id)] == [w.reason for w in theirs.waits(task_id)]
        if ours.left_out([task_id]) <= set(named):
            assert ours.root_blocker(task_id) == theirs.root_blocker(task_id)


@MANY
@given(snapshots(), st.data())
def test_a_window_makes_the_first_moves_of_the_full_plan_and_a_full_pass_the_rest(snapshot, data):
    named = data.draw(st.lists(st.sampled_from([task.id for task in snapshot.tasks]), max_size=2))
    check(snapshot, named, QueueTail.UNKNOWN)


@MANY
@given(snapshots(), st.sampled_from([-1, -2]))
def test_the_same_holds_for_a_task_that_is_let_go_behind_a_stuck_queue_tail(snapshot, which):
    last = snapshot.tasks[which]
    if any(task.parent_id == last.id for task in snapshot.tasks):
        return  # a change to a parent is planned in full
    held = [task._replace(paused=True) if task is last else task for task in snapshot.tasks]
    settled = make_plan(replace(snapshot, tasks=held), NOW)
    snapshot = after(snapshot, settled)
    freed = [t._replace(paused=False) if t.id == last.id else t for t in snapshot.tasks]
    check(replace(snapshot, tasks=freed), [last.id], settled.queue_tail)
