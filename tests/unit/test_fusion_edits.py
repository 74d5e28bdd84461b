"""An edit is patched into the graph that a workflow came with."""

import json
from dataclasses import replace

import pytest

from scheduling.edits.workflows import starters
from scheduling.files.fusion import export_warnings, read_workflow
from scheduling.files.fusion.parts import all_nodes
from scheduling.files.fusion.writing import write_workflow
from tests.conftest import FUSION
from workflows.definition import StepSpec
from workflows.traits import trait


def prompt(node_id, column, **config):
    config = {"prompt": f"Do {node_id}.", **config}
    return {"id": node_id, "kind": "prompt", "column": column, "config": config}


SOURCE = json.dumps(
    {
        "fusionWorkflowExport": 1,
        "name": "Branching",
        "promptOverrides": {"check": "Check it twice."},
        "ir": {
            "version": "v2",
            "columns": [
                {"id": "todo", "name": "To do", "traits": [trait("intake")], "color": "red"},
                {"id": "doing", "name": "Doing", "traits": [trait("wip")]},
                {"id": "done", "name": "Done", "traits": [trait("complete")]},
            ],
            "nodes": [
                {"id": "start", "kind": "start", "column": "todo"},
                prompt("build", "doing", seam="execute"),
                prompt("tidy", "doing", toolMode="coding"),
                prompt("check", "doing", toolMode="readonly"),
                {"id": "alarm", "kind": "notify", "column": "doing"},
                {"id": "end", "kind": "end", "column": "done"},
            ],
            "edges": [
                {"from": "start", "to": "build"},
                {"from": "build", "to": "tidy", "condition": "success"},
                {"from": "tidy", "to": "check", "condition": "success"},
                {"from": "check", "to": "end", "condition": "success"},
                {"from": "check", "to": "alarm", "condition": "failure"},
                {"from": "alarm", "to": "end"},
            ],
        },
    }
)
SPEC = read_workflow(SOURCE)
BUILD, TIDY, CHECK = SPEC.steps


def export(spec, source=SOURCE):
    document = write_workflow(spec, source)
    assert read_workflow(json.dumps(document)) == spec
    return document


def configs(document):
    return {node["id"]: node.get("config", {}) for node in all_nodes(document["ir"])}


def with_steps(*steps):
    return replace(SPEC, steps=steps)


def with_column(spec, index, **changes):
    columns = list(spec.columns)
    columns[index] = replace(columns[index], **changes)
    return replace(spec, columns=tuple(columns))


@pytest.mark.parametrize(
    "edited",
    [
        replace(SPEC, key="other", name="Other"),
        with_column(SPEC, 0, name="Inbox"),
        with_column(SPEC, 1, traits=[trait("wip", limit=2)]),
        with_steps(replace(BUILD, prompt="New.", name="Build"), TIDY, CHECK),
        with_steps(BUILD, TIDY, replace(CHECK, prompt="Over the override.")),
        with_steps(BUILD, TIDY, replace(CHECK, action="merge")),
        with_steps(BUILD, CHECK),
        with_steps(StepSpec("first", "todo", "Plan."), BUILD, TIDY, CHECK),
        with_steps(BUILD, TIDY, CHECK, StepSpec("docs", "doing", "Docs.", optional=True)),
    ],
)
def test_an_edit_keeps_the_rest_of_the_graph(edited):
    document = export(edited)
    assert {"from": "check", "to": "alarm", "condition": "failure"} in document["ir"]["edges"]
    assert configs(document)["build"]["seam"] == "execute"
    assert configs(document)["check"]["toolMode"] == "readonly"
    assert document["ir"]["columns"][0]["color"] == "red"
    assert export_warnings(edited, SOURCE) == []


def test_the_override_of_a_step_made_optional_is_folded_into_its_prompt():
    document = export(with_steps(BUILD, TIDY, replace(CHECK, optional=True)))
    assert document["promptOverrides"] == {}
    assert configs(document)["check"]["prompt"] == "Check it twice."
    assert "alarm" in configs(document)


def test_a_new_merge_blocker_gets_the_gate_that_fusion_demands():
    document = export(with_column(SPEC, 1, traits=[trait("wip"), trait("merge-blocker")]))
    assert {"alarm", "merge-gate"} <= configs(document).keys()


@pytest.mark.parametrize("steps", [(TIDY, BUILD, replace(CHECK, optional=True)), (BUILD, TIDY)])
def test_a_straight_line_says_what_it_loses_and_can_still_edit_files(steps):
    document = export(with_steps(*steps))
    assert configs(document)["build"]["toolMode"] == "coding"
    assert document["promptOverrides"] == {}
    [warning] = export_warnings(with_steps(*steps), SOURCE)
    assert "of 6 nodes, 1 conditional edge" in warning


def test_only_a_starters_working_steps_may_edit_files():
    coding = [key for key, c in configs(export(starters.AGENT, "")).items() if "toolMode" in c]
    assert coding == ["build", "docs"]


def ordinary_edits(spec):
    for index, column in enumerate(spec.columns):
        yield with_column(spec, index, name="Renamed")
        if "wip" in column.trait_names:
            others = [each for each in column.traits if each["trait"] != "wip"]
            yield with_column(spec, index, traits=[*others, trait("wip", limit=7)])
    for index, step in enumerate(spec.steps):
        changed = replace(step, name="Renamed", prompt="Another prompt.")
        if step.optional:
            changed = replace(changed, default_on=not step.default_on)
        yield replace(spec, steps=(*spec.steps[:index], changed, *spec.steps[index + 1 :]))


@pytest.mark.parametrize("file", sorted(FUSION.glob("workflows/builtin-*")), ids=lambda f: f.stem)
def test_fusions_own_graphs_keep_every_node_edge_and_tool_mode(file):
    def outline(document):
        modes = {key: config.get("toolMode") for key, config in configs(document).items()}
        return modes, document["ir"]["edges"]

    source = file.read_text()
    spec = read_workflow(source)
    for edited in ordinary_edits(spec):
        assert outline(export(edited, source)) == outline(json.loads(source))
    longer = replace(spec, steps=(*spec.steps, StepSpec("extra", spec.columns[1].key, "More.")))
    assert configs(export(longer, source)).keys() == {"extra", *configs(json.loads(source))}
