"""What the importing person says of the words that Tickboard does not know."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from scheduling.files.tasks.cells import COLUMNS, TRACKER_COLUMNS, letters
from scheduling.files.tasks.dates import Order
from scheduling.tasks.edits import TrackerState
from workflows.exceptions import Invalid
from workflows.limits import LABEL, TEXT, check_text
from workflows.models import Priority

IGNORE = "-"
_LABEL = "label"  # in place of a Mappable, among what is remembered


class Mappable(StrEnum):
    """What can be mapped. Each is the name of a flag, too."""

    COLUMN = "column"
    STATUS = "status"
    PRIORITY = "priority"
    PRIORITY_LABEL = "priority-label"

    @property
    def options(self) -> list[str]:
        if self is Mappable.COLUMN:
            return [*COLUMNS, *TRACKER_COLUMNS, IGNORE]
        if self is Mappable.STATUS:
            return [state.value for state in TrackerState]
        return [str(priority.label) for priority in Priority]

    def fold(self, word: str) -> str:
        """A word that is all signs, such as "#" or an emoji, keeps them."""
        if self is Mappable.COLUMN:
            return letters(word) or word.strip()
        return fold(word)

    def pair(self, text: str) -> "Pair":
        theirs, _, ours = text.rpartition("=")
        if not theirs.strip():
            raise Invalid(f'a {self} mapping takes THEIRS=OURS, not "{text[:50]}"')
        return self, theirs, ours


Pair = tuple[Mappable, str, str]  # theirs, and ours


def fold(word: str) -> str:
    return " ".join(word.casefold().split())


@dataclass(frozen=True)
class Choices:
    mapped: Mapping[tuple[Mappable, str], str] = field(default_factory=dict)  # by their folded word
    date_order: Order | None = None
    labels: frozenset[str] = frozenset()  # if any, a new task needs one of them
    forget: bool = False  # what earlier imports were given
    on_a_page: bool = False  # where there are no flags to give

    @classmethod
    def of(
        cls,
        pairs: Iterable[Pair],
        date_order: str | None,
        labels: Iterable[str] = (),
        *,
        forget: bool = False,
        on_a_page: bool = False,
    ) -> "Choices":
        """Or raise Invalid."""
        mapped = {
            (subject, subject.fold(check_text(subject, theirs, TEXT))): _option(subject, ours)
            for subject, theirs, ours in pairs
        }
        order = Order(date_order) if date_order else None
        folded = frozenset(fold(check_text("a label", label, LABEL)) for label in labels) - {""}
        return cls(mapped, order, folded, forget, on_a_page)

    def over(self, earlier: Iterable[Iterable[str]]) -> "Choices":
        """With an earlier import's `remembered`, where these choices say nothing else."""
        if self.forget:
            return self
        mapped, labels = {}, set()
        for subject, theirs, ours in earlier:
            if subject == _LABEL:
                labels.add(theirs)
            else:
                mapped[Mappable(subject), theirs] = ours
        labels = set(self.labels) or labels
        return replace(self, mapped={**mapped, **self.mapped}, labels=frozenset(labels))

    @property
    def remembered(self) -> list[tuple[str, str, str]]:
        return [*self.pairs, *((_LABEL, label, "") for label in sorted(self.labels))]

    @property
    def pairs(self) -> list[Pair]:
        return sorted((subject, theirs, ours) for (subject, theirs), ours in self.mapped.items())

    def admits(self, labels: Iterable[str]) -> bool:
        return not self.labels or not self.labels.isdisjoint(map(fold, labels))

    def how(self, flag: str) -> str:
        """Where the person can make a choice, to end a sentence with."""
        return 'under "How to read it"' if self.on_a_page else f"with {flag}"

    def ours(self, subject: Mappable, theirs: str) -> str | None:
        return self.mapped.get((subject, subject.fold(theirs))) if self.mapped else None

    def words(self, subject: Mappable) -> list[str]:
        return [theirs for each, theirs in self.mapped if each is subject]


@dataclass
class Question:
    """A word of the file that was mapped, or could be."""

    subject: Mappable
    theirs: str
    chosen: str = ""  # by the person
    assumed: str = ""  # meanwhile; a status or priority with neither stops the import
    rows: list[str] = field(default_factory=list)  # those in which it is in doubt
    outcomes: Counter[str] = field(default_factory=Counter)  # of a status: rows, by their state

    @property
    def read_as(self) -> str:
        return ", ".join(f"{count:,} {state}" for state, count in self.outcomes.items())

    @property
    def folded(self) -> str:
        return self.subject.fold(self.theirs)


def _option(subject: Mappable, ours: str) -> str:
    for option in subject.options:
        if subject.fold(option) == subject.fold(ours):
            return option
    known = ", ".join(subject.options)
    raise Invalid(f'a {subject} cannot be mapped to "{ours[:50]}" (there are: {known})')
