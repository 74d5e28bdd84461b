"""Writing an edit into the file that a workflow came from, so that the rest of its graph stays.

A patch is a best effort. Reading the result back is what proves it.
"""

from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

from scheduling.files.fusion import parts, schema
from scheduling.files.fusion.graph import StepNode, main_path, unreachable
from scheduling.files.fusion.reading import column_of_seam, read_document, step_nodes
from scheduling.files.fusion.schema import Json
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Invalid


def patched(source: Json, workflow: WorkflowSpec) -> Json | None:
    """A copy of `source` that reads as `workflow`, or None if the edit cannot be written in."""
    if _reads_as(source, workflow):
        return source
    document = deepcopy(source)
    try:
        _Patch(document, workflow).apply()
    except Invalid:
        return None
    # Fusion refuses a node that the edit has cut off, though it may be no step of ours.
    if _reads_as(document, workflow) and _cut_off(document) <= _cut_off(source):
        return document
    return None


def _reads_as(document: Json, workflow: WorkflowSpec) -> bool:
    try:
        read = read_document(document, workflow.key)
    except Invalid:
        return False
    return read.columns == workflow.columns and _in_effect(read) == _in_effect(workflow)


def _in_effect(workflow: WorkflowSpec) -> list[StepSpec]:
    """A step that is not optional is on, whatever its default says."""
    return [replace(step, default_on=step.is_on(None)) for step in workflow.steps]


def _cut_off(document: Json) -> set[str]:
    return {node.id for node in unreachable(schema.parse(document).ir)}


