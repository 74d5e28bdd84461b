"""An edit is a value. `preview` says what one would do, `commit` makes it, `inverse` undoes it.

A new kind is one subclass of `Edit`; `rules.SetRules` is the shortest example.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from django.core.exceptions import PermissionDenied

from scheduling.edits.consequences import Consequence
from scheduling.edits.differences import Difference
from scheduling.edits.effects import Effect
from scheduling.edits.settings import StoredConfig
from scheduling.edits.stoppages import BudgetChanges
from scheduling.edits.trials import ChoiceChanges
from scheduling.planner.state import Snapshot
from scheduling.teams import ProjectAccess
from workflows.exceptions import Problems
from workflows.models import Change
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache
from workflows.titles import titles


@dataclass(frozen=True)
class EditScope:
    """What an edit touches, by id, and so what `commit` locks."""

    projects: frozenset[int] = frozenset()
    workflows: frozenset[int] = frozenset()
    site: bool = False  # the site's rules, which every project follows
    reserved: bool = False  # it is not for a project's team to do

    @classmethod
    def joining(cls, scopes: Sequence["EditScope"]) -> "EditScope":
        return cls(
            frozenset(pk for scope in scopes for pk in scope.projects),
            frozenset(pk for scope in scopes for pk in scope.workflows),
            any(scope.site for scope in scopes),
            any(scope.reserved for scope in scopes),
        )

    def check(self, access: ProjectAccess) -> None:
        """Raise unless somebody whose permission goes that far may make the edit."""
        if access.ids is None:
            return
        if self.site or self.reserved:
            raise PermissionDenied("only an operator of the whole site may change this")
        if not self.projects <= access.ids:
            raise PermissionDenied("this would change a project that is not your team's")


class Subject(NamedTuple):
    """The thing that some differences are of."""

    noun: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.noun} {self.key}".strip()


Differences = dict[Subject, list[Difference]]


class Override(NamedTuple):
    project: str  # its key
    what: str


class Proposal:
    """What the edits that have been checked so far come to. Each adds its part."""

    def __init__(self) -> None:
        # As they are to be, so that a rule can name a workflow that is saved along with it.
        self.workflows = dict(SelectionCache().workflows())
        self.unsaved_ids = count(-1, -1)
        self.by_key = False  # differences call workflows by key, as a file does
        # By project's key: what an edit of many projects has read for all of its parts at once.
        self.stored_configs: dict[str, StoredConfig] = {}
        self.stored_rules: dict[str | None, list[RuleSpec]] = {}
        self.stored_budgets: dict[str, float | None] = {}  # by team
        self.planned: set[int] = set()  # the projects whose tasks may be affected
        self.plans_all = False
        self.named: list[Effect] = []  # tasks to list even if no plan differs for them
        self.leaving: list[Override] = []  # the overrides that would be set aside
        self.returning: list[Override] = []
        self.consequences: list[Consequence] = []  # besides those that the plans show
        self.choices = ChoiceChanges()  # from which the trials' fate follows
        self.budgets = BudgetChanges()
        self.notes: list[str] = []  # for the author, who is not asked to confirm them

    def workflow_names(self) -> dict[int, str]:
        if self.by_key:
            return {pk: workflow.key for pk, workflow in self.workflows.items()}
        return titles(self.workflows.values())


class Edit(ABC):
    """A subclass is a dataclass, whose `repr` tells one edit from another in a confirmation."""

    # Whether a confirmation holds only while the edit does just the same to each task.
    exact = False

    @abstractmethod
    def scope(self) -> EditScope: ...

    @abstractmethod
    def differences(self, proposal: Proposal) -> Differences:
        """Check the edit against what is stored now, or raise Refused.

        It runs before each preview, and again under the locks. What it works out, it may keep
        for the methods below.
        """

    @abstractmethod
    def alter(self, snapshot: Snapshot) -> Snapshot:
        """Do to one project's snapshot what `write` does to the database."""

    @abstractmethod
    def write(self, actor: str) -> list[Change]:
        """Store it, record it, and wake its projects. The locks are held."""

    def follow_up(self) -> None:  # noqa: B027
        """Work that would hold the locks too long, and that the sweep would do if this fails."""


class Inverse(NamedTuple):
    """The edit that takes back some changes of one thing, and which of them it takes back."""

    edit: Edit
    changes: Collection[Change]


@dataclass
class Batch(Edit):
    """Several edits, one after another: all of them, or none."""

    edits: Sequence[Edit] = ()

    def parts(self, proposal: Proposal) -> Iterable[Edit]:
        """A subclass may work them out afresh, from what is stored now."""
        return self.edits

    def scope(self) -> EditScope:
        return EditScope.joining([edit.scope() for edit in self.parts(Proposal())])

    def differences(self, proposal: Proposal) -> Differences:
        self._checked: list[Edit] = []
        found: Differences = {}
        problems = Problems()
        for edit in self.parts(proposal):
            with problems.noting():
                for subject, differences in edit.differences(proposal).items():
                    found.setdefault(subject, []).extend(differences)
                self._checked.append(edit)
        problems.refuse_if_any()
        return found

    def alter(self, snapshot: Snapshot) -> Snapshot:
        for edit in self._checked:
            snapshot = edit.alter(snapshot)
        return snapshot

    def write(self, actor: str) -> list[Change]:
        return [change for edit in self._checked for change in edit.write(actor)]

    def follow_up(self) -> None:
        for edit in self._checked:
            edit.follow_up()
