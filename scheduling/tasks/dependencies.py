"""Setting tasks' dependencies. A cycle is refused when it is made."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scheduling.bulk import insert_rows
from scheduling.planner import cycles
from scheduling.tasks.drafts import Draft
from workflows import limits
from workflows.exceptions import Invalid, Problems
from workflows.lookup import batches
from workflows.models import Dependency, Project

Link = tuple[str, str]  # the key of a task, and of one that it depends on


@dataclass
class LinkChanges:
    added: list[Link]
    removed: list[int]  # rows' ids
    ids: dict[str, int]  # of the stored tasks that the edits depend on


def compare_dependencies(
    project: Project, drafts: Sequence[Draft], edited: Collection[str], problems: Problems
) -> LinkChanges:
    """What the drafts' edits change. `edited` are the keys of all edits, faulty ones too."""
    listing = {draft.task.key: draft for draft in drafts if draft.edit.depends_on is not None}
    wanted = {}
    for key, draft in listing.items():
        with problems.noting(draft.edit.where):
            wanted[key] = _clean(draft.edit.depends_on or [])
    changes = LinkChanges([], [], {})
    for some in batches(list({other for others in wanted.values() for other in others})):
        changes.ids.update(project.tasks.filter(key__in=some).values_list("key", "id"))
    stored = _stored([draft.task.pk for draft in listing.values() if not draft.new])
    for key, others in wanted.items():
        draft = listing[key]
        for other in others:
            if other not in changes.ids and other not in edited:
                unknown = Invalid(f'depends_on: no task "{other}" in project "{project.key}"')
                problems.add(unknown, draft.edit.where)
        old = stored.get(key, {})
        changes.added += [(key, other) for other in others if other not in old]
        changes.removed += [pk for other, pk in old.items() if other not in others]
        if not draft.new and old.keys() != others.keys():
            draft.note_change("depends_on", ", ".join(old), ", ".join(others))
    _refuse_cycles(project, changes, listing, problems)
    return changes


def write_dependencies(changes: LinkChanges, drafts: Sequence[Draft]) -> None:
    """The drafts' tasks have been saved."""
    ids = changes.ids | {draft.task.key: draft.task.pk for draft in drafts}
    for some in batches(changes.removed):
        Dependency.objects.filter(id__in=some).delete()
    rows = [Dependency(task_id=ids[key], depends_on_id=ids[other]) for key, other in changes.added]
    insert_rows(rows)


def _clean(keys: list[str]) -> dict[str, None]:
    if len(keys) > limits.DEPENDENCIES:
        raise Invalid(f"it has {len(keys):,} dependencies; the limit is {limits.DEPENDENCIES:,}")
    return dict.fromkeys(limits.check_text("depends_on", key, limits.KEY).strip() for key in keys)


def _stored(task_ids: list[int]) -> dict[str, dict[str, int]]:
    """By the task's key, then its dependency's, the id of the link."""
    links: dict[str, dict[str, int]] = defaultdict(dict)
    for some in batches(task_ids):
        rows = Dependency.objects.filter(task__in=some).order_by("id")
        for pk, key, other in rows.values_list("id", "task__key", "depends_on__key"):
            links[key][other] = pk
    return links


def _refuse_cycles(
    project: Project, changes: LinkChanges, listing: dict[str, Draft], problems: Problems
) -> None:
    """Only new links are judged, so that an old loop can be undone one link at a time."""
    links = list(changes.added)
    # Nothing old depends on a new task, so new tasks can only loop among themselves.
    if any(not listing[key].new for key, _ in changes.added):
        removed = set(changes.removed)
        rows = Dependency.objects.filter(task__project=project)
        for pk, key, other in rows.values_list("id", "task__key", "depends_on__key"):
            if pk not in removed:
                links.append((key, other))
    keys = list(dict.fromkeys(key for link in links for key in reversed(link)))
    nodes = {key: node for node, key in enumerate(keys)}
    graph = defaultdict(list)
    for key, other in links:
        graph[nodes[key]].append(nodes[other])
    groups = cycles.cyclic_groups(graph)
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    told = set()
    for key, other in changes.added:
        group = group_of.get(nodes[key])
        if group is None or group in told or group != group_of.get(nodes[other]):
            continue
        told.add(group)
        loop = cycles.loop_through(graph, nodes[key], nodes[other])
        spelled = cycles.spell([keys[node] for node in loop])
        cycle = Invalid(f"that would make a dependency cycle: {spelled}")
        problems.add(cycle, listing[key].edit.where)
