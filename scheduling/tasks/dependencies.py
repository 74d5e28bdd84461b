"""Setting tasks' dependencies, in their own project or in another."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.db.models.functions import Upper

from scheduling.bulk import insert_rows
from scheduling.readers.relations import HIDDEN
from scheduling.tasks.drafts import Draft
from scheduling.teams import ProjectAccess
from workflows import limits
from workflows.exceptions import Invalid, Problems
from workflows.lookup import batches
from workflows.models import Dependency, Project, Task

Node = tuple[int, str]  # a task, by its project's id and its key
_LONGEST_NAME = 2 * limits.KEY + 1


@dataclass
class LinkChanges:
    added: list[tuple[str, Node]] = field(default_factory=list)  # a key, and what it depends on
    removed: list[int] = field(default_factory=list)  # rows' ids
    ids: dict[Node, int] = field(default_factory=dict)  # of the stored tasks that edits name


def compare_dependencies(
    project: Project,
    drafts: Sequence[Draft],
    edited: Collection[str],
    access: ProjectAccess,
    problems: Problems,
) -> LinkChanges:
    """What the drafts' edits change. `edited` are the keys of all edits, faulty ones too."""
    listing = {draft.task.key: draft for draft in drafts if draft.edit.depends_on is not None}
    wanted = {}
    for key, draft in listing.items():
        with problems.noting(draft.edit.where):
            wanted[key] = _clean(draft.edit.depends_on or [])
    changes = LinkChanges()
    names = {name for some in wanted.values() for name in some}
    nodes = _find(project, names, access, changes.ids)
    nodes |= {name: (project.pk, name) for name in names if name in edited}
    nodes |= _in_another_case(project, names - nodes.keys() - {HIDDEN}, changes.ids)
    stored = _stored([draft.task.pk for draft in listing.values() if not draft.new])
    for key, some in wanted.items():
        draft, old = listing[key], stored.get(key, {})
        for name in some:
            if name not in nodes and (name != HIDDEN or draft.new):
                problems.add(_unknown(project, name), draft.edit.where)
        new = dict.fromkeys(nodes[name] for name in some if name in nodes)
        if HIDDEN in some:  # it stands for the links that its author could not see
            elsewhere = [node for node in old if node[0] != project.pk]
            new |= dict.fromkeys([n for n in elsewhere if not access.has(n[0])] or elsewhere)
        changes.added += [(key, node) for node in new if node not in old]
        changes.removed += [pk for node, pk in old.items() if node not in new]
        if not draft.new and old.keys() != new.keys():
            draft.note_change("depends_on", _for_history(project, old), _for_history(project, new))
    return changes


def write_dependencies(changes: LinkChanges, drafts: Sequence[Draft]) -> None:
    """The drafts' tasks have been saved."""
    own = {draft.task.key: draft.task.pk for draft in drafts}
    for some in batches(changes.removed):
        Dependency.objects.filter(id__in=some).delete()
    insert_rows(
        [
            Dependency(task_id=own[key], depends_on_id=changes.ids.get(node) or own[node[1]])
            for key, node in changes.added
        ]
    )


def _clean(names: list[str]) -> dict[str, None]:
    if len(names) > limits.DEPENDENCIES:
        raise Invalid(f"it has {len(names):,} dependencies; the limit is {limits.DEPENDENCIES:,}")
    return dict.fromkeys(limits.check_text("depends_on", n, _LONGEST_NAME).strip() for n in names)


def _find(
    project: Project, names: Collection[str], access: ProjectAccess, ids: dict[Node, int]
) -> dict[str, Node]:
    """The stored tasks that these keys or PROJECT/KEYs name. Their ids are added to `ids`."""
    found = {}

    def look_in(project_id: int, keys: list[str], prefix: str) -> None:
        for some in batches(keys):
            rows = Task.objects.filter(project=project_id, key__in=some)
            for key, pk in rows.values_list("key", "id"):
                found[prefix + key] = (project_id, key)
                ids[project_id, key] = pk

    look_in(project.pk, list(names), "")
    qualified = defaultdict(list)
    for name in names:
        if "/" in name and name not in found:
            project_key, _, key = name.partition("/")
            qualified[project_key].append(key)
    for some in batches(list(qualified)):
        for pk, project_key in Project.objects.filter(key__in=some).values_list("id", "key"):
            if pk == project.pk or access.has(pk):
                look_in(pk, qualified[project_key], f"{project_key}/")
    return found


def _in_another_case(project: Project, names: set[str], ids: dict[Node, int]) -> dict[str, Node]:
    """Those that differ from just one task's key in letter case alone."""
    found = defaultdict(list)
    for some in batches([name.upper() for name in names]):
        tasks = project.tasks.alias(upper=Upper("key")).filter(upper__in=some)
        for key, pk in tasks.values_list("key", "id"):
            found[key.upper()].append((project.pk, key))
            ids[project.pk, key] = pk
    return {name: found[name.upper()][0] for name in names if len(found[name.upper()]) == 1}


def _unknown(project: Project, name: str) -> Invalid:
    if "/" in name:
        return Invalid(f'depends_on: no task "{name}" in the projects that you may see')
    return Invalid(f'depends_on: no task "{name}" in project "{project.key}"')


def _for_history(project: Project, nodes: Collection[Node]) -> str:
    """Whoever sees the task sees its history, so that names no other project's task."""
    return ", ".join(key if project_id == project.pk else HIDDEN for project_id, key in nodes)


def _stored(task_ids: list[int]) -> dict[str, dict[Node, int]]:
    """By the task's key, then its dependency, the id of the link."""
    links: dict[str, dict[Node, int]] = defaultdict(dict)
    for some in batches(task_ids):
        rows = Dependency.objects.filter(task__in=some).order_by("id")
        fields = ("id", "task__key", "depends_on__project", "depends_on__key")
        for pk, key, project_id, other in rows.values_list(*fields):
            links[key][project_id, other] = pk
    return links
