"""A tracker's export changes only what the tracker has changed: what was done here stays.

Each task remembers what its tracker last said: its lists whole, and a digest of each other field.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from scheduling.files.tasks import families
from scheduling.files.tasks.choices import fold
from scheduling.files.tasks.identity import known_tasks, new_keys
from scheduling.files.tasks.placing import find_elsewhere
from scheduling.files.tasks.reading import Backlog
from scheduling.files.tasks.sources.base import ARCHIVED
from scheduling.models import Event
from scheduling.planner.paths import normalise
from scheduling.readers.relations import dependency_names
from scheduling.tasks.edits import TaskEdit, TrackerState
from scheduling.teams import ProjectAccess
from workflows import limits
from workflows.exceptions import Invalid
from workflows.lookup import batches
from workflows.models import Project, Task

Link = tuple[str, str]  # a task, and one that it depends on
Lists = dict[str, list[str]]

_SINGLE_FIELDS = (
    "title", "description", "priority", "created_at", "workflow", "steps", "column", "paused",
    "planning", "awaiting_approval", "pr_url", "cancelled", "parent", "epic",
)  # fmt: skip
_CUT = "\n\n[The rest is in the tracker.]"


@dataclass
class MergedRows:
    """The edits to save, and what the importing person is told of them."""

    edits: list[TaskEdit] = field(default_factory=list)
    dropped_links: list[Link] = field(default_factory=list)  # no task here can wait by them
    renamed: dict[str, str] = field(default_factory=dict)  # by its id, a new task's other key
    unplaced_links: list[Link] = field(default_factory=list)  # kept until that end arrives
    unlabelled: int = 0  # new issues that lack the labels asked for


@dataclass
class _Stored:
    key: str = ""  # none, if the task is new
    here: Lists = field(default_factory=dict)
    said: Lists = field(default_factory=dict)  # by its tracker, at the last import
    digests: dict[str, str] = field(default_factory=dict)  # the same
    edited: set[str] = field(default_factory=set)  # the fields that its history shows a change of
    row: Task | None = None


def merge_backlog(project: Project, backlog: Backlog, reach: ProjectAccess) -> MergedRows:
    """Call it under the project's lock. A link may lead to any project within `reach`."""
    links = [(str(edit.key), other) for edit in backlog.edits for other in edit.depends_on or []]
    links = list(dict.fromkeys(links + [(blocked, key) for key, blocked in backlog.blocking]))
    named = {str(edit.key) for edit in backlog.edits}.union(*links, *backlog.children.values())
    tasks = known_tasks(project, backlog, named.union(backlog.children))
    rows = families.admitted(backlog, tasks)
    merge = MergedRows(unlabelled=len(backlog.edits) - len(rows))
    if not backlog.source.is_tracker and not backlog.blocking:
        return replace(merge, edits=rows)

    arriving = new_keys(project, backlog, {str(row.key) for row in rows} - tasks.keys())
    keys = arriving | {issue: task.key for issue, task in tasks.items()}
    merge.renamed = {issue: key for issue, key in sorted(arriving.items()) if key != issue}
    blockers, unplaced = _place(project, backlog, links, keys, reach, merge)

    in_file, new = {keys[str(row.key)] for row in rows}, set(arriving.values())
    related = [*blockers, *unplaced, *(backlog.children if backlog.source.is_tracker else ())]
    outside = {
        keys[issue]: TaskEdit(key=issue, where=f"{backlog.name}, its link to {issue}")
        for issue in related
        if issue in keys and keys[issue] not in in_file
    }
    stored = _stored(tasks.values(), reach)
    for row in [*rows, *outside.values()]:
        issue, key = str(row.key), keys[str(row.key)]
        task = stored.get(key) or _Stored()
        if backlog.source.is_tracker:
            row = _as_work_or_epic(row, task, keys, arriving, backlog)
        says = _labels_and_files(row, task, backlog.columns)
        if row.depends_on is not None or "blocks" in backlog.columns:
            # A task that was deleted and comes back gets its links again.
            earlier = [other for other in task.said.get("depends_on", []) if other not in new]
            task.said["depends_on"] = earlier
            # An export is a part of a backlog, so it withdraws only a link with both ends in it,
            # or one to another project from a row that lists its own.
            whole = row.depends_on is not None
            unseen = [
                other
                for other in earlier
                if not (in_file.issuperset((key, other)) or (whole and "/" in other))
            ]
            says["depends_on"] = blockers.get(issue, []) + unseen
            kept = [] if whole else task.said.get("unplaced_links", [])
            if kept or issue in unplaced or task.said.get("unplaced_links"):
                says["unplaced_links"] = unplaced.get(issue, []) + kept
        edit = _with_lists(row._replace(key=key), task, says, backlog)
        if backlog.source.is_tracker:
            if row.parent in arriving:
                task.digests.pop("parent", None)
                task.edited.discard("parent")
            edit = _with_single_fields(edit, issue, keys, task, backlog)
        merge.edits.append(edit)
    merge.edits += _no_longer_work(project, backlog)
    return merge


