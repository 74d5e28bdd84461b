"""The ways in which trackers' exports vary."""

import io
import json
import zipfile

import pytest
from django.core.management import CommandError
from openpyxl import Workbook

from tests.factories import columns, describe
from tests.integration.trackers.helpers import bring, column, run, tasks, zipped

pytestmark = pytest.mark.usefixtures("project")


def test_an_old_jira_export_has_padded_keys_resolutions_and_only_outward_links(project, tmp_path):
    said = bring(
        tmp_path,
        "old.csv",
        "Key;Summary;Status;Resolution;Priority;Labels;Labels;Outward issue link (Blocks);Votes\n"
        " A-1 ;One;Shipped;Fixed;Blocker;UI;api;A-2;0\n;;;;;;;;\n"
        " A-2 ;Two;In Review;Unresolved;Trivial;;;Z-9;0\n"
        " A-3 ;Three;Reopened;;Major;;;;0\n",
    )
    assert [
        (t["state"], t["priority"], t["labels"], t["depends_on"]) for t in tasks(project).values()
    ] == [
        ("finished", "urgent", ["api", "ui"], []),
        ("paused", "low", [], ["A-1"]),
        ("new", "high", [], []),
    ]
    assert "Z-9 depends on A-2" in said
    assert "Columns ignored: Votes" in said


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("04/Mar/26 9:26 PM", "15/Mar/26 12:00 AM"),
        ("04/Mär/26 21:26", "15/mars/26 00:00"),
        ("3/4/2026 21:26", "3/15/2026 0:00"),
        ("3/4/26 9:26 PM", "3/15/26 0:00"),
        ("04/03/2026 21:26", "15/03/2026 00:00"),
        ("Wed Mar 04 2026 23:26:00 GMT+0200 (GMT+02:00)", "2026-03-15T00:00:00.394Z"),
    ],
)
def test_one_plain_date_settles_the_order_of_the_others(project, tmp_path, first, second):
    bring(tmp_path, "j.csv", f"Issue key,Summary,Created\nA,a,{first}\nB,b,{second}")
    assert column(project, "created_at") == {"A": "2026-03-04T21:26", "B": "2026-03-15T00:00"}


def test_dates_that_could_be_either_need_their_order(project, tmp_path):
    content = "Issue key,Summary,Created\nA,a,03/04/2026 10:00\nB,b,05/04/2026 10:00"
    with pytest.raises(CommandError, match=r"row 2, created_at: .*--date-order"):
        bring(tmp_path, "j.csv", content)
    bring(tmp_path, "j.csv", content, "--date-order", "dmy")
    assert column(project, "created_at")["A"] == "2026-04-03T10:00"


def test_another_language_needs_its_words_mapped(project, tmp_path):
    content = (
        "Zusammenfassung;Schlüssel;Status;Priorität\n"
        "Eins, zwei;D-1;Fertig;Hoch\nDrei;D-2;Offen;Mittel"
    )
    with pytest.raises(CommandError, match="--column THEIRS=key"):
        bring(tmp_path, "de.csv", content)
    flags = [
        "--column=Schlüssel=key",
        "--column=zusammenfassung=title",
        "--column=Priorität=priority",
    ]
    with pytest.raises(CommandError, match=r'(?s)row 2: no status "Fertig".*--status "Offen='):
        bring(tmp_path, "de.csv", content, *flags)
    assert tasks(project) == {}
    flags += ["--status=fertig=finished", "--status=Offen=new", "--priority=Hoch=high"]
    said = bring(tmp_path, "de.csv", content, *flags)
    assert column(project, "state") == {"D-1": "finished", "D-2": "new"}
    assert column(project, "priority") == {"D-1": "high", "D-2": "normal"}
    assert '--priority "Mittel=' in said


