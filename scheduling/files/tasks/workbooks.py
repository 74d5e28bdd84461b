"""XLSX, in and out. openpyxl is slow to import, so this module is imported when it is needed."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from defusedxml.ElementTree import iterparse
from openpyxl import Workbook
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from scheduling.files.tasks.cells import Unreadable
from scheduling.files.tasks.tables import HEADER_WITHIN, Cells, Score, Table, below_header
from scheduling.userfiles import open_archive
from workflows import limits
from workflows.exceptions import Invalid, Refused

_LONGEST_CELL = 32_767
_LAST_ROW = 1_048_576
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[\s>/]")
# What XML cannot hold, and the underscore of text that looks like the escape for it.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_NO_RESULT = Unreadable(
    "it holds a formula with no saved result; open the workbook in a spreadsheet and save it"
)


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """Keep the escapes whole. openpyxl undoes only one, after which none can be undone."""
        part = self.package.find(SHARED_STRINGS)  # type: ignore[no-untyped-call]
        if part is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    text: Any = Text.from_tree(node)
                    self.shared_strings.append(text.content)
                    node.clear()


def xlsx_table(data: bytes, score: Score) -> Table:
    try:
        open_archive(data).close()
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            table = below_header(_task_sheet(data, score), score)
            return replace(table, rows=list(table.rows))
    except Refused:
        raise
    except Exception as error:  # openpyxl raises whatever its XML and ZIP readers do
        raise Invalid(f"not a readable XLSX workbook ({error})") from error


def write_xlsx(headings: Sequence[str], rows: Sequence[Mapping[str, str]]) -> bytes:
    table = [[_escaped(row, name) for name in headings] for row in rows]
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Tasks")
    sheet.append(list(headings))
    for texts in table:
        cells = [WriteOnlyCell(sheet, text) for text in texts]
        for cell in cells:
            cell.data_type = "s"  # never a formula
        sheet.append(cells)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def _escaped(row: Mapping[str, str], name: str) -> str:
    text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", row[name])
    if len(text) > _LONGEST_CELL:
        raise Invalid(f"the {name} of {row['key']} fits no XLSX cell; export CSV or JSON")
    return text


def _task_sheet(data: bytes, score: Score) -> Iterator[Cells]:
    """The rows of the sheet that has a header, or else of the first."""
    reader = _Reader(io.BytesIO(data), read_only=True, data_only=True)
    reader.read()
    sheets = [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write wrong ones
    with_header = [s for s in sheets if any(map(score, islice(_cells(s, {}), HEADER_WITHIN)))]
    if len(with_header) > 1:
        names = ", ".join(sheet.title for sheet in with_header)
        raise Invalid(f"several sheets hold tasks ({names}); keep one")
    sheet = (with_header or sheets)[0]
    paths = {entry.name: link.target for entry, link in reader.parser.find_sheets()}
    return _cells(sheet, _formulas_without_result(reader.archive.read(paths[sheet.title])))


def _cells(sheet: Any, without_result: Mapping[int, list[int]]) -> Iterator[Cells]:
    """openpyxl makes up each row and cell that the file skips, so a tiny file can hold billions."""
    count = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _LAST_ROW:
            raise Invalid(f"it has a row past {_LAST_ROW:,}, which is the last of a spreadsheet")
        if not row:
            yield ()
            continue
        count += len(row)
        if count > limits.SHEET_CELLS:
            raise Invalid(f"it has more than the limit of {limits.SHEET_CELLS:,} cells; use CSV")
        if len(row) > limits.HEADINGS and any(cell.value for cell in row[limits.HEADINGS :]):
            raise Invalid(f"row {number} has more than the limit of {limits.HEADINGS:,} columns")
        cells = [_value(cell) for cell in row[: limits.HEADINGS]]
        for column in without_result.get(number, []):
            cells[column - 1] = _NO_RESULT
        yield cells


def _value(cell: Any) -> object:
    if cell.data_type == "e":
        return Unreadable(f"it holds the spreadsheet's error {cell.value}; mend or empty the cell")
    if isinstance(cell.value, str):
        return unescape(cell.value)
    return cell.value


def _formulas_without_result(xml: bytes) -> dict[int, list[int]]:
    """Their columns, by row. To openpyxl they look like empty cells."""
    found: dict[int, list[int]] = {}
    if not _FORMULA_TAG.search(xml):
        return found
    for _, node in iterparse(io.BytesIO(xml)):
        if node.tag != f"{{{SHEET_MAIN_NS}}}c":
            continue
        result = node.findtext("{*}v")
        # A formula such as ="" has a result, which is empty text.
        saved = result or (result == "" and node.get("t") == "str")
        if node.find("{*}f") is not None and not saved:
            row, column = coordinate_to_tuple(node.attrib["r"])
            found.setdefault(row, []).append(column)
        node.clear()
    return found
