"""Every change of a task's state, as a pure function that returns the fields to change.

An operation locks the project, calls one of these, writes the result, records it and wakes. No
other module writes one of the `STATE_FIELDS`. docs/architecture.md has the table of states.
"""

from scheduling.planner.transitions import agents, approval, code, columns, people, planning
from scheduling.planner.transitions.fields import STATE_FIELDS, Fields

__all__ = ["STATE_FIELDS", "Fields", "agents", "approval", "code", "columns", "people", "planning"]
