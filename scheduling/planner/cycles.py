"""Loops in a graph of dependencies, found without recursion."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping

Graph = Mapping[int, Collection[int]]


def with_families(dependencies: Graph, parents: Mapping[int, int]) -> Graph:
    """Who waits for whom: a parent for its children, and a child for its ancestors' dependencies.

    The node `~n` stands for all that holds the children of `n`.
    """
    if not parents:
        return dependencies
    graph = defaultdict(list, {node: list(others) for node, others in dependencies.items()})
    for child, parent in parents.items():
        graph[parent].append(child)
        graph[child].append(~parent)
    for node in set(parents.values()):
        graph[~node] = [pk for pk in dependencies.get(node, ()) if parents.get(pk) != node]
        if node in parents:
            graph[~node].append(~parents[node])
    return graph


def tasks_in_loop(graph: Graph, node: int, successor: int) -> list[int]:
    """As `loop_through`, without the nodes that `with_families` adds."""
    tasks = [each for each in loop_through(graph, node, successor)[:-1] if each >= 0]
    return tasks + tasks[:1]


def some_loop(graph: Graph, group: set[int], first: int) -> list[int]:
    """The tasks of a loop through one node of a cyclic group."""
    return tasks_in_loop(graph, first, max(group.intersection(graph[first])))


def cyclic_groups(graph: Graph) -> list[set[int]]:
    """The groups of nodes that all reach each other through a loop (Kosaraju's algorithm)."""
    # If every edge leads to a lower id, the ids are a topological order. That is the usual case.
    if all(other < node for node, others in graph.items() for other in others):
        return []
    reverse = defaultdict(list)
    for node, others in graph.items():
        for other in others:
            reverse[other].append(node)
    found, placed = [], set()
    for root in reversed(_finishing_order(graph)):
        if root in placed:
            continue
        group = [root]
        placed.add(root)
        for node in group:
            fresh = [other for other in reverse[node] if other not in placed]
            placed.update(fresh)
            group += fresh
        if len(group) > 1 or root in graph.get(root, ()):
            found.append(set(group))
    return found


def loop_through(graph: Graph, node: int, successor: int) -> list[int]:
    """The shortest loop through the link from `node` to `successor`, in one cyclic group."""
    came_from = {successor: node}
    queue = deque([successor])
    while node not in came_from:
        here = queue.popleft()
        for there in graph.get(here, ()):
            if there not in came_from:
                came_from[there] = here
                queue.append(there)
    loop = [node, came_from[node]]
    while loop[-1] != node:
        loop.append(came_from[loop[-1]])
    return loop[::-1]


def spell(keys: list[str]) -> str:
    return " -> ".join(keys if len(keys) <= 20 else [*keys[:10], "...", *keys[-9:]])


def _finishing_order(graph: Graph) -> list[int]:
    order, seen = [], set()
    for root in graph:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(graph[root]))]
        while stack:
            node, others = stack[-1]
            other = next((other for other in others if other not in seen), None)
            if other is None:
                order.append(node)
                stack.pop()
            else:
                seen.add(other)
                stack.append((other, iter(graph.get(other, ()))))
    return order
