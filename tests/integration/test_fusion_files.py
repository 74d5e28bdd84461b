"""Fusion's own files and answers. They are not part of this repository."""

import json
from dataclasses import asdict, replace

import pytest

from scheduling.files.fusion import export_workflow, read_workflow
from tests.conftest import FUSION
from tests.factories import add, import_workflow, make_project, save_workflow
from workflows.exceptions import Invalid
from workflows.models import Workflow
from workflows.selection import resolve_parked_columns

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.skipif(not FUSION.exists(), reason="Fusion's files are not beside the checkout"),
]
VALID = pytest.mark.parametrize("file", sorted(FUSION.glob("workflows/*")), ids=lambda f: f.stem)
STOCK = {
    "intake": "triage",
    "hold": "todo",
    "wip": "in-progress",
    "review": "in-review",
    "complete": "done",
    "archived": "archived",
}
CAUSES = {
    "archived-and-wip": '"archived" and "wip"',
    "capacity-hold-no-wip-after": "no wip column after it",
    "column-id-duplicate": "is repeated",
    "column-id-empty": "key of column 5 is missing",
    "columns-not-list": "columns should be a valid list",
    "complete-and-intake": '"complete" and "intake"',
    "complete-and-wip": '"complete" and "wip"',
    "edge-to-unknown-node": "unknown node",
    "ir-missing": "ir is missing",
    "ir-version-unknown": "ir.version",
    "marker-missing": "marker",
    "marker-wrong": "marker",
    "no-start-node": "one start node",
    "node-id-duplicate": "is repeated",
    "node-in-unknown-column": "unknown column",
    "node-unreachable": "unreachable",
    "prompt-override-not-text": "promptOverrides",
    "schema-too-new": "schemaVersion",
    "setting-values-not-object": "settingValues",
    "trait-unknown": "unknown trait",
    "traits-not-list": "traits should be a valid list",
    "two-intake-columns": "more than one intake",
    "wip-twice": '"wip" is repeated',
}


def load(file):
    return import_workflow(file.name, file.read_bytes(), actor="test")


@VALID
def test_parked_columns_are_fusions_without_its_stock_names(file):
    workflow = load(file)
    theirs = json.loads((FUSION / "parked.json").read_text())[file.name]
    ours = asdict(resolve_parked_columns(add(make_project(workflow=workflow.key), "A")))
    assert [column.key for column in workflow.columns.all()] == theirs["columns"]
    for role, stock in STOCK.items():
        absent = theirs[role] == stock and stock not in theirs["columns"]
        assert ours[role] == (None if absent else theirs[role])
    not_terminal = {"done"} if file.stem == "custom-done-not-complete" else set()
    if file.stem == "custom-two-holds":
        theirs["wake"].append("ready")  # Fusion wakes only in the first hold
    for role in ("terminal", "wake"):
        assert set(ours[role]) == set(theirs[role]) & set(theirs["columns"]) - not_terminal


@VALID
def test_a_file_exports_as_it_came(file):
    assert json.loads(export_workflow(load(file))) == json.loads(file.read_text())


@VALID
def test_an_edited_workflow_exports_a_graph_with_the_same_steps(file):
    workflow = load(file)
    spec = workflow.spec()
    edited = replace(spec, columns=(replace(spec.columns[0], name="Renamed"), *spec.columns[1:]))
    saved = save_workflow(edited, actor="test", replacing=workflow)
    assert read_workflow(export_workflow(saved)) == edited


def test_the_steps_are_those_on_the_success_path():
    steps = load(FUSION / "workflows/builtin-coding.json").spec().steps
    assert [(s.key, s.column, s.optional, s.is_on(None)) for s in steps] == [
        ("plan", "todo", False, True),
        ("plan-review-step", "todo", True, True),
        ("step-execute", "in-progress", False, True),
        ("browser-verification-step", "in-review", True, False),
        ("code-review-step", "in-review", True, True),
        ("completion-summary", "in-review", False, True),
        ("post-merge-verification-step", "done", True, False),
    ]


@pytest.mark.parametrize(("name", "cause"), CAUSES.items())
def test_a_faulty_file_is_refused_with_its_cause(name, cause):
    before = Workflow.objects.count()
    with pytest.raises(Invalid, match=f"^{name}.json: .*{cause}"):
        load(FUSION / "invalid" / f"{name}.json")
    assert Workflow.objects.count() == before
