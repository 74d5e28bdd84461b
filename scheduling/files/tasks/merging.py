"""A tracker's export changes only what the tracker has said: what was done here stays.

Each task remembers the labels, files and links that its tracker last gave it. An import adds those
that are new since, and takes away those that have gone.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from scheduling.files.tasks.reading import Backlog
from scheduling.planner.paths import normalise
from scheduling.tasks.edits import TaskEdit
from workflows.exceptions import Invalid
from workflows.lookup import batches
from workflows.models import Dependency, Project

Link = tuple[str, str]  # the key of a task, and of one that it depends on
Lists = dict[str, list[str]]  # by field: labels, files and depends_on


def _fold_label(label: str) -> str:
    return " ".join(label.casefold().split())


def _fold_path(path: str) -> str:
    try:
        return normalise(path)
    except Invalid:
        return path  # the save refuses it, and names its row


_FOLDS: dict[str, Callable[[str], str]] = {
    "labels": _fold_label,
    "files": _fold_path,
    "depends_on": str,
}


@dataclass
class _Stored:
    here: Lists = field(default_factory=dict)
    said: Lists = field(default_factory=dict)  # by its tracker, at the last import


def merged_edits(project: Project, backlog: Backlog) -> tuple[list[TaskEdit], list[Link]]:
    """The edits to save, and the links that are dropped as their other end is nowhere."""
    in_file = {str(edit.key) for edit in backlog.edits}
    links = [(str(edit.key), other) for edit in backlog.edits for other in edit.depends_on or []]
    links = list(dict.fromkeys(links + [(blocked, key) for key, blocked in backlog.blocking]))
    stored = _stored(project, in_file.union(*links))
    known = in_file | stored.keys()
    blockers: Lists = defaultdict(list)
    for key, other in links:
        if key in known and other in known:
            blockers[key].append(other)

    outside = [
        TaskEdit(key=key, where=f"{backlog.name}, its link to {key}")
        for key in blockers
        if key not in in_file
    ]
    edits = []
    for edit in [*backlog.edits, *outside]:
        key = str(edit.key)
        task = stored.get(key, _Stored())
        says = _labels_and_files(edit, task, backlog.columns)
        if edit.depends_on is not None or "blocks" in backlog.columns:
            # An export is a part of a backlog, so it withdraws only a link with both ends in it.
            earlier = task.said.get("depends_on", [])
            unseen = [other for other in earlier if not in_file.issuperset((key, other))]
            says["depends_on"] = blockers.get(key, []) + unseen
        edits.append(_merged(edit, task, says))
    return edits, [link for link in links if not known.issuperset(link)]


def _labels_and_files(edit: TaskEdit, task: _Stored, columns: Collection[str]) -> Lists:
    says = {}
    if edit.files is not None:
        says["files"] = edit.files
    if edit.labels is not None:
        says["labels"] = edit.labels
        if "labels" not in columns:  # it gives only the type
            says["labels"] = task.said.get("labels", []) + edit.labels
    return says


def _merged(edit: TaskEdit, task: _Stored, says: Lists) -> TaskEdit:
    said, merged = dict(task.said), {}
    for name, items in says.items():
        fold = _FOLDS[name]
        said[name] = list(dict.fromkeys(map(fold, items)))
        before = set(task.said.get(name, []))
        withdrawn = before.difference(said[name])
        kept = [item for item in task.here.get(name, []) if fold(item) not in withdrawn]
        merged[name] = kept + [item for item in items if fold(item) not in before]
    return replace(
        edit,
        labels=merged.get("labels"),
        files=merged.get("files"),
        depends_on=merged.get("depends_on"),
        tracker_lists=said,
    )


def _stored(project: Project, keys: set[str]) -> dict[str, _Stored]:
    """By key, for those of the tasks that the project has."""
    found = {}
    for some in batches(sorted(keys)):
        tasks = project.tasks.filter(key__in=some)
        for key, labels, files, said in tasks.values_list(
            "key", "labels", "files", "tracker_lists"
        ):
            here = {"labels": labels.splitlines(), "files": files.splitlines(), "depends_on": []}
            found[key] = _Stored(here, said or {})
        links = Dependency.objects.filter(task__in=tasks).order_by("id")
        for key, other in links.values_list("task__key", "depends_on__key"):
            found[key].here["depends_on"].append(other)
    return found
