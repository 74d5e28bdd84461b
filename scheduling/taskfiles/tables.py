"""Finding the table in a file: each format yields its rows as (label, cells by column)."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zipfile import ZipFile

from scheduling.taskfiles.cells import FORMULA, column_named, columns_named
from workflows import limits
from workflows.exceptions import Invalid, Refused, naming
from workflows.files import check_size, decode, parse_json

Rows = Iterator[tuple[str, dict[str, object]]]
Cells = Sequence[object]

HEADER_WITHIN = 50  # rows from the top
_WIDEST = 100  # cells read of a sheet's row
_NO_HEADER = f'no header: none of the first {HEADER_WITHIN} rows has a column "key"'

csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))


def json_rows(data: bytes) -> Rows:
    document = parse_json(decode(data))
    items = document.get("tasks") if isinstance(document, dict) else document
    if not isinstance(items, list):
        raise Invalid('expected a list of tasks, or an object with such a list under "tasks"')
    _check_count(len(items))
    for number, item in enumerate(items, 1):
        with naming(label := f"row {number}"):
            if not isinstance(item, dict):
                raise Invalid('a task must be an object such as {"key": "A-1", "title": "..."}')
            names = columns_named(item)
            if "" in names:
                raise Invalid("a field has no name")
        yield label, dict(zip(names, item.values(), strict=True))


def csv_rows(data: bytes) -> Rows:
    text = decode(data)
    if "\0" in text:
        raise Invalid("it is not UTF-8 text (it has NUL characters); save the file as UTF-8")
    top = list(islice(io.StringIO(text, newline=None), HEADER_WITHIN))
    # The separator is the one that makes the best header.
    separator = max(",;\t|", key=lambda s: max(map(_score, _split(top, s)), default=0))
    return _below_header(_csv_cells(text, separator))


def xlsx_rows(data: bytes) -> Rows:
    try:
        with ZipFile(io.BytesIO(check_size(data))) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.UNZIPPED_BYTES:
                raise Invalid(f"it unpacks to over the limit of {limits.UNZIPPED_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            rows = list(_below_header(_sheet_cells(data)))
    except Refused:
        raise
    except Exception as error:  # openpyxl raises whatever its XML and ZIP readers do
        raise Invalid(f"not a readable XLSX workbook ({error})") from error
    return iter(rows)


def _split(lines: list[str], separator: str) -> Iterator[Cells]:
    return (line[:10_000].split(separator) for line in lines)


def _csv_cells(text: str, separator: str) -> Iterator[Cells]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield [c[1:] if c.startswith("'") and FORMULA.match(c) else c for c in cells]
            number += 1
    except csv.Error as error:
        raise Invalid(
            f"row {number}: a quote mark is unclosed or out of place ({error})"
        ) from error


def _sheet_cells(data: bytes) -> Iterable[Cells]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    sheets = []
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        top = sheet.iter_rows(max_row=HEADER_WITHIN, max_col=_WIDEST, values_only=True)
        if sheet.sheet_state == "visible" and any(map(_score, top)):
            sheets.append(sheet)
    if len(sheets) > 1:
        raise Invalid(f"several sheets hold tasks ({', '.join(s.title for s in sheets)}); keep one")
    return sheets[0].iter_rows(max_col=_WIDEST, values_only=True) if sheets else []


def _score(cells: Cells) -> int:
    """How many known columns a row names, if it can be the header at all."""
    names = {column_named(cell) for cell in cells[:_WIDEST] if cell}
    return len(names - {None}) if "key" in names else 0


def _below_header(table: Iterable[Cells]) -> Rows:
    numbered = enumerate(table, 1)
    header = next(((n, row) for n, row in islice(numbered, HEADER_WITHIN) if _score(row)), None)
    if header is None:
        raise Invalid(_NO_HEADER)
    with naming(f"row {header[0]}"):
        names = columns_named(header[1])
    count = 0
    for number, cells in numbered:
        filled = {i: c for i, c in enumerate(cells) if c is not None and str(c).strip()}
        if not filled or cells == header[1]:
            continue
        _check_count(count := count + 1)
        if stray := [cell for i, cell in filled.items() if i >= len(names) or not names[i]]:
            raise Invalid(f'row {number}: "{str(stray[0])[:50]}" stands under no heading')
        yield f"row {number}", {name: filled.get(i) for i, name in enumerate(names) if name}


def _check_count(rows: int) -> None:
    if rows > limits.ROWS:
        raise Invalid(f"it has more than the limit of {limits.ROWS:,} rows; split it")