class _Patch:
    def __init__(self, document: Json, workflow: WorkflowSpec) -> None:
        self.document, self.workflow = document, workflow
        self.ir: Json = document["ir"]
        self.old = {found.step.key: found for found in step_nodes(schema.parse(document))}
        self.taken = {node["id"] for node in parts.all_nodes(self.ir)}
        self.taken |= {step.key for step in workflow.steps}

    def apply(self) -> None:
        self._write_columns()
        kept = {step.key for step in self.workflow.steps}
        for key, found in self.old.items():
            if key not in kept:
                self._remove(found)
        previous = self._main_path()[0]
        for step in self.workflow.steps:
            if step.key in self.old:
                previous = self._update(self.old[step.key], step)
            else:
                node = parts.step_node(self.workflow, step, self.taken)
                previous = self._insert_after(previous, node)
        gate = parts.missing_merge_gate(self.workflow, list(parts.all_nodes(self.ir)), self.taken)
        if gate:
            self._insert_after(self._main_path()[-2], gate)
        self._fold_nested_overrides()

    def _write_columns(self) -> None:
        """A node whose column is gone joins the node before it."""
        if self.ir["version"] == "v1":
            for node in self.ir["nodes"]:
                node["column"] = column_of_seam(node.get("config", {}).get("seam"))
        self.ir |= {"version": "v2", "columns": parts.columns(self.workflow, self.ir)}
        keys = {column.key for column in self.workflow.columns}
        previous = self.workflow.start.key
        for node in parts.all_nodes(self.ir):
            if node.get("column") in keys:
                previous = node["column"]
            elif node.get("column") is not None:
                node["column"] = previous

    def _update(self, found: StepNode, step: StepSpec) -> str:
        """Return the id of the top-level node that holds the step."""
        old, nodes = found.step, self._nodes_at(found.ids)
        top, config = nodes[0], nodes[-1]["config"]
        if step.name != old.name:
            config["name"] = step.name
        if step.prompt != old.prompt:
            self._write_prompt(nodes[-1], step.prompt)
        if step.column != old.column:
            top["column"] = step.column
            if parts.edits_files(self.workflow, step) and "seam" not in config:
                config.setdefault("toolMode", "coding")
        groups = [node for node in nodes if node["kind"] == "optional-group"]
        if groups and step.default_on != old.default_on:
            groups[-1]["config"]["defaultOn"] = step.default_on
        # A seam is one of Fusion's own stages, which a task cannot go without.
        if step.optional and len(nodes) == 1 and "seam" not in config:
            return self._wrap(top, step)
        return found.ids[0]

    def _write_prompt(self, node: Json, prompt: str) -> None:
        overrides = self.document.get("promptOverrides") or {}
        if node["id"] in overrides:
            overrides[node["id"]] = prompt
        else:
            node["config"]["prompt"] = prompt

    def _wrap(self, node: Json, step: StepSpec) -> str:
        """Put an optional group in the node's place."""
        if any(edge.get("kind") == "rework" for edge in self._edges_at(node["id"])):
            raise Invalid("a rework loop runs through the node")
        node.pop("column", None)
        group = parts.optional_group(step, node, self.taken)
        self.ir["nodes"][self.ir["nodes"].index(node)] = group
        for edge in self.ir["edges"]:
            for end in ("from", "to"):
                if edge[end] == node["id"]:
                    edge[end] = group["id"]
        self._place(group["id"], beside=node["id"], offset=0)
        return str(group["id"])

    def _remove(self, found: StepNode) -> None:
        """Take out the step's top-level node, and lead what came to it on to the next."""
        node_id = found.ids[0]
        if sum(other.ids[0] == node_id for other in self.old.values()) > 1:
            raise Invalid("its group holds other steps")
        following = self._after(node_id)
        self.ir["nodes"] = [node for node in self.ir["nodes"] if node["id"] != node_id]
        self.ir["edges"] = [edge for edge in self.ir["edges"] if edge["from"] != node_id]
        for edge in self._edges_at(node_id):
            if edge.get("kind") == "rework":
                raise Invalid("a rework loop runs through the node")
            edge["to"] = following

    def _insert_after(self, previous: str, node: Json) -> str:
        following = self._after(previous)
        for edge in self.ir["edges"]:
            between = (edge["from"], edge["to"]) == (previous, following)
            if between and edge.get("condition") != "failure":
                edge["to"] = node["id"]
        self.ir["nodes"].append(node)
        self.ir["edges"].append(parts.success_edge(node["id"], following))
        self._place(node["id"], beside=previous, offset=80)
        return str(node["id"])

    def _fold_nested_overrides(self) -> None:
        """Fusion refuses an override of anything but a top-level node."""
        overrides = self.document.get("promptOverrides") or {}
        nested_or_gone = overrides.keys() - {node["id"] for node in self.ir["nodes"]}
        for node in parts.all_nodes(self.ir):
            if node["id"] in nested_or_gone and overrides[node["id"]].strip():
                node.setdefault("config", {})["prompt"] = overrides[node["id"]]
        for node_id in nested_or_gone:
            del overrides[node_id]

    def _place(self, node_id: str, *, beside: str, offset: int) -> None:
        """Give a new node a spot in Fusion's editor."""
        layout = self.document.get("layout")
        if not isinstance(layout, dict):
            return
        match layout.get(beside):
            case {"x": int(x) | float(x), "y": int(y) | float(y)}:
                layout[node_id] = {"x": x + offset, "y": y + offset}

    def _main_path(self) -> list[str]:
        return [node.id for node in main_path(schema.parse(self.document).ir)]

    def _after(self, node_id: str) -> str:
        following = dict(pairwise(self._main_path()))
        if node_id not in following:
            raise Invalid("the patch has led the path past the node")
        return following[node_id]

    def _edges_at(self, node_id: str) -> list[Json]:
        return [edge for edge in self.ir["edges"] if node_id in (edge["from"], edge["to"])]

    def _nodes_at(self, ids: tuple[str, ...]) -> list[Json]:
        nodes, graph = [], self.ir
        for node_id in ids:
            node = next(node for node in graph["nodes"] if node["id"] == node_id)
            nodes.append(node)
            graph = node.setdefault("config", {}).get("template")
        return nodes
