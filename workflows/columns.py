"""What a column's traits make of it: its kind, its settings, and the parked columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from workflows import traits as trait_rules
from workflows.exceptions import Invalid
from workflows.traits import REVIEW, TERMINAL, Hold, Release


class Kind(StrEnum):
    TERMINAL = "terminal"
    REVIEW = "review"
    WORKING = "working"
    HOLD = "hold"
    INTAKE = "intake"
    PLAIN = "plain"


_KINDS = [
    (Kind.TERMINAL, TERMINAL),
    (Kind.REVIEW, REVIEW),
    (Kind.WORKING, {"wip"}),
    (Kind.HOLD, {"hold"}),
    (Kind.INTAKE, {"intake"}),
]


@dataclass(frozen=True)
class ColumnSpec:
    """A column as a value. Damaged traits raise nothing here: `WorkflowSpec.fault` names them."""

    key: str
    name: str
    traits: Any = field(hash=False)
    id: int = field(default=0, compare=False)

    @cached_property
    def trait_names(self) -> frozenset[str]:
        return trait_rules.names_in(self.traits)

    @cached_property
    def settings(self) -> dict[str, Any]:
        try:
            return trait_rules.parse(self.traits)
        except Invalid:
            return {}

    @cached_property
    def kind(self) -> Kind:
        return next((kind for kind, names in _KINDS if self.trait_names & names), Kind.PLAIN)

    @cached_property
    def terminal(self) -> bool:
        return self.kind is Kind.TERMINAL

    @cached_property
    def active(self) -> bool:
        """Working or review: its tasks hold their files, and it can have a limit."""
        return self.kind in (Kind.WORKING, Kind.REVIEW)

    @cached_property
    def parking(self) -> bool:
        """Hold or intake: its steps are planning."""
        return self.kind in (Kind.HOLD, Kind.INTAKE)

    @cached_property
    def needs_clearing(self) -> bool:
        """An inbox or a manual hold: no task leaves it until somebody has cleared it."""
        return self.kind is Kind.INTAKE or (self.parking and self.release is Release.MANUAL)

    @cached_property
    def asks_a_person(self) -> bool:
        """A human review that no hold of its own ends."""
        return "human-review" in self.trait_names and self.release in (None, Release.MANUAL)

    @property
    def hold(self) -> Hold | None:
        return self.settings.get("hold")

    @cached_property
    def release(self) -> Release | None:
        """What releases a task from here, or None if this is no hold."""
        if self.hold is None or self.terminal:
            return None
        if self.hold.release is Release.DEPENDENCY and self.active:
            return Release.MANUAL
        return self.hold.release

    @property
    def limit(self) -> int | None:
        return self.settings["wip"].limit if "wip" in self.settings else None

    @property
    def stall_after(self) -> timedelta | None:
        stall = self.settings.get("stall-detection")
        return stall.timeout if stall else None

    @property
    def timed(self) -> bool:
        """Whether it matters how long a task has stood here."""
        return self.release is Release.TIMER or self.stall_after is not None


@dataclass(frozen=True)
class ParkedColumns:
    """The keys of the columns that play each role. A role that no column plays is None."""

    intake: str | None
    hold: str | None
    wip: str | None
    review: str | None
    complete: str | None
    archived: str | None
    terminal: tuple[str, ...]
    wake: tuple[str, ...]

    @classmethod
    def of(cls, columns: Sequence[ColumnSpec]) -> "ParkedColumns":
        def having(*names: str) -> tuple[str, ...]:
            return tuple(c.key for c in columns if not c.trait_names.isdisjoint(names))

        def first(name: str) -> str | None:
            return next(iter(having(name)), None)

        return cls(
            intake=first("intake"),
            hold=first("hold"),
            wip=first("wip"),
            review=first("merge"),
            complete=first("complete"),
            archived=first("archived"),
            terminal=having(*TERMINAL),
            wake=having("hold", "intake"),
        )
