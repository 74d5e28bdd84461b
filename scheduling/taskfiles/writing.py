import csv
import io
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from scheduling.taskfiles.cells import FORMULA, READERS
from workflows.exceptions import Invalid
from workflows.models import Dependency, Priority, Task

Row = dict[str, Any]

_LONGEST_CELL = 32_767  # in an XLSX file
_LOOKUPS = {"workflow": "selection__workflow__key", "column": "column__key"}


def export_tasks(tasks: QuerySet[Task], file_format: str) -> bytes:
    """One project's tasks as a file, in one of `FORMATS`, that imports again unchanged."""
    depends_on = defaultdict(list)
    links = Dependency.objects.filter(task__in=tasks.values("id")).order_by("id")
    for task_id, key in links.values_list("task", "depends_on__key"):
        depends_on[task_id].append(key)
    lookups = [(_LOOKUPS | {"depends_on": "id"}).get(name, name) for name in READERS]
    rows = [
        dict(zip(READERS, values, strict=True))
        for values in tasks.order_by("id").values_list(*lookups)
    ]
    for row in rows:
        row["workflow"] = row["workflow"] or ""
        row["priority"] = Priority(row["priority"]).label
        row["depends_on"] = depends_on[row["depends_on"]]
        row["files"] = row["files"].splitlines()
        row["created_at"] = row["created_at"].isoformat()
    return FORMATS[file_format](rows)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        # After an unclosed brace, only a new line still separates.
        return ("\n" if any("{" in item for item in value) else "; ").join(value)
    return str(value)


def _json(rows: list[Row]) -> bytes:
    return (json.dumps(rows, indent=2, ensure_ascii=False) + "\n").encode()


def _csv(rows: list[Row]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(READERS)
    for row in rows:
        writer.writerow("'" + t if FORMULA.match(t) else t for t in map(_as_text, row.values()))
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _xlsx(rows: list[Row]) -> bytes:
    from openpyxl import Workbook  # slow to import, and seldom needed
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    table = [{name: _as_text(value) for name, value in row.items()} for row in rows]
    for row in table:
        for name, text in row.items():
            if len(text) > _LONGEST_CELL or ILLEGAL_CHARACTERS_RE.search(text):
                raise Invalid(f"the {name} of {row['key']} fits no XLSX cell; export CSV or JSON")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Tasks")
    sheet.append(list(READERS))
    for row in table:
        cells = [WriteOnlyCell(sheet, text) for text in row.values()]
        for cell in cells:
            cell.data_type = "s"  # never a formula
        sheet.append(cells)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


FORMATS: dict[str, Callable[[list[Row]], bytes]] = {"csv": _csv, "xlsx": _xlsx, "json": _json}
