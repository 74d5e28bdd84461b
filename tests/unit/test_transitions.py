from datetime import UTC, datetime, timedelta

import pytest

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions import agents, approval, columns, people, planning
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Conflict
from workflows.traits import trait

NOW = datetime(2026, 1, 5, 9, tzinfo=UTC)
TODO, DOING, REVIEW, MERGING, DONE = COLUMNS = tuple(
    ColumnSpec(key, key, traits, id=pk)
    for pk, (key, traits) in enumerate(
        {
            "todo": [trait("intake"), trait("hold", release="capacity")],
            "doing": [trait("wip")],
            "review": [trait("human-review")],
            "merging": [trait("merge")],
            "done": [trait("complete")],
        }.items(),
        1,
    )
)
PLAN, BUILD, CHECK = (StepSpec(c.key, c.key, "Do it.") for c in (TODO, DOING, REVIEW))
MERGE = StepSpec("merge", "merging", "Merge it.", action="merge")
FLOW = WorkflowSpec("flow", "Flow", COLUMNS, (PLAN, BUILD, CHECK, MERGE), id=1)


def task_in(column, **flags):
    return TaskState(1, "A", column.id, NOW, started=column.active)._replace(**flags)


def standing(column, **flags):
    return Obligations(task_in(column, **flags), FLOW, column, FLOW, None)


def after(task, fields):
    return task._replace(**{name: fields[name] for name in fields if name in TaskState._fields})


def test_arriving_uses_up_the_clearance():
    task = after(task_in(TODO, cleared=True, bound_for_id=DOING.id), columns.arrive(DOING, NOW))
    assert (task.column_id, task.started) == (DOING.id, True)
    assert (task.cleared, task.bound_for_id) == (False, None)


def test_an_approval_lasts_into_the_merge_but_not_back_into_work():
    approved = task_in(REVIEW, approved=True)
    assert after(approved, columns.arrive(MERGING, NOW)).approved
    assert not after(approved, columns.arrive(DOING, NOW)).approved


def test_a_reopened_task_remembers_its_finish_and_forgets_its_merge():
    task = task_in(MERGING, approved=True, pr_url="https://a.test/1", pr_state="merged")
    task = after(task, columns.arrive(DONE, NOW))
    assert task.finished
    task = after(task, people.move_back(task, TODO, NOW))
    assert (task.finished, task.once_finished) == (False, True)
    assert (task.approved, task.pr_url) == (False, "")


def test_finishing_a_step_clears_the_task():
    fields = agents.finish_steps(standing(DOING), [BUILD])
    assert fields["cleared"]
    assert fields["steps_done"] == "doing"
    assert "awaiting_approval" not in fields


def test_finishing_a_plan_ends_planning_and_leaves_the_release_to_the_hold():
    task = task_in(TODO, planning=True)
    task = after(task, agents.finish_steps(standing(TODO, planning=True), [PLAN]))
    assert (task.planning, task.planned, task.cleared) == (False, True, False)


def test_finishing_in_a_human_review_waits_for_the_person():
    assert agents.finish_steps(standing(REVIEW), [CHECK])["awaiting_approval"]


def test_work_that_is_done_again_undoes_the_later_steps():
    fields = agents.finish_steps(standing(DOING, steps_done="todo\ndoing\nreview"), [BUILD])
    assert fields["steps_done"] == "todo\ndoing"


def test_a_merge_that_was_not_done_keeps_the_task_in_its_column():
    fields = agents.finish_steps(standing(MERGING), [])
    assert fields["merge_left"]
    assert "cleared" not in fields


def test_failures_back_off_and_the_third_pauses():
    task, waits = task_in(DOING), []
    for _ in range(2):
        task = after(task, agents.fail(task, NOW))
        waits.append(task.retry_at - NOW)
    assert (waits, task.paused) == ([timedelta(seconds=5), timedelta(seconds=30)], False)
    task = after(task, agents.fail(task, NOW))
    assert (task.paused, task.needs_rollback) == (True, True)
    task = after(task, people.resume())
    assert (task.paused, task.failures, task.retry_at) == (False, 0, None)


def test_a_delay_has_the_cause_that_came_last():
    mending = agents.note_error("no disk", in_environment=True)
    waiting = agents.wait_for_agent("nobody has gpu", NOW)
    assert not (mending | waiting)["environment_error"]
    assert not (waiting | mending)["deferred_no_agent"]


def test_a_question_stands_until_it_is_answered():
    task = after(task_in(DOING), agents.ask("Which table?"))
    assert task.question == "Which table?"
    assert after(task, people.answer()) == task_in(DOING)


def test_a_send_back_queues_the_task_for_its_working_column():
    obligations = standing(REVIEW, awaiting_approval=True, cleared=True, question="Why?")
    task = after(obligations.task, people.send_back(obligations, NOW))
    assert (task.column_id, task.bound_for_id, task.cleared) == (TODO.id, DOING.id, True)
    assert (task.awaiting_approval, task.question) == (False, "")


def test_a_plan_that_is_sent_back_is_planned_again():
    fields = people.send_back(standing(TODO, awaiting_approval=True), NOW)
    assert fields["planning"]
    assert "column_id" not in fields


def test_a_finished_task_cannot_be_sent_back():
    with pytest.raises(Conflict, match="A is finished"):
        people.send_back(standing(DONE), NOW)


def test_the_last_send_back_that_agents_may_make_pauses():
    assert agents.count_send_back(1, most=3) == {"send_backs": 2}
    assert agents.count_send_back(2, most=3)["paused"]


def test_approving_a_plan_approves_no_work():
    assert people.approve(standing(REVIEW, awaiting_approval=True))["approved"]
    assert "approved" not in people.approve(standing(TODO, awaiting_approval=True))


def test_a_merged_pull_request_answers_the_ticks_request():
    asking = standing(MERGING, **approval.ask(before_merge=False))
    task = after(asking.task, approval.approve(asking))
    assert (task.approved, task.approval_asked, task.awaiting_approval) == (True, False, False)


def test_planning_and_a_clearance_end_each_other():
    assert not after(task_in(TODO, planning=True), columns.clear()).planning
    assert not after(task_in(TODO, cleared=True), planning.by_hand(True, plans=False)).cleared


def test_rehoming_keeps_a_clearance_only_between_columns_of_one_kind():
    task = task_in(DOING, cleared=True, needs_rollback=True)
    alike, other = (
        columns.rehome(task, DOING, there, NOW, had_steps=True, plans=False)
        for there in (DOING, REVIEW)
    )
    assert (alike["cleared"], other["cleared"], other["needs_rollback"]) == (True, False, True)
