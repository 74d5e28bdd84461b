"""A tracker's export changes only what the tracker has changed: what was done here stays.

Each task remembers what its tracker last said: its lists whole, and a digest of each other field.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from scheduling.files.tasks.choices import fold
from scheduling.files.tasks.identity import known_tasks, new_keys
from scheduling.files.tasks.reading import Backlog
from scheduling.models import Event
from scheduling.planner.paths import normalise
from scheduling.tasks.edits import TaskEdit, TrackerState
from workflows import limits
from workflows.exceptions import Invalid
from workflows.lookup import batches
from workflows.models import Dependency, Project, Task

Link = tuple[str, str]  # a task, and one that it depends on
Lists = dict[str, list[str]]

_SINGLE_FIELDS = (
    "title", "description", "priority", "created_at", "workflow", "steps", "column", "paused",
    "planning", "awaiting_approval", "pr_url", "cancelled",
)  # fmt: skip
_CUT = "\n\n[The rest is in the tracker.]"


@dataclass
class MergedRows:
    """The edits to save, and what the importing person is told of them."""

    edits: list[TaskEdit] = field(default_factory=list)
    dropped_links: list[Link] = field(default_factory=list)  # as their other end is nowhere
    renamed: dict[str, str] = field(default_factory=dict)  # by its id, a new task's other key
    parents: list[str] = field(default_factory=list)  # epics, and issues with open children
    unlabelled: int = 0  # new issues that lack the labels asked for


@dataclass
class _Stored:
    key: str = ""  # none, if the task is new
    here: Lists = field(default_factory=dict)
    said: Lists = field(default_factory=dict)  # by its tracker, at the last import
    digests: dict[str, str] = field(default_factory=dict)  # the same
    edited: set[str] = field(default_factory=set)  # the fields that its history shows a change of


def merge_backlog(project: Project, backlog: Backlog) -> MergedRows:
    """Call it under the project's lock."""
    links = [(str(edit.key), other) for edit in backlog.edits for other in edit.depends_on or []]
    links = list(dict.fromkeys(links + [(blocked, key) for key, blocked in backlog.blocking]))
    tasks = known_tasks(project, backlog, {str(edit.key) for edit in backlog.edits}.union(*links))
    rows = [e for e in backlog.edits if e.key in tasks or backlog.choices.admits(e.labels or [])]
    merge = MergedRows(unlabelled=len(backlog.edits) - len(rows))
    if not backlog.source.is_tracker and not backlog.blocking:
        return replace(merge, edits=rows)

    arriving = new_keys(project, backlog, {str(row.key) for row in rows} - tasks.keys())
    keys = arriving | {issue: task.key for issue, task in tasks.items()}
    merge.renamed = {issue: key for issue, key in sorted(arriving.items()) if key != issue}
    blockers: Lists = defaultdict(list)
    for issue, other in links:
        if issue in keys and other in keys:
            blockers[issue].append(keys[other])
        elif issue in keys or other in keys:
            merge.dropped_links.append((issue, other))

    in_file = {keys[str(row.key)] for row in rows}
    outside = [
        TaskEdit(key=issue, where=f"{backlog.name}, its link to {issue}")
        for issue in blockers
        if keys[issue] not in in_file
    ]
    stored = _stored(tasks.values())
    for row in [*rows, *outside]:
        issue, key = str(row.key), keys[str(row.key)]
        task = stored.get(key) or _Stored()
        says = _labels_and_files(row, task, backlog.columns)
        if row.depends_on is not None or "blocks" in backlog.columns:
            # An export is a part of a backlog, so it withdraws only a link with both ends in it.
            earlier = task.said.get("depends_on", [])
            unseen = [other for other in earlier if not in_file.issuperset((key, other))]
            says["depends_on"] = blockers.get(issue, []) + unseen
        edit = _with_lists(replace(row, key=key), task, says)
        if backlog.source.is_tracker:
            if _is_parent(row, task, backlog):
                merge.parents.append(key)
                edit = replace(edit, state=TrackerState.DEFERRED)
            edit = _with_single_fields(edit, issue, task, backlog)
        merge.edits.append(edit)
    merge.edits += _no_longer_work(project, backlog)
    return merge


