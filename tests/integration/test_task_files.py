import csv
import io
import json
import zipfile
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook, load_workbook

from scheduling.files.tasks import FORMATS, export_tasks, import_tasks
from tests.factories import add, columns, describe, make_project, tick
from workflows.exceptions import Invalid

pytestmark = pytest.mark.django_db

CLEAN = """key,title,priority,depends_on,paused,created_at
1,Café,high,B,yes,2026-03-25
B,Two,,,,2026-03-25
"""


def load(project, data, name="tasks.csv", **options):
    data = data.encode() if isinstance(data, str) else data
    return import_tasks(project, name, data, actor="test", **options)


def workbook(*rows):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def zip_bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(101 * 2**20))
    return file.getvalue()


DAY = datetime.fromisoformat("2026-03-25")
HEADINGS = ["Key", "Title", "Priority", "Depends On", "Paused", "Created At"]
VARIANTS = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "typed.CSV": CLEAN.replace("depends_on", "Depends On")
    .replace("high", "HIGH")
    .replace("yes", "Yes"),
    "titled.csv": "Sprint 12, as agreed\n\n" + CLEAN.replace("\n", ",\n\n,,,\n"),
    "american.csv": CLEAN.replace("2026-03-25", "3/25/2026"),
    "german.csv": CLEAN.replace("2026-03-25", "25.03.2026"),
    "spelled.csv": CLEAN.replace("2026-03-25", "25 Mar 2026"),
    "sheet.xlsx": workbook(
        ["Sprint 12"],
        [],
        HEADINGS,
        [1.0, "Café", "High", "B", True, DAY],
        [],
        ["B", "Two", None, None, None, DAY],
    ),
    "list.json": json.dumps(
        [
            dict(zip(HEADINGS, [1, "Café", "high", ["B"], True, "2026-03-25"], strict=True)),
            {"key": "B", "title": "Two", "createdAt": "2026-03-25T00:00:00Z"},
        ]
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(project, name):
    load(project, VARIANTS[name], name)
    first = describe(project, "1")
    assert [first[field] for field in ("title", "priority", "depends_on", "paused")] == [
        "Café",
        "high",
        ["B"],
        True,
    ]
    assert first["created_at"] == datetime(2026, 3, 25, tzinfo=UTC)
    assert load(project, CLEAN).unchanged == ["1", "B"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("key,title,created_at\nA,a,01/02/2026", 'row 2, created_at: "01/02/2026" is an ambiguous'),
        ("key,title,created_at\nA,a,March 2026", "row 2, created_at: .* ambiguous"),
        ("key,title,created_at\nA,a,10:" + "9" * 30, "row 2, created_at: .* not a date"),
        ("key,title,created_at\nA,a,soon", "row 2, created_at: .* not a date"),
        ("key,title\nA,a\nB,Café".encode("cp1252"), "line 3 is not UTF-8"),
        ("key,title\nA,a".encode("utf-16-le"), "not UTF-8"),
        ("key,title,priority\nA,a,P1", 'row 2: no priority "P1" .*--priority "P1='),
        ("key,title,version\nA,a,new", "row 2, version: .* not the number"),
        ("key,title,Title\nA,a,b", 'row 1: the column "title" is repeated'),
        ("key,title\nA,a\n\nA,b", r'row 4: the key "A" is repeated \(first: tasks.csv row 2\)'),
        ("key,title,depends_on\nA,a,B\nB,b,C\nC,c,A", "row 2: .*cycle: A -> B -> C -> A"),
        ("key,title,depends_on\nA,a,A", "row 2: .*cycle: A -> A"),
        ("key,title,depends_on\nA,a,Z", 'row 2: depends_on: no task "Z"'),
        ("key,title,column\nA,a,QA", r'row 2: no column "QA" .*\(it has: todo, doing, done\)'),
        ("key,title,workflow\nA,a,nope", 'row 2: no workflow "nope"'),
        ("key,title,paused\nA,a,maybe", "row 2, paused: .* neither yes nor no"),
        ("key,title,pr_url\nA,a,javascript:alert(1)", "row 2: pr_url"),
        ("key,title\nA,a\nB,", "row 3: a new task needs a title"),
        ("key,title\n,a", "row 2: key is missing"),
        ("key,title\nA,a,b", 'row 2: "b" stands under no heading'),
        ('key,title\nA,"a\nB,b', "row 2: a quote mark is unclosed"),
        ("key,title\nA," + "a" * 501, "row 2: title has 501 characters"),
        ("key\n" + "A\n" * 100_001, "limit of 100,000 rows"),
        ("", "no header"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_its_row_and_cause_and_changes_nothing(project, data, message):
    with pytest.raises(Invalid, match=f"^tasks.csv.*{message}"):
        load(project, data)
    assert columns(project) == {}


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.xlsx", zip_bomb, "unpacks to over the limit"),
        ("a.xlsx", lambda: b"key,title", "not a readable XLSX"),
        ("a.xls", lambda: b"", "must end in"),
        ("a.json", lambda: "[" + "[]," * 2_000_000 + "[]]", "lists and objects"),
        ("a.json", lambda: '[{"key": "A", "title": {"a": 1}}]', "row 1, title: expected text"),
    ],
)
def test_a_file_that_is_no_table_is_refused(project, name, make, message):
    with pytest.raises(Invalid, match=message):
        load(project, make(), name)


def test_only_the_columns_present_change(project):
    add(project, "A", priority="high", files=["a"], workflow="starter-kanban")
    assert load(project, "key,title\nA,Renamed").updated == {"A": ["title"]}
    task = describe(project, "A")
    assert (task["priority"], task["files"], task["source"]) == ("high", ["a"], "selection")


def test_lists_split_everywhere_but_inside_braces(project):
    load(project, 'key,title,files\nA,a,"./a.py; src/{b,c}.py,d\\e\nf/"')
    assert describe(project, "A")["files"] == ["a.py", "src/{b,c}.py", "d/e", "f"]


def test_a_row_that_names_its_column_may_pass_a_limit_and_is_not_planned():
    project = make_project(workflow="starter-agent", max_concurrent=1)
    load(project, "key,title,column\nA,a,Building\nB,b,building\nC,c,to\xa0DO\nD,d,")
    assert [describe(project, key)["planning"] for key in "CD"] == [False, True]
    assert tick(project) == []


def test_a_dry_run_changes_nothing(project):
    assert load(project, CLEAN, dry_run=True).created == ["1", "B"]
    assert columns(project) == {}


@pytest.mark.parametrize("file_format", FORMATS)
def test_exported_tasks_import_again_unchanged(project, file_format):
    add(
        project, "=A", title="=1+1", description='Two\r\n"lines"; ü', files=["{a,b}/*", "c,d", "e{"]
    )
    add(project, "007", title="'-quoted", workflow="starter-agent", depends_on=["=A"])
    add(project, "F", column="done", paused=True, pr_url="https://github.com/o/r/pull/1")
    data, name = export_tasks(project.tasks.all(), file_format), f"tasks.{file_format}"
    assert load(project, data, name).unchanged == ["=A", "007", "F"]
    load(copy := make_project("copy"), data, name)
    assert export_tasks(copy.tasks.all(), "json") == export_tasks(project.tasks.all(), "json")


def test_a_title_that_looks_like_a_formula_stays_text_in_a_spreadsheet(project):
    add(project, "A", title="=1+1")
    cell = load_workbook(io.BytesIO(export_tasks(project.tasks.all(), "xlsx"))).active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    rows = list(csv.reader(io.StringIO(export_tasks(project.tasks.all(), "csv").decode())))
    assert rows[1][1] == "'=1+1"
