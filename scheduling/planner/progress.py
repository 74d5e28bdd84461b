"""How far along its workflow a column lies, in terms that compare across workflows."""

from enum import IntEnum

from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec, first_of


class Stage(IntEnum):
    BEFORE_WORK = 0
    FIRST_WORK = 1
    AFTER_FIRST_WORK = 2


def stage(workflow: WorkflowSpec, column: ColumnSpec) -> Stage:
    """A task that goes to an earlier stage has its work done again."""
    if column.terminal or first_of(Kind.WORKING, workflow.before(column)):
        return Stage.AFTER_FIRST_WORK
    if column.kind is Kind.WORKING:
        return Stage.FIRST_WORK
    return Stage.BEFORE_WORK


def reviews_on_the_way(
    workflow: WorkflowSpec, column: ColumnSpec, cleared: bool
) -> list[ColumnSpec]:
    """The reviews that a task in this column has yet to pass."""
    way = workflow.way_from(column)
    if cleared:
        way = way[1:]
    return [each for each in way if each.kind is Kind.REVIEW]


def may_deadlock(old: WorkflowSpec, here: ColumnSpec, new: WorkflowSpec, there: ColumnSpec) -> bool:
    """Whether a task that waits `here` for room `there`, in another workflow, could close a circle.

    Within a workflow, a task with a limited place waits only for one that has more working and
    review columns before it, and never for a slot. Waits that keep to that cannot form a circle.
    """
    if not there.active:
        return False
    if new.takes_slot(there) and not old.takes_slot(here):
        return True
    return _depth(new, there) <= _depth(old, here)


def waiting_room(workflow: WorkflowSpec, column: ColumnSpec) -> ColumnSpec | None:
    """Where a task can wait for room in `column` without taking up any itself."""
    around = (*workflow.before(column), *workflow.after(column))
    idle = [each for each in around if not each.active and not each.terminal]
    return first_of(Kind.HOLD, idle) or next(iter(idle), None)


def _depth(workflow: WorkflowSpec, column: ColumnSpec) -> int:
    return sum(each.active for each in workflow.before(column))
