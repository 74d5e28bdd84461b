"""Workbooks in the shape that Excel writes, and exports that fail or are too large."""

import os

import pytest
from django.core.management import CommandError
from django.urls import reverse

from scheduling.files.tasks import export_tasks, import_tasks
from tests.factories import add, describe
from tests.integration.trackers.helpers import run, zipped
from workflows import limits
from workflows.exceptions import Invalid

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def excel(heading, cell, text=""):
    """Task A with one more column. Its cell is XML, and `text` is shared string 3."""
    strings = "".join(f"<si><t>{each}</t></si>" for each in ("key", heading, "A", text))
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
            f'<Override PartName="/xl/workbook.xml" ContentType="{TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/sharedStrings.xml" ContentType="{TYPE}.sharedStrings+xml"/>'
            "</Types>",
            "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets>'
            '<sheet name="Tasks" sheetId="1" r:id="rId1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{PACKAGE}/relationships">'
            f'<Relationship Id="rId1" Type="{LINKS}/worksheet" Target="worksheets/sheet1.xml"/>'
            "</Relationships>",
            "xl/sharedStrings.xml": f'<sst xmlns="{MAIN}">{strings}</sst>',
            "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{MAIN}"><sheetData>'
            '<row r="2"><c r="B2" t="s"><v>0</v></c><c r="C2" t="s"><v>1</v></c></row>'
            f'<row r="4"><c r="B4" t="s"><v>2</v></c><c r="C4" {cell}</c></row>'
            "</sheetData></worksheet>",
        }
    )


def load(project, data):
    return import_tasks(project, "a.xlsx", data, actor="test")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("><f>1=1</f>", "no saved result"),
        ("><f>1=1</f><v/>", "no saved result"),
        ('t="str"><f>B9</f>', "no saved result"),
        ('t="e"><f>NA()</f><v>#N/A</v>', "error #N/A"),
    ],
)
def test_a_cell_without_a_value_is_an_error_where_its_column_is_read(project, cell, cause):
    add(project, "A", paused=True)
    with pytest.raises(Invalid, match=f"row 4, paused: .*{cause}"):
        load(project, excel("paused", cell))
    assert load(project, excel("estimate", cell)).unchanged == ["A"]


@pytest.mark.parametrize(
    ("cell", "text", "description"),
    [
        ('t="str"><f>""</f><v></v>', "", ""),
        ('t="str"><f>B9</f><v>Saved</v>', "", "Saved"),
        ('t="s"><v>3</v>', "One_x000D_\nTwo", "One\nTwo"),
        ('t="s"><v>3</v>', "Typed _x005F_x000D_", "Typed _x000D_"),
    ],
)
def test_saved_results_and_escapes_are_read_as_excel_shows_them(project, cell, text, description):
    add(project, "A", description="Old")
    load(project, excel("description", cell, text))
    assert describe(project, "A")["description"] == description


def test_what_xml_cannot_hold_survives_an_export(project):
    add(project, "A", title="#N/A", description="a\uffff \x1b[0m _x000D_ _x0041\x01 b")
    assert load(project, export_tasks(project.tasks.all(), "xlsx")).unchanged == ["A"]


def test_an_export_that_fails_leaves_the_old_file(project, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    file = tmp_path / "tasks.csv"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CommandError, match="No space left"):
        run("export_tasks", "shop", file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


@pytest.mark.parametrize("limit", ["ROWS", "FILE_BYTES"])
def test_an_export_too_large_to_import_says_so(project, admin_client, tmp_path, monkeypatch, limit):
    add(project, "A", "B")
    monkeypatch.setattr(limits, limit, 1)
    assert "cannot be imported again" in run("export_tasks", "shop", tmp_path / "tasks.csv")
    url = reverse("admin:workflows_project_export", args=[project.pk])
    assert "Download it anyway" in admin_client.get(url, follow=True).text
    assert b"Task B" in admin_client.get(url, {"anyway": 1}).content
