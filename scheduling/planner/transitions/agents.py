"""How a task's state changes by what its agent does, or fails to do."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from scheduling.planner.obligations import Obligations
from scheduling.planner.state import TaskState
from scheduling.planner.transitions import approval, code, columns, planning
from scheduling.planner.transitions.fields import Fields
from workflows.columns import Kind
from workflows.definition import StepSpec
from workflows.exceptions import Unapproved
from workflows.records import CodeState

MAX_FAILURES = 3
FIRST_BACKOFF = timedelta(seconds=5)
BACKOFF_FACTOR = 6


def succeed() -> Fields:
    """An attempt that ends well leaves the earlier failures behind."""
    return {"failures": 0, "last_error": "", "retry_at": None}


def finish_steps(obligations: Obligations, done: Sequence[StepSpec]) -> Fields:
    """The agent has done these of the column's steps, or raise Unapproved.

    Only the held steps, such as a merge, can be left after them.
    """
    task, column, held = obligations.task, obligations.column, obligations.held_steps
    fields = _note_steps(obligations, done)
    if any(step.merges for step in done):
        if task.code_state not in (CodeState.CHECKED, CodeState.EMPTY):
            raise Unapproved(
                f"the merge of task {task.key} cannot be finished, because no merge check has "
                "passed; ask the check before merging, or else fail the step"
            )
        fields |= code.merge(task)
    if "human-review" in column.trait_names and not (held and list(done) == held):
        fields |= approval.await_person()
    fields["merge_left"] = any(step not in done for step in held)
    if fields["merge_left"]:
        return fields
    if column.parking:
        fields |= planning.finish()
    if column.kind is not Kind.HOLD and not column.terminal:
        fields |= columns.clear()
    return fields


def refuse_merge(task: TaskState) -> Fields:
    """The merge check has said no. It would do so again, so a person decides."""
    return approval.await_person() | code.forget_check(task) | {"merge_left": True}


def is_merge_alone(steps: Sequence[StepSpec]) -> bool:
    return bool(steps) and all(step.merges for step in steps)


def _note_steps(obligations: Obligations, done: Sequence[StepSpec]) -> Fields:
    """Work that is done again undoes the steps that came after it."""
    if not done:
        return {}
    keys = obligations.task.steps_done.splitlines()
    if not is_merge_alone(done):
        workflow, column = obligations.workflow, obligations.column
        redone = {each.key for each in (column, *workflow.after(column))}
        undone = {step.key for step in workflow.steps if step.column in redone}
        keys = [key for key in keys if key not in undone]
    return {"steps_done": "\n".join(dict.fromkeys([*keys, *(step.key for step in done)]))}


def ask(question: str) -> Fields:
    """The column's work is still to be done, once a person has answered."""
    return {"question": question}


def fail(task: TaskState, now: datetime) -> Fields:
    """The agent failed or vanished. The task is retried ever later, and then paused."""
    fields: Fields = {"needs_rollback": True, "failures": task.failures + 1}
    if task.failures + 1 >= MAX_FAILURES:
        return fields | {"paused": True}
    return fields | {"retry_at": now + FIRST_BACKOFF * BACKOFF_FACTOR**task.failures}


def defer(until: datetime) -> Fields:
    """The task gives up its slot until then, and that counts as no failure."""
    return {"needs_rollback": True, "retry_at": until}


def note_error(error: str, *, in_environment: bool = False) -> Fields:
    """Why an attempt failed or was deferred. `in_environment`: a person has to mend something."""
    return {"last_error": error, "environment_error": in_environment, "deferred_no_agent": False}


def wait_for_agent(why: str, until: datetime) -> Fields:
    """No recent agent could take the task, so it takes no slot until then."""
    return note_error(why) | {"deferred_no_agent": True, "retry_at": until}


def find_agent() -> Fields:
    return note_error("") | {"retry_at": None}


def count_send_back(earlier: int, most: int) -> Fields:
    """Agents alone may send a task back only so often in a row."""
    count = earlier + 1
    if count < most:
        return {"send_backs": count}
    times = "1 time" if count == 1 else f"{count} times"
    error = f"agents have sent it back {times} in a row"
    return {"send_backs": count, "paused": True, "last_error": error}


def pause_for_cost(cost: float) -> Fields:
    """Counting starts again from here, so resuming grants as much again."""
    return {"paused": True, "paused_at_cost": cost}