def _no_longer_work(project: Project, backlog: Backlog) -> list[TaskEdit]:
    """Pause what an earlier import brought as work, and this one leaves out."""
    ids = {issue for issue, _ in backlog.left_out} - {edit.key for edit in backlog.edits}
    return [
        TaskEdit(key=task.key, state=TrackerState.DEFERRED, where=f"{backlog.name}, {issue}")
        for issue, task in known_tasks(project, backlog, ids).items()
        if task.tracker_state == TrackerState.NEW
    ]


def _is_parent(row: TaskEdit, task: _Stored, backlog: Backlog) -> bool:
    """Whether it is held as no work itself. Finishing its children does not make it work."""
    if row.key in backlog.children:
        task.said["children"] = sorted(set(backlog.children[row.key]))
    waiting = row.state == TrackerState.NEW or (row.state is None and not task.key)
    return waiting and ("children" in task.said or "epic" in task.said.get("labels", []))


def _fold_path(path: str) -> str:
    try:
        return normalise(path)
    except Invalid:
        return path  # the save refuses it, and names its row


_FOLDS: dict[str, Callable[[str], str]] = {"labels": fold, "files": _fold_path, "depends_on": str}


def _labels_and_files(edit: TaskEdit, task: _Stored, columns: Collection[str]) -> Lists:
    says = {}
    if edit.files is not None:
        says["files"] = edit.files
    if edit.labels is not None:
        says["labels"] = edit.labels
        if "labels" not in columns:  # it gives only the type
            says["labels"] = task.said.get("labels", []) + edit.labels
    return says


def _with_lists(edit: TaskEdit, task: _Stored, says: Lists) -> TaskEdit:
    """Add the items that are new in the tracker, and take away those that have gone."""
    merged = {}
    for name, items in says.items():
        folded = _FOLDS[name]
        before = set(task.said.get(name, []))
        task.said[name] = list(dict.fromkeys(map(folded, items)))
        withdrawn = before.difference(task.said[name])
        kept = [item for item in task.here.get(name, []) if folded(item) not in withdrawn]
        merged[name] = kept + [item for item in items if folded(item) not in before]
    return replace(
        edit,
        labels=merged.get("labels"),
        files=merged.get("files"),
        depends_on=merged.get("depends_on"),
        remembered={**(edit.remembered or {}), "tracker_lists": task.said},
    )


def _with_single_fields(edit: TaskEdit, issue: str, task: _Stored, backlog: Backlog) -> TaskEdit:
    """Keep those that the tracker has changed."""
    specification = backlog.specifications.get(issue)
    says = {name: getattr(edit, name) for name in _SINGLE_FIELDS} | {"specification": specification}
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
    return replace(edit, **fields, remembered=remembered)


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


def _stored(tasks: Iterable[Task]) -> dict[str, _Stored]:
    """By key."""
    found = {}
    for task in tasks:
        here = {
            "labels": task.labels.splitlines(),
            "files": task.files.splitlines(),
            "depends_on": [],
        }
        said, digests = task.tracker_lists or {}, task.tracker_digests or {}
        found[task.pk] = _Stored(task.key, here, said, digests)
    for some in batches(list(found)):
        links = Dependency.objects.filter(task__in=some).order_by("id")
        for pk, other in links.values_list("task", "depends_on__key"):
            found[pk].here["depends_on"].append(other)
        edits = Event.objects.filter(task__in=some, kind=Event.Kind.EDITED)
        for pk, values in edits.values_list("task", "values"):
            found[pk].edited.update(values or ())
    return {each.key: each for each in found.values()}