def test_linears_times_decide_a_status_of_the_teams_own(project, tmp_path):
    said = bring(
        tmp_path,
        "linear.csv",
        "ID,Team,Title,Status,Labels,Started,Completed,Canceled,Archived,SLA Status\n"
        'L-1,Web,\'- a list,Shipped,"Bug, a;b",2026-01-01,2026-01-02,,\n'
        "L-2,Web,Two,QA,,2026-01-01,,,2026-01-05\n"
        "L-3,Web,Three,Icebox,,,,,\n",
    )
    assert column(project, "state") == {"L-1": "finished", "L-2": "paused", "L-3": "new"}
    assert (tasks(project)["L-1"]["title"], tasks(project)["L-1"]["labels"]) == (
        "- a list",
        ["a;b", "bug"],
    )
    assert '--status "Icebox=' in said


def test_github_with_few_fields_changes_only_those(project, tmp_path):
    issue = {
        "number": 7,
        "title": "Café",
        "body": "Text",
        "labels": [{"name": "Bug"}],
        "state": "CLOSED",
    }
    bring(tmp_path, "gh.json", [issue])
    said = bring(tmp_path, "gh.json", '[{"number": 7, "title": "Thé"}]'.encode("utf-8-sig"))
    task = tasks(project)["7"]
    assert [task[name] for name in ("title", "description", "labels", "state")] == [
        "Thé",
        "Text",
        ["bug"],
        "finished",
    ]
    assert "gives no status" in said


def test_beads_leaves_out_memories_and_deleted_tasks(project, tmp_path):
    links = [
        {"depends_on_id": "b-1", "type": "blocks"},
        {"depends_on_id": "b-4", "type": "related"},
    ]
    lines = [
        {"_type": "memory", "key": "tip", "value": "Use tabs."},
        {"id": "b-1", "title": "One", "status": "deferred", "priority": 0, "labels": None},
        {"id": "b-2", "title": "Two", "status": "blocked", "dependencies": links},
        {"id": "b-3", "title": "Gone", "status": "tombstone"},
        {"_type": "issue", "id": "b-4", "title": "Four", "status": "hooked", "description": ""},
    ]
    said = bring(tmp_path, "issues.jsonl", "\r\n".join(map(json.dumps, lines)))
    assert [(t["state"], t["priority"], t["depends_on"]) for t in tasks(project).values()] == [
        ("paused", "urgent", []),
        ("new", "normal", ["b-1"]),
        ("paused", "normal", []),
    ]
    assert '--status "hooked=' in said


PROMPT = """# Task
## File Scope
- `a.py`, `b/*.py` (new) - calls `helper()`
* docs/guide.md
### Tests
1. `tests/**`

**Do not edit:**
- `schema.py`
## Steps
- `c.py`
"""


