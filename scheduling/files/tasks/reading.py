"""From a file to the edits that it asks for, with all that is wrong or unclear in it."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath

from scheduling.files.tasks import cells, dates, headings, tables
from scheduling.files.tasks.choices import Choices, Mappable, Question
from scheduling.files.tasks.folders import folder_table, zipped_folder_table
from scheduling.files.tasks.sources import header_score, source_for
from scheduling.files.tasks.sources.base import ARCHIVED, Record, TaskReader
from scheduling.files.tasks.sources.jira import OtherTracker
from scheduling.files.tasks.tables import Place, Table
from scheduling.tasks.edits import CLOSED, TaskEdit
from scheduling.texts import first_few
from scheduling.userfiles import read_bytes
from workflows import limits
from workflows.exceptions import Invalid, Problems, naming

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".zip")
MAX_NAMED_ROWS = 5

Remembered = Mapping[str, list[list[str]]]  # a project's `import_choices`


@dataclass
class Backlog:
    """What was made of one file. Its keys are the file's own."""

    name: str
    source: type[TaskReader] = TaskReader
    columns: set[str] = field(default_factory=set)  # those of ours that it has
    edits: list[TaskEdit] = field(default_factory=list)
    blocking: list[tuple[str, str]] = field(default_factory=list)  # a row's key, and one it blocks
    children: dict[str, list[str]] = field(default_factory=dict)  # of each issue that has any
    is_open: dict[str, bool] = field(default_factory=dict)  # each issue whose state it gives
    uids: dict[str, str] = field(default_factory=dict)  # by key, an id that survives a move
    specifications: dict[str, str] = field(default_factory=dict)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # a record's id, and what it is
    choices: Choices = field(default_factory=Choices)  # with those that were remembered
    ignored: list[str] = field(default_factory=list)  # headings
    questions: list[Question] = field(default_factory=list)
    needs_date_order: bool = False
    notes: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)


def read_path(path: Path, choices: Choices, remembered: Remembered | None = None) -> Backlog:
    if not path.is_dir():
        return read_file(str(path), read_bytes(path), choices, remembered)
    with naming(str(path)):
        return _read(str(path), folder_table(path), choices, remembered or {})


def read_file(
    name: str, data: bytes, choices: Choices, remembered: Remembered | None = None
) -> Backlog:
    """Raise Invalid if it holds no table. Faults within the table are left in `problems`."""
    remembered = remembered or {}
    with naming(name):
        table = _table(name, data, _for_any_tracker(choices, remembered))
        return _read(name, table, choices, remembered)


def _for_any_tracker(choices: Choices, remembered: Remembered) -> Choices:
    """Until the source is known: a table whose key was once mapped is found by that."""
    return choices.over(remembered.get(OtherTracker.prefix, []))


def _table(name: str, data: bytes, choices: Choices) -> Table:
    suffix = PurePath(name).suffix.lower()
    if suffix in ("", *SUFFIXES) and not data.strip():
        raise Invalid("it is empty, with no header and no task")
    score = partial(header_score, choices=choices)
    match suffix or _suffix_for(data):
        case ".csv" | ".tsv" | ".txt":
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


def _suffix_for(data: bytes) -> str:
    """For a file with no name, such as standard input."""
    if data.startswith(b"PK\x03\x04"):
        return ".xlsx" if b"xl/workbook.xml" in data else ".zip"
    text = data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if text.startswith(b"{") and text.partition(b"\n")[0].rstrip().endswith(b"}"):
        return ".jsonl"
    return ".json" if text.startswith((b"[", b"{")) else ".csv"


def _read(name: str, table: Table, given: Choices, remembered: Remembered) -> Backlog:
    choices = _for_any_tracker(given, remembered)
    source = source_for(table.headings.values(), choices, is_json=table.is_json) or TaskReader
    choices = given.over(remembered.get(source.prefix, []))
    places = headings.places_of_columns(table, source, choices)
    ignored = headings.unread(table, places)
    backlog = Backlog(name, source, set(places), choices=choices, ignored=ignored)
    _note_columns(backlog, table, places)
    _note_choices(backlog, table, given)
    if "key" not in places and (table.headings or not table.is_json):
        backlog.problems.add(_no_key(table, choices), name)
        return backlog
    records = list(_records(backlog, table, places))
    created = (cell for record in records for cell in record.cells.get("created_at", []))
    reader = source(choices, choices.date_order or dates.order_shown_by(created))
    aliases = {record.text("alias"): record.text("key") for record in records if "alias" in places}
    backlog.uids = {key: uid for uid, key in aliases.items() if 0 < len(uid) <= limits.KEY}
    for record in records:
        _add(backlog, reader, record, aliases)
    if source.is_tracker:
        _note_children(backlog)
    backlog.needs_date_order = reader.needs_date_order
    for question in reader.questions.values():
        _note_word(backlog, question)
    return backlog


