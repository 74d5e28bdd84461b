from itertools import pairwise
from typing import Any

from workflows.definition import StepSpec, WorkflowSpec
from workflows.files import parse_json
from workflows.fusion.reading import read_workflow
from workflows.fusion.schema import MARKER, SCHEMA_VERSION

Json = dict[str, Any]


def write_workflow(workflow: WorkflowSpec, source: str) -> Json:
    """The file that it came from if columns and steps still match it, else a linear graph."""
    document: Json = parse_json(source) if source else {MARKER: 1, "kind": "workflow"}
    document |= {"name": workflow.name, "description": workflow.description}
    original = read_workflow(source, workflow.key) if source else None
    if original and (original.columns, original.steps) == (workflow.columns, workflow.steps):
        return document
    prompts = {step.key: step.prompt for step in workflow.steps}
    overrides = document.get("promptOverrides") or {}
    ir = _linear_ir(workflow, document.get("ir", {}))
    return document | {
        "schemaVersion": SCHEMA_VERSION,
        "ir": ir,
        "layout": {n["id"]: {"x": 60 + 170 * i, "y": 160} for i, n in enumerate(ir["nodes"])},
        "settingValues": document.get("settingValues") or {},
        "promptOverrides": {k: text for k, text in overrides.items() if prompts.get(k) == text},
    }


def _linear_ir(workflow: WorkflowSpec, old: Json) -> Json:
    taken = {step.key for step in workflow.steps}
    nodes = [
        {"id": _unused("start", taken), "kind": "start", "column": workflow.start.key},
        *(_node(step, taken) for step in workflow.steps),
    ]
    # Fusion refuses a merge-blocker column unless some node merges.
    if blocker := next((c for c in workflow.columns if "merge-blocker" in c.trait_names), None):
        gate = {"kind": "merge-gate", "column": blocker.key, "config": {"gate": "auto-merge"}}
        nodes.append({"id": _unused("merge-gate", taken), **gate})
    last = workflow.finish or workflow.columns[-1]
    nodes.append({"id": _unused("end", taken), "kind": "end", "column": last.key})
    kept = {column["id"]: column for column in old.get("columns") or []}
    return old | {
        "version": "v2",
        "name": workflow.name,
        "columns": [
            kept.get(c.key, {}) | {"id": c.key, "name": c.name, "traits": c.traits}
            for c in workflow.columns
        ],
        "nodes": nodes,
        "edges": [
            {"from": one["id"], "to": other["id"], "condition": "success"}
            for one, other in pairwise(nodes)
        ],
    }


def _node(step: StepSpec, taken: set[str]) -> Json:
    named = {"name": step.name} if step.name else {}
    node = {"id": step.key, "kind": "prompt", "config": {**named, "prompt": step.prompt}}
    if not step.optional:
        return node | {"column": step.column}
    return {
        "id": _unused(f"{step.key}-group", taken),
        "kind": "optional-group",
        "column": step.column,
        "config": {
            **named,
            "defaultOn": step.default_on,
            "template": {"nodes": [node], "edges": []},
        },
    }


def _unused(node_id: str, taken: set[str]) -> str:
    while node_id in taken:
        node_id += "-node"
    taken.add(node_id)
    return node_id
