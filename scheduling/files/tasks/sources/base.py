"""The reader of Tickboard's own files, and what the readers of trackers' files share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, TypeVar

from scheduling.files.tasks import cells, dates
from scheduling.files.tasks.choices import Choices, Mappable, Question
from scheduling.tasks.edits import TaskEdit, TrackerState
from workflows import limits
from workflows.exceptions import Invalid, Problems

T = TypeVar("T")

ARCHIVED = "archived"  # a kind of record that is left out, and cancels its task

_PRIORITY_WORDS = {
    "urgent": ["urgent", "highest", "blocker", "critical"],
    "high": ["high", "major"],
    "normal": ["normal", "medium", "no priority", "none", ""],
    "low": ["low", "lowest", "minor", "trivial"],
}
_STATUS_WORDS = {
    TrackerState.NEW: [
        "new", "open", "reopened", "triage", "backlog", "selected for development", "to do", "todo",
    ],
    TrackerState.STARTED: ["started", "in progress", "in review"],
    TrackerState.FINISHED: ["finished", "done", "closed", "resolved"],
    TrackerState.CANCELLED: [
        "cancelled", "canceled", "duplicate", "not planned", "won't do", "won't fix", "wontfix",
        "declined",
    ],
}  # fmt: skip
PRIORITIES = {word: ours for ours, words in _PRIORITY_WORDS.items() for word in words}
STATUSES = {word: ours for ours, words in _STATUS_WORDS.items() for word in words}


@dataclass
class Record:
    """A row, by our names for its columns. A faulty cell is noted, and then reads as absent."""

    label: str
    where: str
    cells: Mapping[str, list[object]]  # the filled ones, of each column that it has
    problems: Problems

    def read(self, column: str, reader: Callable[[object], T]) -> T | None:
        filled = self.cells.get(column)
        if filled is None:
            return None
        return self._try(column, reader, filled[0] if filled else None)

    def text(self, column: str) -> str:
        return self.read(column, cells.text) or ""

    def items(self, column: str, reader: Callable[[object], list[str]]) -> list[str] | None:
        if column not in self.cells:
            return None
        return [
            item for cell in self.cells[column] for item in self._try(column, reader, cell) or []
        ]

    def _try(self, column: str, reader: Callable[[object], T], cell: object) -> T | None:
        try:
            return reader(cell)
        except Invalid as error:
            self.problems.add(error, f"{self.where}, {column}")
            return None


class TaskReader:
    """Reads Tickboard's own files. A tracker's reader overrides what its files say differently."""

    name: ClassVar[str] = "a task file"
    headings: ClassVar[Mapping[str, str]] = {cells.letters(name): name for name in cells.COLUMNS}
    priorities: ClassVar[Mapping[str, str]] = PRIORITIES
    statuses: ClassVar[Mapping[str, TrackerState]] = STATUSES
    is_tracker: ClassVar[bool] = False
    tracker: ClassVar[str] = ""  # what its tasks remember it by
    prefix: ClassVar[str] = ""  # of a key that is taken; its choices are kept under this, too
    dates_identify: ClassVar[bool] = False  # one id with two times of creation is two issues
    quotes_formulas: ClassVar[bool] = False  # even after it is saved as a workbook

    def __init__(self, choices: Choices, date_order: dates.Order | None) -> None:
        self.choices, self.date_order = choices, date_order
        self.questions: dict[tuple[Mappable, str], Question] = {}
        self.needs_date_order = False

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return "key" in names

    def edit(self, record: Record) -> TaskEdit:
        steps = record.read("steps", cells.steps)
        column = record.read("column", cells.text)
        labels = self.labels(record)
        state = None if column else self.state(record)
        return TaskEdit(
            key=record.text("key"),
            title=self.title(record) or None,
            description=record.read("description", cells.text),
            workflow=record.read("workflow", cells.text),
            steps=steps,
            default_steps="steps" in record.cells and steps is None,
            column=column,
            column_workflow=record.text("column_workflow") or None,
            priority=self.priority(record, labels),
            depends_on=self.depends_on(record),
            files=self.files(record),
            labels=labels,
            needs=record.items("needs", cells.items),
            paused=record.read("paused", cells.flag),
            planning=record.read("planning", cells.optional_flag),
            awaiting_approval=record.read("awaiting_approval", cells.optional_flag),
            cancelled=record.read("cancelled", cells.optional_flag),
            pr_url=record.read("pr_url", cells.text),
            created_at=record.read("created_at", self.moment),
            state=state,
            pause_cause=self.pause_cause(record, state),
            parent=self.parent(record),
            epic=record.read("epic", cells.flag),
            origin=None if self.is_tracker else _origin(record),
            version=record.read("version", cells.version),
            where=record.where,
        )

    def left_out(self, record: Record) -> str | None:
        """What it is, if it is no work."""
        return None

    def pause_cause(self, record: Record, state: str | None) -> str:
        if state not in (TrackerState.STARTED, TrackerState.DEFERRED):
            return ""
        status = record.text("status")[: limits.NAME]
        if state == TrackerState.STARTED:
            return f'its tracker has it as "{status}", so somebody may be at work on it there'
        return f'its tracker defers it (its status is "{status}")'

    def parent(self, record: Record) -> str | None:
        if not self.is_tracker:
            return record.read("parent", cells.text)
        parents = self.linked(record, "parent")
        return None if parents is None else next(iter(parents), "")

    def states_of_links(self, record: Record) -> dict[str, bool]:
        """Whether each issue that it links to is open, where the record says."""
        return {}

    def specification(self, record: Record) -> str | None:
        """What belongs below the description, if this kind of file can hold any."""
        return None

    def linked(self, record: Record, column: str) -> list[str] | None:
        return record.items(column, cells.items)

    def title(self, record: Record) -> str:
        return record.text("title")

    def depends_on(self, record: Record) -> list[str] | None:
        return self.linked(record, "depends_on")

    def files(self, record: Record) -> list[str] | None:
        return record.items("files", cells.items)

    def labels(self, record: Record) -> list[str] | None:
        """The kind of issue is a label too."""
        labels, kinds = record.items("labels", self.names), record.items("type", self.names)
        if labels is None and kinds is None:
            return None
        found = [*(labels or []), *(kinds or [])]
        if self.is_tracker:
            return sorted({label.lower() for label in found})
        return found

    def names(self, cell: object) -> list[str]:
        return cells.items(cell)

    def priority(self, record: Record, labels: list[str] | None) -> str | None:
        named = {self.choices.ours(Mappable.PRIORITY_LABEL, label) for label in labels or []}
        for highest in _PRIORITY_WORDS:
            if highest in named:
                return highest
        word = record.read("priority", cells.text)
        if word is None:
            by_label = "labels" in record.cells and self.choices.words(Mappable.PRIORITY_LABEL)
            return "normal" if by_label and self.is_tracker else None
        known = self.chosen(Mappable.PRIORITY, word) or self.priorities.get(_fold(word))
        if known:
            return known
        # A priority only orders work, so a tracker's own need not stop the import.
        assumed = "normal" if self.is_tracker else ""
        self.ask(Mappable.PRIORITY, word, record, assumed=assumed)
        return assumed or None

    def state(self, record: Record) -> str | None:
        status = record.text("status")
        state = self.chosen(Mappable.STATUS, status) or self.known_state(record, status)
        reason = self.state_named(record.text("resolution"))
        if state == TrackerState.FINISHED and reason is TrackerState.CANCELLED:
            state = reason
        if status and not state:
            self.ask(Mappable.STATUS, status, record)
        elif status:
            self._question(Mappable.STATUS, status).outcomes[str(state)] += 1
        return state

    def known_state(self, record: Record, status: str) -> TrackerState | None:
        return self.state_named(status)

    def state_named(self, status: str) -> TrackerState | None:
        return self.statuses.get(_fold(status))

    def chosen(self, subject: Mappable, word: str) -> str | None:
        ours = self.choices.ours(subject, word)
        if ours:
            self._question(subject, word).chosen = ours
        return ours

    def ask(self, subject: Mappable, word: str, record: Record, *, assumed: str = "") -> None:
        """Note a word that is not known. Unless something is assumed, it stops the import."""
        question = self._question(subject, word)
        if not question.rows or not assumed:
            question.assumed = assumed
        question.rows.append(record.label)

    def _question(self, subject: Mappable, word: str) -> Question:
        blank = Question(subject, word[: limits.NAME])
        return self.questions.setdefault((subject, subject.fold(word)), blank)

    def moment(self, cell: object) -> datetime | None:
        try:
            return dates.moment(cell, self.date_order, short_years=self.is_tracker)
        except dates.AmbiguousOrder as error:
            if self.needs_date_order:
                return None  # one answer serves every row, so one error does
            self.needs_date_order = True
            how = self.choices.how("--date-order dmy or mdy")
            raise Invalid(f"{error}, or give the order {how}") from None


def _origin(record: Record) -> tuple[str, str] | None:
    tracker = record.read("tracker", _tracker)
    issue = record.read("tracker_id", lambda c: limits.check_text("it", cells.text(c), limits.KEY))
    return (tracker, issue) if tracker and issue else None


def _tracker(cell: object) -> str:
    """Another tool may have a column of that name, which means something else."""
    name = cells.text(cell).casefold()
    return name if name in ("beads", "fusion", "github", "jira", "linear") else ""


def _fold(word: str) -> str:
    return " ".join(word.replace("_", " ").replace("-", " ").casefold().split())