def _add(backlog: Backlog, reader: TaskReader, record: Record, aliases: Mapping[str, str]) -> None:
    if kind := reader.left_out(record):
        backlog.left_out.append((record.text("key"), kind))
        # Such as a gate of Beads, which holds the issues that depend on it until it is closed.
        state = reader.state_named(record.text("status"))
        gone = kind in (ARCHIVED, "deleted")
        backlog.is_open[record.text("key")] = not gone and state not in CLOSED
        return
    edit = reader.edit(record)
    key = str(edit.key)
    if edit.parent and edit.parent in aliases:
        edit = edit._replace(parent=aliases[edit.parent])
    backlog.edits.append(edit)
    backlog.blocking += [(key, blocked) for blocked in reader.linked(record, "blocks") or []]
    if (specification := reader.specification(record)) is not None:
        backlog.specifications[key] = specification
    for other, is_open in reader.states_of_links(record).items():
        backlog.is_open.setdefault(other, is_open)
    backlog.is_open[key] = edit.state not in CLOSED
    if "children" in record.cells and (children := reader.linked(record, "children")):
        backlog.children.setdefault(key, []).extend(children)


def _note_children(backlog: Backlog) -> None:
    """An issue that its own parent blocks is no child here, or each would wait for the other."""
    blocking = set(backlog.blocking)
    for position, edit in enumerate(backlog.edits):
        if not edit.parent:
            continue
        siblings = backlog.children.setdefault(edit.parent, [])
        if edit.parent in (edit.depends_on or ()) or (edit.parent, edit.key) in blocking:
            backlog.edits[position] = edit._replace(parent="")
            siblings[:] = [each for each in siblings if each != edit.key]
            backlog.notes.append(f"{edit.key} has no parent here, as {edit.parent} blocks it.")
        else:
            siblings.append(str(edit.key))
    backlog.children = {key: some for key, some in backlog.children.items() if some}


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


def _no_key(table: Table, choices: Choices) -> Invalid:
    advice = f"if another holds the keys, name it {choices.how('--column THEIRS=key')}"
    if table.is_json:
        return Invalid(f'no task has a field "key" (for `gh`, ask for "number"); {advice}')
    return Invalid(
        f'no header: none of the first {tables.HEADER_WITHIN} rows has a column "key"; {advice}'
    )


def _note_columns(backlog: Backlog, table: Table, places: Mapping[str, list[Place]]) -> None:
    choices, ignored = backlog.choices, set(backlog.ignored)
    for heading in dict.fromkeys(table.headings.values()):
        chosen = choices.ours(Mappable.COLUMN, heading)
        if chosen or heading in ignored:
            backlog.questions.append(Question(Mappable.COLUMN, heading, chosen or ""))
        if chosen or heading not in ignored or backlog.source.is_tracker:
            continue
        meant = headings.near_miss(heading, places)
        how = choices.how(f'--column "{heading}={meant}"')
        if meant == "status":
            backlog.notes.append(
                f'The column "{heading}" is ignored. If it says which tasks are new, started or '
                f"finished, read it {how}."
            )
        elif meant:
            backlog.notes.append(
                f'The column "{heading}" is ignored. Did you mean "{meant}"? Read it as that {how}.'
            )
    says_state = {"status", "status_category", "resolution", "completed_at", "column"}
    if backlog.source.is_tracker and says_state.isdisjoint(places):
        backlog.notes.append(
            "The file gives no status, so finished and started tasks arrive as new. "
            f"If a column holds it, name that {choices.how('--column THEIRS=status')}."
        )


def _note_choices(backlog: Backlog, table: Table, given: Choices) -> None:
    present = {Mappable.COLUMN.fold(heading) for heading in table.headings.values()}
    for word in given.words(Mappable.COLUMN):
        if word not in present:
            backlog.notes.append(f'The file has no column "{word}" to map.')
    earlier = [
        f'{subject} "{theirs}" as {ours}'
        for subject, theirs, ours in backlog.choices.pairs
        if (subject, theirs) not in given.mapped
    ]
    if not given.labels:
        earlier += [f'only the label "{label}"' for label in sorted(backlog.choices.labels)]
    if earlier:
        backlog.notes.append(f"Remembered from an earlier import: {', '.join(earlier)}.")


def _note_word(backlog: Backlog, question: Question) -> None:
    backlog.questions.append(question)
    if question.chosen or not question.rows:
        return
    options = "|".join(question.subject.options)
    how = backlog.choices.how(f'--{question.subject} "{question.theirs}={options}"')
    rows = first_few(question.rows, MAX_NAMED_ROWS)
    unknown = f'{question.subject} "{question.theirs}"'
    if question.assumed:
        backlog.notes.append(
            f"The {unknown} ({rows}) is not known, and is taken as {question.assumed}. "
            f"Map it {how}."
        )
    else:
        error = Invalid(f"no {unknown} is known; map it {how}")
        backlog.problems.add(error, f"{backlog.name} {rows}")
