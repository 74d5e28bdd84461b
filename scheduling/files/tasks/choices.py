"""What the importing person says of the words that Tickboard does not know."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from scheduling.files.tasks.cells import COLUMNS, TRACKER_COLUMNS, letters
from scheduling.files.tasks.dates import Order
from scheduling.tasks.edits import TrackerState
from workflows.exceptions import Invalid
from workflows.models import Priority

IGNORE = "-"


class Subject(StrEnum):
    """What can be mapped. Each is the name of a flag, too."""

    COLUMN = "column"
    STATUS = "status"
    PRIORITY = "priority"

    @property
    def options(self) -> list[str]:
        if self is Subject.COLUMN:
            return [*COLUMNS, *TRACKER_COLUMNS, IGNORE]
        if self is Subject.STATUS:
            return [state.value for state in TrackerState]
        return [str(priority.label) for priority in Priority]

    def fold(self, word: str) -> str:
        """A word that is all signs, such as "#" or an emoji, keeps them."""
        if self is Subject.COLUMN:
            return letters(word) or word.strip()
        return " ".join(word.casefold().split())


@dataclass(frozen=True)
class Choices:
    mapped: Mapping[tuple[Subject, str], str] = field(default_factory=dict)  # by their folded word
    date_order: Order | None = None

    @classmethod
    def of(cls, pairs: Iterable[tuple[Subject, str, str]], date_order: str | None) -> "Choices":
        """From (subject, theirs, ours), or raise Invalid."""
        mapped = {
            (subject, subject.fold(theirs)): _option(subject, ours)
            for subject, theirs, ours in pairs
        }
        return cls(mapped, Order(date_order) if date_order else None)

    def ours(self, subject: Subject, theirs: str) -> str | None:
        return self.mapped.get((subject, subject.fold(theirs)))

    def words(self, subject: Subject) -> list[str]:
        return [theirs for each, theirs in self.mapped if each is subject]


@dataclass
class Question:
    """A word of the file that was mapped, or could be."""

    subject: Subject
    theirs: str
    chosen: str = ""  # by the person
    assumed: str = ""  # meanwhile; a status or priority with neither stops the import
    rows: list[str] = field(default_factory=list)

    @property
    def folded(self) -> str:
        return self.subject.fold(self.theirs)

    @property
    def flag(self) -> str:
        return f'--{self.subject} "{self.theirs}={"|".join(self.subject.options)}"'


def _option(subject: Subject, ours: str) -> str:
    for option in subject.options:
        if subject.fold(option) == subject.fold(ours):
            return option
    known = ", ".join(subject.options)
    raise Invalid(f'--{subject}: no {subject} "{ours[:50]}" to map to (there are: {known})')