def _place(
    project: Project,
    backlog: Backlog,
    links: list[Link],
    keys: dict[str, str],
    reach: ProjectAccess,
    merge: MergedRows,
) -> tuple[Lists, Lists]:
    """By issue: the tasks that it depends on, and the issues that are no task within reach."""
    absent = {other for issue, other in links if issue in keys and other not in keys}
    tracker = backlog.source.tracker
    names = keys | find_elsewhere(project, tracker, absent if tracker else (), reach)
    blockers: Lists = defaultdict(list)
    unplaced: Lists = defaultdict(list)
    for issue, other in links:
        if issue not in keys:
            if other in keys and issue not in backlog.is_open:
                merge.dropped_links.append((issue, other))
        elif other in names:
            blockers[issue].append(names[other])
        elif not tracker:
            merge.dropped_links.append((issue, other))
        else:
            unplaced[issue].append(other)
            merge.unplaced_links.append((issue, other))
    return blockers, unplaced


def _no_longer_work(project: Project, backlog: Backlog) -> list[TaskEdit]:
    """Pause or cancel what an earlier import brought as work, and this one leaves out."""
    kinds = dict(backlog.left_out)
    edits = []
    ids = kinds.keys() - {edit.key for edit in backlog.edits}
    for issue, task in known_tasks(project, backlog, ids).items():
        why = f"its tracker now has it as {kinds[issue]}"
        edit = TaskEdit(key=task.key, where=f"{backlog.name}, {issue}")
        if kinds[issue] == ARCHIVED:
            edits.append(edit._replace(state=TrackerState.CANCELLED, cancel_note=why))
        elif task.tracker_state == TrackerState.NEW:
            edits.append(edit._replace(state=TrackerState.DEFERRED, pause_cause=why))
    return edits


def _as_work_or_epic(
    row: TaskEdit, task: _Stored, keys: dict[str, str], new: dict[str, str], backlog: Backlog
) -> TaskEdit:
    """Work is deferred for as long as it lacks the label that it once had."""
    if families.is_epic(row, task.row, backlog):
        return families.as_epic(row, task.row, keys, new, backlog)
    if row.epic:
        row = row._replace(epic=None)  # it has started here
    if row.labels is None or "labels" not in backlog.columns:
        return row
    earlier = task.said.pop("lost_labels", [])
    lost = earlier or sorted(backlog.choices.labels.intersection(task.said.get("labels", [])))
    if not lost or backlog.choices.admits(row.labels):
        return row._replace(state=row.state or TrackerState.NEW) if earlier else row
    task.said["lost_labels"] = lost
    if row.state not in (None, TrackerState.NEW):
        return row
    cause = f'its issue no longer has the label "{lost[0]}"'
    return row._replace(state=TrackerState.DEFERRED, pause_cause=cause)


def _fold_path(path: str) -> str:
    try:
        return normalise(path)
    except Invalid:
        return path  # the save refuses it, and names its row


_FOLDS: dict[str, Callable[[str], str]] = {
    "labels": fold,
    "files": _fold_path,
    "depends_on": str,
    "unplaced_links": str,
}


def _labels_and_files(edit: TaskEdit, task: _Stored, columns: Collection[str]) -> Lists:
    says = {}
    if edit.files is not None:
        says["files"] = edit.files
    if edit.labels is not None:
        says["labels"] = edit.labels
        if "labels" not in columns:  # it gives only the type
            says["labels"] = task.said.get("labels", []) + edit.labels
    return says


