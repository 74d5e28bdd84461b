"""Finding the steps in Fusion's graph: the nodes with a prompt along the success path."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from scheduling.files.fusion.schema import Edge, Graph, Node
from workflows.definition import StepSpec
from workflows.exceptions import Invalid


class StepNode(NamedTuple):
    step: StepSpec
    ids: tuple[str, ...]  # of the groups around its node, outermost first, and then of the node


def steps_of(graph: Graph, columns: Collection[str], first_column: str) -> list[StepNode]:
    """A node that names no column is in that of the node before it."""
    _check(graph, columns)
    path = main_path(graph)
    for node in unreachable(graph):
        if node.config.prompt or node.config.template:
            raise Invalid(f'node "{node.id}" is unreachable: no path leads to it from the start')
    return list(_flatten(path, StepSpec("", first_column), columns, taken=set()))


def main_path(graph: Graph) -> list[Node]:
    """The top-level nodes that a task passes when all goes well, from the start to the end."""
    start, end = _only(graph, "start"), _only(graph, "end")
    path = _success_path(graph, start, end.id)
    if path[-1] is not end:
        raise Invalid(f'the graph\'s success path stops at node "{path[-1].id}", short of the end')
    return path


def unreachable(graph: Graph) -> list[Node]:
    links = [(edge.source, edge.to) for edge in graph.edges]
    reachable = _distances(_only(graph, "start").id, links)
    return [node for node in graph.nodes if node.id not in reachable]


def _flatten(
    path: list[Node], inherited: StepSpec, columns: Collection[str], taken: set[str]
) -> Iterator[StepNode]:
    """`inherited` carries the column, and whether the enclosing group is optional."""
    for node in path:
        inherited = replace(inherited, column=node.column or inherited.column)
        if (prompt := node.config.prompt) and prompt.strip():
            key = f"{inherited.key}.{node.id}" if node.id in taken else node.id
            taken.add(key)
            step = replace(inherited, key=key, prompt=prompt, name=node.config.name or "")
            yield StepNode(step, (node.id,))
        if (template := node.config.template) and template.nodes:
            _check(template, columns)
            group = replace(inherited, key=node.id)
            if node.kind == "optional-group":
                group = replace(group, optional=True, default_on=bool(node.config.defaultOn))
            inner_path = _success_path(template, _entry(template))
            for step, ids in _flatten(inner_path, group, columns, taken):
                yield StepNode(step, (node.id, *ids))


def _success_path(graph: Graph, start: Node, end: str | None = None) -> list[Node]:
    nodes = {node.id: node for node in graph.nodes}
    leaving = defaultdict(list)
    for edge in graph.edges:
        leaving[edge.source].append(edge)
    to_end = _distances(end, [(edge.to, edge.source) for edge in graph.edges]) if end else {}
    path = {start.id: start}
    here = start.id
    while here != end and (outgoing := [e for e in leaving[here] if e.to not in path]):
        here = min(outgoing, key=lambda edge: _preference(edge, to_end)).to
        path[here] = nodes[here]
    return list(path.values())


def _preference(edge: Edge, to_end: Mapping[str, int]) -> tuple[bool, bool, bool, float]:
    """Success first; then the edge nearest to the end, but a failure only as a last resort."""
    return (
        edge.condition not in (None, "success"),
        edge.condition == "failure",
        edge.kind == "rework",
        to_end.get(edge.to, float("inf")),
    )


def _distances(origin: str, links: list[tuple[str, str]]) -> dict[str, int]:
    neighbours = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
    distances = {origin: 0}
    queue = deque([origin])
    while queue:
        here = queue.popleft()
        for there in neighbours[here]:
            if there not in distances:
                distances[there] = distances[here] + 1
                queue.append(there)
    return distances


def _entry(template: Graph) -> Node:
    entered = {edge.to for edge in template.edges if edge.kind != "rework"}
    return next((node for node in template.nodes if node.id not in entered), template.nodes[0])


def _only(graph: Graph, kind: str) -> Node:
    found = [node for node in graph.nodes if node.kind == kind]
    if len(found) != 1:
        raise Invalid(f"the graph needs exactly one {kind} node, and has {len(found)}")
    return found[0]


def _check(graph: Graph, columns: Collection[str]) -> None:
    ids = Counter(node.id for node in graph.nodes)
    for node in graph.nodes:
        if ids[node.id] > 1:
            raise Invalid(f'the node id "{node.id}" is repeated')
        if node.column is not None and node.column not in columns:
            raise Invalid(f'node "{node.id}" is in the unknown column "{node.column}"')
    for edge in graph.edges:
        for end in (edge.source, edge.to):
            if end not in ids:
                raise Invalid(
                    f'the edge "{edge.source}" to "{edge.to}" has the unknown node "{end}"'
                )
