import json
from itertools import pairwise

import pytest

from scheduling.edits.workflows import starters
from scheduling.files.fusion import export_workflow, read_workflow
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    configure,
    hold,
    import_workflow,
    make_project,
    make_spec,
    save_workflow,
    wip,
)
from workflows.definition import StepSpec
from workflows.exceptions import Conflict, Invalid
from workflows.models import Workflow
from workflows.selection import resolve_steps
from workflows.traits import trait

pytestmark = pytest.mark.django_db


def document(**changes):
    columns = {"queue": QUEUE, "write": [WIP], "out": [COMPLETE]} | changes.pop("columns", {})
    nodes = [
        {"id": "begin", "kind": "start", "column": "queue"},
        {"id": "draft", "kind": "prompt", "column": "write", "config": {"prompt": "Draft it."}},
        {"id": "stop", "kind": "end", "column": "out"},
    ]
    ir = {
        "version": "v2",
        "columns": [{"id": key, "name": key.title(), "traits": t} for key, t in columns.items()],
        "nodes": nodes,
        "edges": [{"from": a["id"], "to": b["id"]} for a, b in pairwise(nodes)],
    }
    return {"fusionWorkflowExport": 1, "name": "Blog Posts", "description": "", "ir": ir} | changes


def load(data, **options):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return import_workflow("blog.json", data, actor="test", **options)


def test_a_file_saved_by_a_windows_editor_reads_the_same():
    text = json.dumps(document(), indent="\t").replace("\n", "\r\n")
    workflow = load(text.encode("utf-8-sig"))
    assert workflow.key == "blog-posts"
    assert json.loads(export_workflow(workflow)) == document()


def test_a_files_overrides_apply_under_the_projects_and_are_exported():
    workflow = load(document(promptOverrides={"draft": "The file's."}))
    project = make_project(workflow="Blog Posts")
    task = add(project, "A")
    assert resolve_steps(task)[0].prompt == "The file's."
    configure(project, prompts={workflow.steps.get().pk: "Ours."}, actor="test")
    assert resolve_steps(task)[0].prompt == "Ours."
    assert json.loads(export_workflow(workflow))["promptOverrides"] == {"draft": "The file's."}


def test_a_key_that_is_taken_needs_replace():
    first = load(document())
    with pytest.raises(Conflict, match="exists"):
        load(document())
    assert load(document(columns={"write": [wip(4.0)]}), replace=True).pk == first.pk
    assert first.spec().column("write").limit == 4


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not valid JSON"),
        (b"[" * 100_000, "recursion limit"),
        (b" " * (20 * 2**20 + 1), "larger than the limit of 20 MB"),
        (json.dumps(document()).encode("utf-16"), "not UTF-8"),
        (document(name="a\0b"), "NUL"),
        (document(columns={"write": [wip(0)]}), "limit 0"),
        (document(columns={"write": [wip(1.5)]}), "limit 1.5"),
        (document(columns={"write": [wip("3")]}), "limit 3"),
        (document(columns={"queue": [hold("soon")]}), "release soon"),
        (document(columns={"queue": [hold("timer")]}), "a timer needs"),
        (document(columns={"queue": [hold("timer", deadlineAt="never")]}), "ISO 8601"),
        (document(columns={"queue": [hold("timer", durationMs=1e300)]}), "durationMs"),
        (document(columns={"queue": [trait("plugin:x", note="\0")]}), "NUL"),
        (document(columns={f"c{n}": [] for n in range(50)}), "the limit is 50"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(Invalid, match=f"^blog.json: .*{cause}"):
        load(data)


@pytest.mark.parametrize(
    "spec", [starters.SIMPLE, starters.AGENT, starters.KANBAN, starters.RELEASE]
)
def test_a_starter_survives_export_and_import(spec):
    again = read_workflow(export_workflow(Workflow.objects.get(key=spec.key)), spec.key)
    assert again == spec


def test_a_workflow_made_here_exports_a_graph_that_meets_fusions_rules():
    steps = [StepSpec("start", "doing", "Go."), StepSpec("end", "doing", "Stop.", optional=True)]
    spec = make_spec(
        "made", steps, todo=QUEUE, doing=WIP, gate=trait("merge-blocker"), done=COMPLETE
    )
    ir = json.loads(export_workflow(save_workflow(spec, actor="test")))["ir"]
    ids = [node["id"] for node in ir["nodes"]]
    assert [n["kind"] for n in ir["nodes"]] == [
        "start",
        "prompt",
        "optional-group",
        "merge-gate",
        "end",
    ]
    assert len({*ids, "end"}) == 6
    assert [(edge["from"], edge["to"]) for edge in ir["edges"]] == list(pairwise(ids))
