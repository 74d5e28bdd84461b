import csv
import io
import json
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from scheduling.files.tasks import cells
from scheduling.files.tasks.cells import COLUMNS, FORMULA
from scheduling.files.tasks.tables import check_row_count
from scheduling.readers.relations import dependency_names
from scheduling.teams import NO_PROJECT, ProjectAccess
from scheduling.userfiles import check_containers, check_size, open_archive
from workflows.exceptions import Invalid
from workflows.models import Priority, Task

Row = dict[str, Any]

_LOOKUPS = {
    "workflow": "selection__workflow__key",
    "steps": "selection__step_ids",
    "column": "column__key",
    "column_workflow": "column__workflow__key",
    "depends_on": "id",
    "cancelled": "cancelled_at",
    "parent": "parent__key",
}


def export_tasks(
    tasks: QuerySet[Task], file_format: str, access: ProjectAccess = NO_PROJECT
) -> bytes:
    """One project's tasks as a file, in one of `FORMATS`, that imports again unchanged."""
    depends_on = dependency_names(list(tasks.values_list("id", flat=True)), access)
    lookups = [_LOOKUPS.get(name, name) for name in COLUMNS]
    rows = []
    for rule, *values in tasks.order_by("id").values_list("selection__rule", *lookups):
        row = dict(zip(COLUMNS, values, strict=True))
        if rule or not row["workflow"]:  # naming a rule's choice would make it a person's
            row["workflow"], row["steps"] = "", None
        if row["column_workflow"] == row["workflow"]:
            row["column_workflow"] = ""
        row["priority"] = Priority(row["priority"]).label
        row["depends_on"] = depends_on[row["depends_on"]]
        for name in ("files", "labels", "needs"):
            row[name] = row[name].splitlines()
        row["created_at"] = row["created_at"].isoformat()
        row["cancelled"] = row["cancelled"] is not None
        row["parent"] = row["parent"] or ""
        rows.append(row)
    return FORMATS[file_format](rows)


def import_obstacle(data: bytes, file_format: str, rows: int) -> str | None:
    """Why this export could not be imported again, if it is past a limit."""
    try:
        check_row_count(rows)
        check_size(data)
        if file_format == "xlsx":
            open_archive(data).close()
        if file_format == "json":
            check_containers(data.count(b"[") + data.count(b"{"))
    except Invalid as error:
        return f"This export cannot be imported again as one file: {error}."
    return None


def _as_texts(row: Row) -> dict[str, str]:
    texts = {name: _as_text(value) for name, value in row.items()}
    if row["steps"] == []:
        texts["steps"] = cells.NO_STEPS
    elif texts["steps"].casefold() == cells.NO_STEPS:
        texts["steps"] = json.dumps(row["steps"])
    return texts


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return _joined(value)
    return str(value)


def _joined(items: list[str]) -> str:
    """The plainest spelling that splits into the same items again."""
    for separator in ("; ", "\n"):  # after an unclosed brace, only a new line still separates
        text = separator.join(items)
        if not text.startswith('["') and cells.items(text) == items:
            return text
    return json.dumps(items, ensure_ascii=False)


def _json(rows: list[Row]) -> bytes:
    return (json.dumps(rows, indent=2, ensure_ascii=False) + "\n").encode()


def _csv(rows: list[Row]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for row in rows:
        writer.writerow(map(_never_a_formula, _as_texts(row).values()))
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _never_a_formula(text: str) -> str:
    if FORMULA.match(text):
        return "'" + text
    return text


def _xlsx(rows: list[Row]) -> bytes:
    from scheduling.files.tasks.workbooks import write_xlsx

    return write_xlsx(COLUMNS, [_as_texts(row) for row in rows])


FORMATS: dict[str, Callable[[list[Row]], bytes]] = {"csv": _csv, "xlsx": _xlsx, "json": _json}
