"""From a file to the edits that it asks for, with all that is wrong or unclear in it."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath

from scheduling.files.tasks import cells, dates, headings, tables
from scheduling.files.tasks.choices import Choices, Question, Subject
from scheduling.files.tasks.folders import folder_table, zipped_folder_table
from scheduling.files.tasks.sources import header_score, source_for
from scheduling.files.tasks.sources.base import Record, Source
from scheduling.files.tasks.tables import Place, Table
from scheduling.tasks.edits import TaskEdit
from scheduling.userfiles import read_bytes
from workflows.exceptions import Invalid, Problems, naming

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".zip")
MAX_NAMED_ROWS = 5


@dataclass
class Backlog:
    """What was made of one file."""

    name: str
    source: type[Source] = Source
    columns: set[str] = field(default_factory=set)  # those of ours that it has
    edits: list[TaskEdit] = field(default_factory=list)
    blocking: list[tuple[str, str]] = field(default_factory=list)  # a row's key, and one it blocks
    ignored: list[str] = field(default_factory=list)  # headings
    questions: list[Question] = field(default_factory=list)
    needs_date_order: bool = False
    notes: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)


def read_path(path: Path, choices: Choices) -> Backlog:
    if not path.is_dir():
        return read_file(str(path), read_bytes(path), choices)
    with naming(str(path)):
        return _read(str(path), folder_table(path), choices)


def read_file(name: str, data: bytes, choices: Choices) -> Backlog:
    """Raise Invalid if it holds no table. Faults within the table are left in `problems`."""
    with naming(name):
        return _read(name, _table(name, data, choices), choices)


def _table(name: str, data: bytes, choices: Choices) -> Table:
    suffix = PurePath(name).suffix.lower()
    if suffix in SUFFIXES and not data.strip():
        raise Invalid("it is empty, with no header and no task")
    score = partial(header_score, choices=choices)
    match suffix:
        case "" | ".csv" | ".tsv" | ".txt":
            return tables.csv_table(data, score)
        case ".xlsx":
            from scheduling.files.tasks.workbooks import xlsx_table

            return xlsx_table(data, score)
        case ".json":
            return tables.json_table(data)
        case ".jsonl" | ".ndjson":
            return tables.json_lines_table(data)
        case ".zip":
            return zipped_folder_table(data)
    raise Invalid(f"a task file's name must end in one of {', '.join(SUFFIXES)}")


def _read(name: str, table: Table, choices: Choices) -> Backlog:
    source = source_for(table.headings.values(), choices, is_json=table.is_json) or Source
    places = headings.places_of_columns(table, source, choices)
    backlog = Backlog(name, source, set(places), ignored=headings.unread(table, places))
    _note_columns(backlog, table, places, choices)
    if "key" not in places and (table.headings or not table.is_json):
        backlog.problems.add(_no_key(table), name)
        return backlog
    records = list(_records(backlog, table, places))
    created = (cell for record in records for cell in record.cells.get("created_at", []))
    reader = source(choices, choices.date_order or dates.order_shown_by(created))
    for record in records:
        if not reader.is_deleted(record):
            edit = reader.edit(record)
            backlog.edits.append(edit)
            blocked = record.items("blocks", cells.items) or []
            backlog.blocking += [(str(edit.key), key) for key in blocked]
    backlog.needs_date_order = reader.needs_date_order
    for question in reader.questions.values():
        _note_word(backlog, question)
    return backlog


def _records(backlog: Backlog, table: Table, places: Mapping[str, list[Place]]) -> Iterator[Record]:
    ours = not backlog.source.is_tracker
    unquote = table.is_csv or backlog.source.quotes_formulas
    if ours and not table.is_json:
        _refuse_repeats(backlog, f"{backlog.name} {table.header}", places)
    for label, row in table.rows:
        where = f"{backlog.name} {label}"
        if isinstance(row, cells.Unreadable):
            backlog.problems.add(Invalid(row.cause), where)
            continue
        found = {column: [row[p] for p in some if p in row] for column, some in places.items()}
        if ours and table.is_json:  # each object says for itself which fields change
            found = {column: values for column, values in found.items() if values}
            _refuse_repeats(backlog, where, found)
        for column, values in found.items():
            filled = [value for value in values if not cells.is_blank(value)]
            found[column] = list(map(cells.unquoted, filled)) if unquote else filled
        yield Record(label, where, found, backlog.problems)


def _refuse_repeats(backlog: Backlog, where: str, columns: Mapping[str, Sized]) -> None:
    for column, each in columns.items():
        if len(each) > 1 and column not in cells.LIST_COLUMNS:
            backlog.problems.add(Invalid(f'the column "{column}" is repeated'), where)


def _no_key(table: Table) -> Invalid:
    advice = "if another holds the keys, name it with --column THEIRS=key"
    if table.is_json:
        return Invalid(f'no task has a field "key" (for `gh`, ask for "number"); {advice}')
    return Invalid(
        f'no header: none of the first {tables.HEADER_WITHIN} rows has a column "key"; {advice}'
    )


def _note_columns(
    backlog: Backlog, table: Table, places: Mapping[str, list[Place]], choices: Choices
) -> None:
    for heading in dict.fromkeys(table.headings.values()):
        chosen = choices.ours(Subject.COLUMN, heading)
        if chosen or heading in backlog.ignored:
            backlog.questions.append(Question(Subject.COLUMN, heading, chosen or ""))
        if chosen or heading not in backlog.ignored or backlog.source.is_tracker:
            continue
        meant = headings.near_miss(heading, places)
        if meant == "status":
            backlog.notes.append(
                f'The column "{heading}" is ignored. If it says which tasks are new, started or '
                f'finished, read it with --column "{heading}=status".'
            )
        elif meant:
            backlog.notes.append(
                f'The column "{heading}" is ignored. Did you mean "{meant}"? '
                f'--column "{heading}={meant}" reads it as that.'
            )
    present = {Subject.COLUMN.fold(heading) for heading in table.headings.values()}
    for word in choices.words(Subject.COLUMN):
        if word not in present:
            backlog.notes.append(f'The file has no column "{word}" to map.')
    says_state = {"status", "status_category", "resolution", "completed_at", "column"}
    if backlog.source.is_tracker and says_state.isdisjoint(places):
        backlog.notes.append(
            "The file gives no status, so finished and started tasks arrive as new. "
            "If a column holds it, name that with --column THEIRS=status."
        )


def _note_word(backlog: Backlog, question: Question) -> None:
    backlog.questions.append(question)
    if question.chosen:
        return
    rows = ", ".join(question.rows[:MAX_NAMED_ROWS])
    if len(question.rows) > MAX_NAMED_ROWS:
        rows += f" and {len(question.rows) - MAX_NAMED_ROWS:,} more"
    unknown = f'{question.subject} "{question.theirs}"'
    if question.assumed:
        backlog.notes.append(
            f"The {unknown} ({rows}) is not known, and is taken as {question.assumed}. "
            f"{question.flag} maps it."
        )
    else:
        error = Invalid(f"no {unknown} is known; map it with {question.flag}")
        backlog.problems.add(error, f"{backlog.name} {rows}")
