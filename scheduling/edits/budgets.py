"""The budgets that bind several projects together: the site's, and each team's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.contrib.auth.models import Group

from scheduling.budgets import TEAM
from scheduling.edits import settings
from scheduling.edits.access import new_group
from scheduling.edits.base import Batch, Differences, Edit, EditScope, Inverse, Proposal, Subject
from scheduling.models import SchedulerState
from scheduling.planner.state import Snapshot
from workflows.exceptions import Conflict, Invalid, naming
from workflows.models import Change, SiteConfig, TeamConfig


def stored_budget(team: str | None = None) -> Any:
    if team is None:
        return settings.as_written(SiteConfig.get().budget)
    budgets = TeamConfig.objects.filter(group__name=team).values_list("budget", flat=True)
    return settings.as_written(budgets.first())


@dataclass
class SetBudget(Edit):
    budget: float | None
    team: str | None = None  # its group's name; None for the site
    place: str = field(default="", repr=False)  # in a file

    def scope(self) -> EditScope:
        return EditScope(site=True)

    def differences(self, proposal: Proposal) -> Differences:
        with naming(self.place):
            self._new = settings.SETTINGS["budget"].check(self.budget)
            if self.team is not None and settings.SETTINGS["team"].check(self.team) != self.team:
                raise Invalid("a team's name cannot be blank, or begin or end with a space")
        self._old = stored_budget(self.team)
        self._phrase, self._difference = settings.describe("budget", self._old, self._new, {})
        if self._old == self._new:
            return {}
        if self.team is None:
            proposal.budgets.amounts[""] = self._new
            return {Subject("The site"): [self._difference]}
        proposal.budgets.amounts[TEAM + self.team] = self._new
        proposal.consequences += new_group(self.team)
        return {Subject("Team", self.team): [self._difference]}

    def alter(self, snapshot: Snapshot) -> Snapshot:
        config = snapshot.config
        if self.team is None:
            config = replace(config, site_budget=self._new)
        elif self.team == config.team:
            config = replace(config, team_budget=self._new)
        return replace(snapshot, config=config)

    def write(self, actor: str) -> list[Change]:
        if self._old == self._new:
            return []
        undo, summary = [self._old, self._new], f"the site's {self._phrase}"
        if self.team is None:
            SiteConfig(pk=1, budget=self._new).save()
        else:
            group, _ = Group.objects.get_or_create(name=self.team)
            TeamConfig(group=group, budget=self._new).save()
            undo, summary = [*undo, group.pk], f'team "{self.team}": {self._phrase}'
        SchedulerState.objects.filter(drained=True).update(drained=False)  # claims may find work
        change = Change.objects.create(
            subject=Change.Subject.BUDGET,
            actor=actor,
            summary=summary,
            values=[self._difference],
            undo=undo,
        )
        return [change]


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    restored: dict[str | None, float | None] = {}
    taken_back, causes = [], []
    for change in changes:
        old, new, *group_ids = change.undo
        team = Group.objects.filter(pk__in=group_ids).values_list("name", flat=True).first()
        if group_ids and team is None:
            causes.append("that team's group has been deleted")
        elif new != restored.get(team, stored_budget(team)):
            whose = "the site's budget" if team is None else f'the budget of the team "{team}"'
            causes.append(f"{whose} has been changed again since")
        else:
            restored[team] = old
            taken_back.append(change)
    if not taken_back:
        raise Conflict("; ".join(dict.fromkeys(causes)))
    proposal.notes += [f"Left alone: {cause}." for cause in causes]
    return Inverse(Batch([SetBudget(old, team) for team, old in restored.items()]), taken_back)
