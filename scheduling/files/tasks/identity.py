"""Which task each of a tracker's issues is. A key cannot say: our task 8 is not their issue 8."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import count

from scheduling.files.tasks.reading import Backlog
from scheduling.tasks.edits import TaskEdit
from workflows import limits
from workflows.lookup import batches
from workflows.models import Project, Task


def known_tasks(project: Project, backlog: Backlog, ids: Collection[str]) -> dict[str, Task]:
    """By the file's name for them, those that the project has."""
    source, found = backlog.source, {}
    rows = {edit.key: edit for edit in backlog.edits}
    tasks = project.tasks.all()
    for some in batches(sorted(ids)):
        for task in tasks.filter(key__any_of=some):
            if not source.is_tracker or _came_as(task, rows.get(task.key)):
                found[task.key] = task
        if source.is_tracker:
            # The exclusion lets the database use the partial index.
            theirs = tasks.exclude(tracker="").filter(
                tracker=source.tracker, tracker_id__any_of=some
            )
            found |= {task.tracker_id: task for task in theirs}
    if backlog.uids:
        found |= _moved(project, backlog, set(ids) - found.keys(), found)
    return found


def _moved(
    project: Project, backlog: Backlog, ids: set[str], found: dict[str, Task]
) -> dict[str, Task]:
    """Those that the project has under an earlier key, or that the file names by their uid."""
    issues = {backlog.uids.get(issue, issue): issue for issue in ids}
    created = {edit.key: edit.created_at for edit in backlog.edits}
    rows = {task.pk for issue, task in found.items() if issue in created}
    imported = project.tasks.exclude(tracker="").filter(tracker=backlog.source.tracker)
    moved = {}
    stored = imported.exclude(tracker_uid="").values_list("id", "tracker_uid") if issues else ()
    for task in Task.objects.in_bulk([pk for pk, uid in stored if uid in issues]).values():
        issue = issues[task.tracker_uid]
        # Two sites of one tracker count their issues alike. Exports may differ in their time zone.
        apart = abs((created.get(issue) or task.created_at) - task.created_at)
        if issue not in created or (task.pk not in rows and apart <= timedelta(days=1)):
            moved[issue] = task
    return moved


def _came_as(task: Task, row: TaskEdit | None) -> bool:
    """Whether a task that names no tracker is the issue whose id is its key.

    It may have been imported before tasks named theirs, or been carried here in a task file.
    """
    if task.tracker:
        return False
    if task.tracker_state or task.tracker_lists:
        return True
    if row is None:
        return False
    if row.created_at:
        return row.created_at == task.created_at
    return row.title == task.title


def new_keys(project: Project, backlog: Backlog, ids: Collection[str]) -> dict[str, str]:
    """For new tasks: each one's id, or if a task has that as its key, a prefixed one."""
    keys = {each: each for each in ids}
    clashing = _taken(project, ids)
    used = {*ids, *_taken(project, [next(_candidates(backlog, each)) for each in clashing])}
    for each in sorted(clashing):
        for attempt, key in enumerate(_candidates(backlog, each)):
            if key not in used and not (attempt and _taken(project, [key])):
                keys[each] = key
                used.add(key)
                break
    return keys


def _candidates(backlog: Backlog, issue: str) -> Iterator[str]:
    prefix = backlog.source.prefix
    yield f"{prefix}-{issue}"[: limits.KEY]
    for number in count(2):
        yield f"{prefix}{number}-{issue}"[: limits.KEY]


def _taken(project: Project, keys: Collection[str]) -> set[str]:
    return {
        key
        for some in batches(sorted(keys))
        for key in project.tasks.filter(key__any_of=some).values_list("key", flat=True)
    }
