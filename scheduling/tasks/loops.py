"""Refusing links and parents that would leave tasks waiting for each other."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from scheduling.cluster.broker import enqueue
from scheduling.planner import cycles
from scheduling.readers.relations import HIDDEN
from scheduling.tasks.dependencies import LinkChanges, Node
from scheduling.tasks.drafts import Draft
from scheduling.tasks.parents import ParentChanges
from scheduling.teams import ProjectAccess
from scheduling.texts import task_named
from workflows import limits
from workflows.exceptions import Invalid, Problems
from workflows.models import Dependency, Project, Task


class WaitingGraph:
    """Who waits for whom, in one project and in those that its links lead to."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.projects: set[int] = set()  # those that were loaded
        self.numbers: dict[Node, int] = {}
        self.dependencies: dict[int, list[int]] = defaultdict(list)
        self.parents: dict[int, int] = {}

    def number(self, node: Node) -> int:
        return self.numbers.setdefault(node, len(self.numbers))

    def own(self, key: str) -> int:
        return self.number((self.project.pk, key))

    def link(self, task: Node, other: Node) -> None:
        blocker = self.number(other)  # first, as `cyclic_groups` is quick if links lead downwards
        self.dependencies[self.number(task)].append(blocker)

    def load(self, also: Collection[int] = (), without: Collection[int] = ()) -> None:
        """Add what is stored, but for the links with the ids in `without`."""
        ends = ("task__project", "task__key", "depends_on__project", "depends_on__key")
        due = {self.project.pk, *also}
        while due:
            self.projects |= due
            links = Dependency.objects.filter(task__project__in=due).values_list("id", *ends)
            children = Task.objects.filter(project__in=due, parent__isnull=False)
            for its, key, parent in children.values_list("project", "key", "parent__key"):
                self.parents[self.number((its, key))] = self.number((its, parent))
            due = set()
            for pk, its, key, others, other in links:
                if pk not in without:
                    self.link((its, key), (others, other))
                    due.add(others)
            due -= self.projects

    def spell(self, loop: list[int], access: ProjectAccess) -> str:
        every = list(self.numbers)
        nodes = [every[number] for number in loop]
        seen = {pk for pk, _ in nodes if pk != self.project.pk and access.has(pk)}
        prefixes = {each.pk: f"{each.key}/" for each in Project.objects.filter(pk__in=seen)}
        prefixes[self.project.pk] = ""
        return cycles.spell([prefixes[pk] + key if pk in prefixes else HIDDEN for pk, key in nodes])

    def depth(self, number: int) -> int:
        """How many ancestors a task has, counted to just past the limit."""
        depth = 0
        while number in self.parents and depth <= limits.PARENT_DEPTH:
            number, depth = self.parents[number], depth + 1
        return depth


def refuse_loops(
    project: Project,
    drafts: Sequence[Draft],
    links: LinkChanges,
    parents: ParentChanges,
    access: ProjectAccess,
    problems: Problems,
) -> None:
    """Only what is new is judged, so that an old loop can be undone one link at a time."""
    if not (links.added or parents.new):
        return
    graph, by_key = WaitingGraph(project), {draft.task.key: draft for draft in drafts}
    for key, node in links.added:
        graph.link((project.pk, key), node)
    # Nothing old depends on a new task, so without parents new tasks loop only among themselves.
    if parents.new or any(not by_key[key].new for key, _ in links.added):
        graph.load({project_id for _, (project_id, _) in links.added}, set(links.removed))
    for key, parent in parents.new.items():
        graph.parents.pop(graph.own(key), None)
        if parent:
            graph.parents[graph.own(key)] = graph.own(parent)
    loops = list(_new_loops(graph, links, parents))
    for key, loop in loops:
        cycle = Invalid(f"that would make a dependency cycle: {graph.spell(loop, access)}")
        problems.add(cycle, by_key[key].edit.where)
    if not loops and any(parents.new.values()):
        _refuse_depth(graph, by_key, problems)
    if len(graph.projects) > 1:  # their locks are not held, so an edit there may close a loop
        enqueue("check_loops", project.pk)


def _new_loops(
    graph: WaitingGraph, links: LinkChanges, parents: ParentChanges
) -> Iterator[tuple[str, list[int]]]:
    """One loop of each cyclic group that has a new edge, with the key of the edit that adds it."""
    waiting = cycles.with_families(graph.dependencies, graph.parents)
    groups = cycles.cyclic_groups(waiting)
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    told = set()
    for key, start, end in _new_edges(graph, links, parents) if groups else ():
        group = group_of.get(start)
        if group is None or group in told or group != group_of.get(end):
            continue
        if end in waiting[start] and (loop := cycles.tasks_in_loop(waiting, start, end)):
            told.add(group)
            yield key, loop


def _new_edges(
    graph: WaitingGraph, links: LinkChanges, parents: ParentChanges
) -> Iterator[tuple[str, int, int]]:
    """Those that the edits may have added to `cycles.with_families`, each with its edit's key."""
    for key, node in links.added:
        yield key, graph.own(key), graph.number(node)
        yield key, ~graph.own(key), graph.number(node)
    for key, new in parents.new.items():
        child = graph.own(key)
        if new:
            parent = graph.own(new)
            yield from ((key, parent, child), (key, child, ~parent), (key, ~child, ~parent))
        if parents.old[key]:
            yield key, ~graph.own(parents.old[key]), child


def _refuse_depth(graph: WaitingGraph, drafts: dict[str, Draft], problems: Problems) -> None:
    for (project_id, key), number in graph.numbers.items():
        if project_id == graph.project.pk and graph.depth(number) > limits.PARENT_DEPTH:
            deep = Invalid(
                f"{task_named(key)} would have more than the limit of {limits.PARENT_DEPTH} "
                "ancestors"
            )
            problems.add(deep, drafts[key].edit.where if key in drafts else "")
            return
