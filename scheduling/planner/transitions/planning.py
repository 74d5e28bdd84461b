"""When a task's planning begins and ends.

`planning` stops a task until an agent or a person ends it. `planned` says that the task has been
given a planning step, so that it gets none twice. Planning without `planned` was set by hand in a
column with no such step, and stays until it is ended by hand.

Throughout, `plans` is whether the column is a hold or an intake with a step on for this task.
"""

from scheduling.planner.state import TaskState
from scheduling.planner.transitions.fields import Fields


def begin() -> Fields:
    return {"planning": True, "planned": True, "cleared": False}


def finish() -> Fields:
    return {"planning": False, "planned": True}


def stop() -> Fields:
    return {"planning": False}


def withdraw() -> Fields:
    """The step went away before anyone did it, so the task is planned if a step comes back."""
    return {"planning": False, "planned": False}


def on_arrival(plans: bool) -> Fields:
    """For a new task, and one that moves forward."""
    if plans:
        return begin()
    return stop()


def by_hand(wanted: bool, plans: bool) -> Fields:
    """For a person or a program that sets `planning` itself."""
    if wanted:
        return begin() | {"planned": plans}
    if plans:
        return finish()
    return stop()


def on_rehoming(task: TaskState, plans: bool) -> Fields:
    """For a task that comes from another workflow. A clearance given there skips no plan here."""
    if plans and (task.planning or _is_due(task)):
        return begin()
    return settle(task, plans)


def settle(task: TaskState, plans: bool) -> Fields:
    """For a task that stays where it is. Every tick asks, so no edit can strand one."""
    if task.planning and task.planned and not plans:
        return withdraw()
    if plans and _is_due(task) and not task.planning and not task.cleared:
        return begin()
    return {}


def _is_due(task: TaskState) -> bool:
    return not task.started and not task.planned
