from tests.factories import edit
from tests.integration.trackers.helpers import bring, column
from workflows.models import Project, Task


def test_a_task_that_an_earlier_release_imported_is_known_and_keeps_its_edits(upgraded, tmp_path):
    project = Project.objects.get(key="shop")
    project.tasks.filter(key="LEASED").update(tracker_state="new")  # as such an import left it
    edit(project, "LEASED", labels=["ours"], title="Ours")
    rows = "Issue key,Summary,Labels,Description\nLEASED,Theirs,theirs,New\nBLOCKED,Another,,"
    said = bring(tmp_path, "jira.csv", rows)
    assert [column(project, name)["LEASED"] for name in ("title", "labels", "description")] == [
        "Ours",
        ["ours", "theirs"],
        "New",
    ]
    assert "BLOCKED is task jira-BLOCKED" in said


def test_no_stored_task_becomes_an_epic_or_a_child(upgraded):
    assert set(Task.objects.values_list("epic", "parent", "absent_blockers")) == {(False, None, "")}
