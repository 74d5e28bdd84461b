"""A sample of each tracker's export, with the right result. They are not in this repository."""

import csv
import io
import json

import pytest
from openpyxl import Workbook

from tests.conftest import FUSION
from tests.integration.trackers.helpers import bring, column, run, tasks

SAMPLES = FUSION.parent / "trackers"
pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason="no samples beside the checkout")
PUT_OFF = {"shop-7zz", "FN-005"}  # deferred in Beads, paused in Fusion


def check(project, name):
    found = tasks(project)
    expected = json.loads((SAMPLES / "expected.json").read_text())[name]
    assert list(found) == [task["key"] for task in expected]
    for task in expected:
        key = task.pop("key")
        if task["state"] == "started" and project.tasks.get(key=key).epic:
            task["state"] = "new"
        if task["state"] == "started" or key in PUT_OFF:
            task["state"] = "paused"
        assert {name: found[key][name] for name in task} == task


@pytest.mark.parametrize(
    "name",
    [
        "jira-cloud.csv",
        "linear.csv",
        "github.json",
        "beads.jsonl",
        "fusion/tasks",
        "fusion/api-tasks.json",
    ],
)
def test_a_sample_imports_as_it_came_and_then_changes_nothing(project, name):
    run("import_tasks", "shop", SAMPLES / name)
    check(project, name)
    assert run("import_tasks", "shop", SAMPLES / name).startswith("0 created, 0 updated")


@pytest.mark.parametrize("name", ["jira-cloud.csv", "linear.csv"])
def test_a_sample_saved_as_a_workbook_with_its_columns_reversed_reads_the_same(
    project, tmp_path, name
):
    book, file = Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO((SAMPLES / name).read_text("utf-8-sig"))):
        book.active.append([cell or None for cell in reversed(row)])
    book.save(file)
    bring(tmp_path, "saved.xlsx", file.getvalue())
    check(project, name)


def test_fusions_folder_gives_the_file_scope(project):
    run("import_tasks", "shop", SAMPLES / "fusion")
    assert column(project, "files")["FN-003"] == ["src/payments/**", "src/routes.ts"]
