from itertools import pairwise

from scheduling.files.fusion import parts, schema
from scheduling.files.fusion.patching import patched
from scheduling.files.fusion.reading import read_document
from scheduling.files.fusion.schema import MARKER, SCHEMA_VERSION, Json
from scheduling.texts import counted
from scheduling.userfiles import parse_json
from workflows.definition import Action, WorkflowSpec


def write_workflow(workflow: WorkflowSpec, source: str) -> Json:
    """The file that it came from, with any edit patched in; failing that, a straight line."""
    if not source:
        return _straight_line(workflow, _with_header({MARKER: 1, "kind": "workflow"}, workflow))
    original: Json = parse_json(source)
    names_another_key = schema.parse(original).tickboard.key not in (None, workflow.key)
    if not names_another_key and read_document(original, workflow.key) == workflow:
        return original
    document = _with_header(original, workflow)
    return patched(document, workflow) or _straight_line(workflow, document)


def export_warnings(workflow: WorkflowSpec, source: str) -> list[str]:
    """What an export of the workflow loses of the file that it came from."""
    if not source or workflow.fault:
        return []
    document = _with_header(parse_json(source), workflow)
    if patched(document, workflow):
        return []
    old, line = document["ir"], _straight_line(workflow, document)["ir"]
    old_nodes = list(parts.all_nodes(old))
    gone = {node["id"] for node in old_nodes} - {node["id"] for node in parts.all_nodes(line)}
    branches = [edge for edge in old["edges"] if edge.get("condition") not in (None, "success")]
    return [
        f'the edit of "{workflow.key}" does not fit the graph that it came with, so its export is '
        f"a straight line of its steps. That loses {len(gone)} of {len(old_nodes)} nodes, "
        f"{counted(len(branches), 'conditional edge')}, and the nodes' seams and settings"
    ]


def _with_header(document: Json, workflow: WorkflowSpec) -> Json:
    ours: Json = {"key": workflow.key}
    actions = {step.key: step.action for step in workflow.steps if step.action != Action.PROMPT}
    if actions:
        ours["actions"] = actions
    needs = {step.key: step.needs.splitlines() for step in workflow.steps if step.needs}
    if needs:
        ours["needs"] = needs
    return document | {
        "name": workflow.name,
        "description": workflow.description,
        "tickboard": ours,
    }


def _straight_line(workflow: WorkflowSpec, document: Json) -> Json:
    nodes = _nodes_in_line(workflow)
    ids = [node["id"] for node in nodes]
    old = document.get("ir", {})
    return document | {
        "schemaVersion": SCHEMA_VERSION,
        "ir": old
        | {
            "version": "v2",
            "name": workflow.name,
            "columns": parts.columns(workflow, old),
            "nodes": nodes,
            "edges": [parts.success_edge(one, other) for one, other in pairwise(ids)],
        },
        "layout": {node_id: {"x": 60 + 170 * n, "y": 160} for n, node_id in enumerate(ids)},
        "settingValues": document.get("settingValues") or {},
        "promptOverrides": {},  # each step's prompt already is its override
    }


def _nodes_in_line(workflow: WorkflowSpec) -> list[Json]:
    taken = {step.key for step in workflow.steps}
    nodes = [{"id": parts.unused("start", taken), "kind": "start", "column": workflow.start.key}]
    nodes += [parts.step_node(workflow, step, taken) for step in workflow.steps]
    gate = parts.missing_merge_gate(workflow, nodes, taken)
    if gate:
        nodes.append(gate)
    last = workflow.finish or workflow.columns[-1]
    return [*nodes, {"id": parts.unused("end", taken), "kind": "end", "column": last.key}]
