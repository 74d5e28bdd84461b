"""Setting tasks' parents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from scheduling.bulk import rewrite_rows
from scheduling.readers.relations import parent_keys
from scheduling.tasks.drafts import Draft
from workflows import limits
from workflows.exceptions import Invalid, Problems
from workflows.lookup import batches
from workflows.models import Project


@dataclass
class ParentChanges:
    """By the child's key, its parent's. "" is none."""

    old: dict[str, str] = field(default_factory=dict)
    new: dict[str, str] = field(default_factory=dict)


def compare_parents(
    project: Project, drafts: Sequence[Draft], edited: Collection[str], problems: Problems
) -> ParentChanges:
    """What the drafts' edits change. A draft gets its parent now, unless that is new too."""
    wanted = []
    for draft in drafts:
        if draft.edit.parent or (draft.edit.parent is not None and draft.task.parent_id):
            with problems.noting(draft.edit.where):
                key = limits.check_text("parent", draft.edit.parent, limits.KEY).strip()
                wanted.append((draft, key.removeprefix(f"{project.key}/")))
    ids: dict[str, int] = {}
    for some in batches(list({key for _, key in wanted if key})):
        ids.update(project.tasks.filter(key__in=some).values_list("key", "id"))
    changes, stored = ParentChanges(), parent_keys([draft.task for draft, _ in wanted])
    for draft, key in wanted:
        task, old = draft.task, stored.get(draft.task.parent_id, "")
        if key and key not in ids and key not in edited:
            unknown = Invalid(f'parent: no task "{key}" in project "{project.key}"')
            problems.add(unknown, draft.edit.where)
        elif key != old:
            changes.old[task.key], changes.new[task.key] = old, key
            task.parent_id = ids.get(key)
            if not draft.new:
                draft.note_change("parent", old, key)
    return changes


def write_new_parents(changes: ParentChanges, drafts: Sequence[Draft]) -> None:
    """The drafts' tasks have been saved, so that the new parents have ids."""
    tasks = {draft.task.key: draft.task for draft in drafts}
    children = [tasks[key] for key, parent in changes.new.items() if parent]
    children = [child for child in children if child.parent_id is None]
    for child in children:
        child.parent_id = tasks[changes.new[child.key]].pk
    rewrite_rows(children, only="parent")
