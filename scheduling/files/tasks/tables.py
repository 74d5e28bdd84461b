"""Finding the table in a file: its headings, and its rows of cells."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NoReturn

from scheduling.files.tasks.cells import Unreadable, is_blank, text
from scheduling.userfiles import check_containers, check_size, decode, parse_json
from workflows import limits
from workflows.exceptions import Invalid, naming

Cells = Sequence[object]
Place = int | str  # of a cell in its row: a position, or in JSON a name
Row = tuple[str, Mapping[Any, object] | Unreadable]  # its label, and its cells by place
# How many known columns a row names, or 0 if it names no key and so cannot be the header.
Score = Callable[[Cells], int]

HEADER_WITHIN = 50  # rows from the top

csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))


@dataclass(frozen=True)
class Table:
    headings: Mapping[Place, str]
    rows: Iterable[Row]
    header: str = ""  # the header's label; JSON has none
    is_csv: bool = False

    @property
    def is_json(self) -> bool:
        return not self.header


def json_table(data: bytes) -> Table:
    check_containers(check_size(data).count(b"[") + data.count(b"{"))
    source = decode(data)
    try:
        document = json.loads(source, parse_constant=_refuse_constant)
    except RecursionError:
        raise Invalid("not valid JSON: it is nested past the recursion limit") from None
    except ValueError as error:
        advice = ""
        if isinstance(error, json.JSONDecodeError) and error.doc.startswith("{", error.pos):
            advice = "; if it has one object a line, end its name in .jsonl"
        raise Invalid(f"not valid JSON: {error}{advice}") from error
    tasks = document.get("tasks") if isinstance(document, dict) else document
    if not isinstance(tasks, list):
        raise Invalid('expected a list of tasks, or an object with such a list under "tasks"')
    return table_of_objects((f"row {number}", task) for number, task in enumerate(tasks, 1))


def json_lines_table(data: bytes) -> Table:
    check_containers(check_size(data).count(b"[") + data.count(b"{"))
    source = decode(data)
    if source.lstrip().startswith("["):
        raise Invalid("it holds a list, not one object a line; end its name in .json")
    lines = enumerate(io.StringIO(source, newline=None), 1)
    objects = ((f"row {number}", parse_object(line)) for number, line in lines if line.strip())
    return table_of_objects(objects)


def parse_object(source: str) -> object:
    try:
        return parse_json(source)
    except Invalid as error:
        return Unreadable(str(error))


def table_of_objects(objects: Iterable[tuple[str, object]]) -> Table:
    names: dict[str, None] = {}
    rows: list[Row] = []
    for count, (label, each) in enumerate(objects, 1):
        check_row_count(count)
        if isinstance(each, Unreadable):
            rows.append((label, each))
        elif not isinstance(each, dict):
            cause = 'a task must be an object such as {"key": "A-1", "title": "..."}'
            rows.append((label, Unreadable(cause)))
        elif each.get("_type") in (None, "", "issue"):  # Beads keeps other records among its tasks
            names |= dict.fromkeys(each)
            rows.append((label, each))
    _check_width(len(names))
    with naming("a field's name"):
        return Table({name: text(name) for name in names}, rows)


def csv_table(data: bytes, score: Score) -> Table:
    if "\0" in decode(data):  # which refuses other encodings, before any row is read
        raise Invalid("it is not UTF-8 text (it has NUL characters); save the file as UTF-8")
    top = list(islice(_lines(data), HEADER_WITHIN))

    def fit(separator: str) -> tuple[int, int]:
        """The separator is the one that makes the best header."""
        rows = [line.split(separator, limits.HEADINGS) for line in top]
        return max(map(score, rows), default=0), len(rows[0]) if rows else 0

    return below_header(_csv_cells(data, max(",;\t|", key=fit)), score, is_csv=True)


def below_header(grid: Iterable[Cells], score: Score, *, is_csv: bool = False) -> Table:
    """With no row that names a key, the fullest is the header, so that it can be mapped."""
    numbered = enumerate(grid, 1)
    top: list[tuple[int, Cells]] = []
    for number, cells in islice(numbered, HEADER_WITHIN):
        top.append((number, cells))
        if score(cells):
            break
    else:
        number, cells = max(top, key=lambda row: len(_filled(row[1])), default=(1, []))
    with naming(f"row {number}"):
        headings = {place: text(cells[place]) for place in _filled(cells)}
        _check_width(max(headings, default=-1) + 1)
    rows = _rows(chain(top[number:], numbered), headings)
    return Table(dict(headings.items()), rows, f"row {number}", is_csv)


def check_row_count(rows: int) -> None:
    if rows > limits.ROWS:
        raise Invalid(f"it has more than the limit of {limits.ROWS:,} rows; split it")


def _check_width(columns: int) -> None:
    if columns > limits.HEADINGS:
        raise Invalid(f"it has more than the limit of {limits.HEADINGS:,} columns; export fewer")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")


def _csv_cells(data: bytes, separator: str) -> Iterator[Cells]:
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield cells
            number += 1
    except csv.Error as error:
        raise Invalid(
            f"row {number}: a quote mark is unclosed or out of place ({error})"
        ) from error


def _filled(cells: Cells) -> dict[int, object]:
    return {place: cell for place, cell in enumerate(cells) if cell != "" and not is_blank(cell)}


def _rows(numbered: Iterable[tuple[int, Cells]], headings: dict[int, str]) -> Iterator[Row]:
    count = 0
    for number, cells in numbered:
        if not cells:
            continue
        filled = _filled(cells)
        repeats_header = filled.keys() == headings.keys() and all(
            str(cell).strip() == headings[place] for place, cell in filled.items()
        )
        if not filled or repeats_header:
            continue
        count += 1
        check_row_count(count)
        if filled.keys() <= headings.keys():
            yield f"row {number}", filled
        else:
            shown = str(filled[min(filled.keys() - headings.keys())])[:50]
            yield f"row {number}", Unreadable(f'"{shown}" stands under no heading')
