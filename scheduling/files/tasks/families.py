"""Which of a tracker's issues come, which are epics, and what the label filter means for them."""

from collections.abc import Mapping

from scheduling.files.tasks.reading import Backlog
from scheduling.tasks.edits import CLOSED, TaskEdit, TrackerState
from workflows.models import Task

_EPIC_TYPES = {"beads": ("epic", "milestone")}  # by tracker; "epic" in any other


def admitted(backlog: Backlog, tasks: Mapping[str, Task]) -> list[TaskEdit]:
    """The rows that are here or have the label, and their ancestors, which may hold them."""
    if not backlog.choices.labels:
        return backlog.edits
    rows = {edit.key: edit for edit in backlog.edits}
    wanted: set[str | None] = set()
    for edit in backlog.edits:
        row = edit if edit.key in tasks or backlog.choices.admits(edit.labels or []) else None
        while row and row.key not in wanted:
            wanted.add(row.key)
            row = rows.get(row.parent)
    return [edit for edit in backlog.edits if edit.key in wanted]


def is_epic(row: TaskEdit, task: Task | None, backlog: Backlog) -> bool:
    if task and (task.epic or task.started or task.has_code):
        return task.epic
    if row.key in backlog.children or (task and "children" in (task.tracker_lists or {})):
        return True
    types = _EPIC_TYPES.get(backlog.source.tracker, ("epic",))
    return bool(row.epic) or any(label in types for label in row.labels or ())


def as_epic(
    row: TaskEdit,
    task: Task | None,
    keys: Mapping[str, str],
    new: Mapping[str, str],
    backlog: Backlog,
) -> TaskEdit:
    """`keys` has every issue that is or becomes a task here, and `new` those that become one."""
    state = row.state
    taken = task and task.tracker_state in (TrackerState.STARTED, TrackerState.DEFERRED)
    if state == TrackerState.STARTED or (state is None and taken and row.title):
        state = TrackerState.NEW  # work on its children holds none of them
    children = backlog.children.get(str(row.key), [])
    earlier = task.absent_children.splitlines() if task else []
    if "children" in backlog.columns and row.title:
        earlier = []  # its row lists them all
    absent = [
        issue
        for issue in dict.fromkeys([*earlier, *children])
        if issue not in keys and backlog.is_open.get(issue, issue in earlier)
    ]
    finished_here = (
        task and task.finished and not task.cancelled_at and task.tracker_state not in CLOSED
    )
    more_work = any(issue in new and backlog.is_open[issue] for issue in children)
    return row._replace(
        epic=True,
        state=state,
        reopen=bool(finished_here and more_work and state not in CLOSED),
        remembered={**(row.remembered or {}), "absent_children": "\n".join(absent)},
    )