def _with_lists(edit: TaskEdit, task: _Stored, says: Lists, backlog: Backlog) -> TaskEdit:
    """Add the items that are new in the tracker, and take away those that have gone."""
    merged = {}
    for name, items in says.items():
        folded = _FOLDS[name]
        before = set(task.said.get(name, []))
        task.said[name] = list(dict.fromkeys(map(folded, items)))
        withdrawn = before.difference(task.said[name])
        kept = [item for item in task.here.get(name, []) if folded(item) not in withdrawn]
        merged[name] = kept + [item for item in items if folded(item) not in before]
    remembered = {**(edit.remembered or {}), "tracker_lists": task.said}
    if "unplaced_links" in merged:
        held = task.row.absent_blockers.splitlines() if task.row else []
        absent = [i for i in merged["unplaced_links"] if backlog.is_open.get(i, i in held)]
        remembered["absent_blockers"] = "\n".join(dict.fromkeys(absent))
    return edit._replace(
        unplaced_links=merged.get("unplaced_links"),
        labels=merged.get("labels"),
        files=merged.get("files"),
        depends_on=merged.get("depends_on"),
        remembered=remembered,
    )


def _with_single_fields(
    edit: TaskEdit, issue: str, keys: dict[str, str], task: _Stored, backlog: Backlog
) -> TaskEdit:
    """Keep those that the tracker has changed."""
    specification = backlog.specifications.get(issue)
    says = {name: getattr(edit, name) for name in _SINGLE_FIELDS} | {"specification": specification}
    if edit.parent:
        says["parent"] = keys.get(edit.parent, "")
    digests = {name: _digest(value) for name, value in says.items() if value is not None}
    changed = {name for name in digests if _has_changed(name, digests[name], task)}
    if backlog.source.dates_identify and "created_at" in changed & task.digests.keys():
        raise Invalid(
            f"{edit.where}: the issue {issue} that this project has was created at another time, "
            "so this is another repository's; import each repository into a project of its own"
        )
    if "specification" in changed and (specification or "specification" in task.digests):
        changed.add("description")
    if specification:
        says["description"] = _described(edit.description or "", specification)
    fields: dict[str, Any] = {
        name: says[name] if name in changed else None for name in _SINGLE_FIELDS
    }
    remembered = {
        **(edit.remembered or {}),
        "tracker": backlog.source.tracker,
        "tracker_id": issue,
        "tracker_lists": task.said,
        "tracker_digests": task.digests | digests,
    }
    if issue in backlog.uids:
        remembered["tracker_uid"] = backlog.uids[issue]
    return edit._replace(**fields, remembered=remembered)


def _has_changed(name: str, digest: str, task: _Stored) -> bool:
    if name in task.digests:
        return digest != task.digests[name]
    # The tracker's earlier word is not on record, so a field that was ever edited stays.
    return ("description" if name == "specification" else name) not in task.edited


def _digest(value: object) -> str:
    """The same for a value that has only been through a spreadsheet."""
    if isinstance(value, datetime):
        value = value.timestamp() // 60
    return hashlib.sha256("\n".join(str(value).splitlines()).encode()).hexdigest()[:16]


def _described(description: str, specification: str) -> str:
    whole = f"{description}\n\n{specification}"
    if len(description) < limits.TEXT < len(whole):
        return whole[: limits.TEXT - len(_CUT)] + _CUT
    return whole


def _stored(tasks: Iterable[Task], reach: ProjectAccess) -> dict[str, _Stored]:
    """By key."""
    found = {}
    for task in tasks:
        here = {
            "labels": task.labels.splitlines(),
            "files": task.files.splitlines(),
            "unplaced_links": task.unplaced_links.splitlines(),
        }
        said, digests = task.tracker_lists or {}, task.tracker_digests or {}
        found[task.pk] = _Stored(task.key, here, said, digests, row=task)
    for pk, names in dependency_names(list(found), reach).items():
        found[pk].here["depends_on"] = names
    for some in batches(list(found)):
        edits = Event.objects.filter(task__in=some, kind=Event.Kind.EDITED)
        for pk, values in edits.values_list("task", "values"):
            found[pk].edited.update(values or ())
    return {each.key: each for each in found.values()}
