"""The columns and nodes that Tickboard writes into Fusion's graph."""

from collections.abc import Iterator

from scheduling.files.fusion.schema import Json
from workflows.columns import Kind
from workflows.definition import Action, StepSpec, WorkflowSpec

_MERGING_KINDS = {"merge-gate", "merge-attempt", "pr-merge"}


def all_nodes(graph: Json) -> Iterator[Json]:
    """Those inside groups and loops too."""
    for node in graph["nodes"]:
        yield node
        template = node.get("config", {}).get("template")
        if template:
            yield from all_nodes(template)


def columns(workflow: WorkflowSpec, ir: Json) -> list[Json]:
    """A column keeps the fields that only Fusion knows."""
    kept = {column["id"]: column for column in ir.get("columns") or []}
    return [
        kept.get(column.key, {}) | {"id": column.key, "name": column.name, "traits": column.traits}
        for column in workflow.columns
    ]


def edits_files(workflow: WorkflowSpec, step: StepSpec) -> bool:
    return workflow.column(step.column).kind is Kind.WORKING or step.action != Action.PROMPT


def step_node(workflow: WorkflowSpec, step: StepSpec, taken: set[str]) -> Json:
    config = {"prompt": step.prompt}
    if step.name:
        config["name"] = step.name
    if edits_files(workflow, step):
        config["toolMode"] = "coding"  # Fusion's default lets a prompt only read
    node = {"id": step.key, "kind": "prompt", "config": config}
    if step.optional:
        return optional_group(step, node, taken)
    return node | {"column": step.column}


def optional_group(step: StepSpec, node: Json, taken: set[str]) -> Json:
    config: Json = {"defaultOn": step.default_on, "template": {"nodes": [node], "edges": []}}
    if step.name:
        config["name"] = step.name
    group_id = unused(f"{step.key}-group", taken)
    return {"id": group_id, "kind": "optional-group", "column": step.column, "config": config}


def missing_merge_gate(workflow: WorkflowSpec, nodes: list[Json], taken: set[str]) -> Json | None:
    """Fusion refuses a merge-blocker column unless some node merges."""
    blockers = [column for column in workflow.columns if "merge-blocker" in column.trait_names]
    if not blockers or any(map(_merges, nodes)):
        return None
    return {
        "id": unused("merge-gate", taken),
        "kind": "merge-gate",
        "column": blockers[0].key,
        "config": {"gate": "auto-merge"},
    }


def success_edge(source: str, target: str) -> Json:
    return {"from": source, "to": target, "condition": "success"}


def unused(node_id: str, taken: set[str]) -> str:
    while node_id in taken:
        node_id += "-node"
    taken.add(node_id)
    return node_id


def _merges(node: Json) -> bool:
    return node["kind"] in _MERGING_KINDS or node.get("config", {}).get("seam") == "merge"