def test_fusions_folder_reads_the_same_on_disk_and_zipped(project, tmp_path):
    task = {"id": "FN-1", "description": "First line\nMore", "column": "todo", "blockedBy": "FN-2"}
    files = {
        ".fusion/tasks/FN-1/task.json": json.dumps(task),
        ".fusion/tasks/FN-1/PROMPT.md": PROMPT,
        ".fusion/tasks/FN-2/task.json": json.dumps(
            {"id": "FN-2", "title": "Two", "column": "qa", "status": "done"}
        ),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    with pytest.raises(CommandError, match=r'FN-2/task.json: no status "qa"'):
        run("import_tasks", "shop", tmp_path)
    run("import_tasks", "shop", tmp_path, "--status", "qa=started")
    first = tasks(project)["FN-1"]
    assert (first["title"], first["depends_on"]) == ("First line", [])
    assert first["files"] == ["a.py", "b/*.py", "docs/guide.md", "tests/**"]
    assert "2 unchanged" in bring(tmp_path, "tasks.zip", zipped(files), "--status", "qa=started")


def test_all_errors_come_at_once_in_the_order_of_their_rows(project, tmp_path):
    content = (
        "key,title,paused,column,created_at\nA,a,,QA,\nB,b,maybe,,soon\nC,,,,\nD,d,,,,stray\nE,e,,,"
    )
    with pytest.raises(CommandError) as refusal:
        bring(tmp_path, "t.csv", content)
    rows = [line.split("t.csv row ")[1][0] for line in str(refusal.value).splitlines()[1:]]
    assert rows == ["2", "3", "3", "4", "5"]
    assert columns(project) == {}


def test_of_very_many_ignored_columns_the_first_are_named(project, tmp_path):
    content = "key,title," + ",".join(f"Field {n}" for n in range(2_000)) + "\nA,a" + ",x" * 2_000
    said = bring(tmp_path, "t.csv", content)
    assert "Field 48, Field 49 and 1,950 more\n" in said


def test_an_unknown_column_of_our_own_file_is_ignored_with_a_hint(project, tmp_path):
    content = "key,title,owner,priorty\nA,a,me,Highest"
    said = bring(tmp_path, "t.csv", content)
    assert "Columns ignored: owner, priorty" in said
    assert said.count("Did you mean") == 1
    assert '--column "priorty=priority"' in said
    bring(tmp_path, "t.csv", content, "--column", "priorty=priority")
    assert describe(project, "A")["priority"] == "urgent"


def test_a_status_in_our_own_file_is_read_only_when_asked(project, tmp_path):
    content = "key,title,status\nA,a,Done"
    assert 'read it with --column "status=status"' in bring(tmp_path, "t.csv", content)
    assert column(project, "state") == {"A": "new"}
    bring(tmp_path, "t.csv", content, "--column", "status=status")
    assert column(project, "state") == {"A": "finished"}


def test_steps_are_named_in_any_letter_case(project, tmp_path):
    bring(tmp_path, "t.csv", "key,title,workflow,steps\nA,a,starter-agent,DOCS")
    assert project.tasks.get().selection.step_ids == ["docs"]


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.jsonl", '{"id": "a", "title": "a"}\n{"id": ', [], "row 2: not valid JSON"),
        ("a.json", '{"id": "a"}\n{"id": "b"}', [], "end its name in .jsonl"),
        ("a.json", "[" * 100_000, [], "recursion limit"),
        ("a.json", '[{"title": "a", "url": "b"}]', [], 'ask for "number"'),
        ("a.json", '[{"number": 1, "title": "\\ud800"}]', [], "invalid character"),
        ("a.jsonl", '[{"id": "a"}]', [], "end its name in .json$"),
        ("a.jsonl", "\n", [], "it is empty"),
        ("a.zip", "no zip", [], "not a readable ZIP"),
        ("a.csv", "key," + "x," * 10_000, [], "limit of 10,000 columns"),
        ("a.csv", "key\nA", ["--status", "Done"], "takes THEIRS=OURS"),
        ("a.csv", "key\nA", ["--status", "Done=over"], "there are: new, started"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, name, content, flags, message):
    with pytest.raises(CommandError, match=message):
        bring(tmp_path, name, content, *flags)


def test_jiras_export_of_all_fields_is_not_too_wide(project, tmp_path):
    bring(tmp_path, "j.csv", "Comment," * 2_259 + "Issue key,Summary\n" + "," * 2_259 + "A,a")
    assert column(project, "title") == {"A": "a"}


def test_a_workbook_with_a_row_that_no_spreadsheet_has_is_refused(tmp_path):
    book, file = Workbook(), io.BytesIO()
    for row in (["key", "title"], ["A", "a"]):
        book.active.append(row)
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    far = {name: xml.replace(b'<row r="2"', b'<row r="2000000000"') for name, xml in parts.items()}
    with pytest.raises(CommandError, match="a row past 1,048,576"):
        bring(tmp_path, "t.xlsx", zipped(far))


def test_json_is_utf_8_like_every_other_file(project, tmp_path):
    with pytest.raises(CommandError, match="save the file as UTF-8"):
        bring(tmp_path, "gh.json", '[{"number": 7, "title": "Thé"}]'.encode("utf-16"))
