"""What makes a task claimable. Claims and waiting reasons both ask here."""

from datetime import datetime

from scheduling.planner.state import TaskState
from workflows.columns import ColumnSpec, Kind

STOPPING_FLAGS = ("paused", "awaiting_approval", "cleared", "needs_rollback")


def has_agent_work(column: ColumnSpec, has_steps: bool) -> bool:
    """Whether agents work in the column. `has_steps`: it has a step switched on."""
    if column.terminal:
        return False
    return has_steps or column.kind is Kind.WORKING


def claimable(
    task: TaskState,
    column: ColumnSpec,
    has_steps: bool,
    now: datetime,
    *,
    project_paused: bool = False,
    blocked: bool = False,
) -> bool:
    """Whether an agent may take the task now. `blocked`: a dependency or an ancestor holds it."""
    if task.epic or not has_agent_work(column, has_steps):
        return False
    if task.leased_until or task.question or any(getattr(task, flag) for flag in STOPPING_FLAGS):
        return False
    if task.retry_at and task.retry_at > now:
        return False
    if column.kind is Kind.REVIEW and task.pr_state == "merged":
        return False
    # The only work in a hold or an intake is planning, and planning happens nowhere else.
    if not column.parking:
        return not task.planning
    # A plan should see the code of the task's dependencies.
    return task.planning and not project_paused and not blocked
