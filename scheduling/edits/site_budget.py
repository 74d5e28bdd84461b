"""The site's budget, which binds all projects together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scheduling.edits import settings
from scheduling.edits.base import Differences, Edit, EditScope, Inverse, Proposal, Subject
from scheduling.models import SchedulerState
from scheduling.planner.state import Snapshot
from workflows.exceptions import Conflict, naming
from workflows.models import Change, SiteConfig


def stored_budget() -> float | None:
    return settings.as_written(SiteConfig.get().budget)  # type: ignore[no-any-return]


@dataclass
class SetSiteBudget(Edit):
    budget: float | None
    place: str = field(default="", repr=False)  # in a file

    def scope(self) -> EditScope:
        return EditScope(site=True)

    def differences(self, proposal: Proposal) -> Differences:
        with naming(self.place):
            self._old, self._new = stored_budget(), settings.SETTINGS["budget"].check(self.budget)
        self._phrase, self._difference = settings.describe("budget", self._old, self._new, {})
        if self._old == self._new:
            return {}
        return {Subject("The site"): [self._difference]}

    def alter(self, snapshot: Snapshot) -> Snapshot:
        return snapshot  # a budget stops claims, and no move

    def write(self, actor: str) -> list[Change]:
        if self._old == self._new:
            return []
        SiteConfig(pk=1, budget=self._new).save()
        SchedulerState.objects.filter(drained=True).update(
            drained=False
        )  # a claim is worth trying again
        change = Change.objects.create(
            subject=Change.Subject.BUDGET,
            actor=actor,
            summary=f"the site's {self._phrase}",
            values=[self._difference],
            undo=[self._old, self._new],
        )
        return [change]


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    budget, taken_back = stored_budget(), []
    for change in changes:
        old, new = change.undo
        if new == budget:
            budget = old
            taken_back.append(change)
    if not taken_back:
        raise Conflict("the site's budget has been changed again since")
    return Inverse(SetSiteBudget(budget), taken_back)
