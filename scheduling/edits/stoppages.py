"""Which budgets an edit would leave spent, and which it would free."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from django.db.models import Q

from scheduling import budgets
from scheduling.budgets import FULLY, TEAM, Account
from scheduling.edits.consequences import Consequence
from scheduling.planner.state import Snapshot
from workflows.models import ProjectConfig


@dataclass
class BudgetChanges:
    """Edits fill it in. Ask it nothing until all of them have."""

    amounts: dict[str, float | None] = field(default_factory=dict)  # by `Account.project`
    teams: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # old and new
    _spending: budgets.AllSpending = field(default_factory=budgets.AllSpending)

    @cached_property
    def turning(self) -> dict[str, Account]:
        """The accounts that would become spent, or cease to be, as they would stand."""
        month = budgets.this_month()
        moved: dict[str, float] = {}  # a project takes its month's spend to its new team
        for account in budgets.project_accounts(month, self.teams) if self.teams else ():
            for team, sign in zip(self.teams[account.project], (-1, 1), strict=True):
                if team:
                    moved[TEAM + team] = moved.get(TEAM + team, 0) + sign * account.spent
        found = {}
        for name in self.amounts | moved:
            old = budgets.account_named(name, month)
            spent = budgets.tidy(old.spent + moved.get(name, 0))
            new = Account(name, spent, self.amounts.get(name, old.budget))
            if (old.reached == FULLY) != (new.reached == FULLY):
                found[name] = new
        return found

    def consequences(self) -> list[Consequence]:
        return [
            Consequence(
                "budget",
                account.project,
                f"The budget of {account.owner} would be spent: {account.spent:,.2f} of "
                f"{account.budget:,.2f} this month. Its agents would get no more work until the "
                "budget is raised or the next month begins.",
            )
            for account in self.turning.values()
            if account.reached == FULLY
        ]

    def project_ids(self) -> list[int]:
        """Those that a project's or a team's budget would stop or free."""
        if not (self.turning or self.teams):
            return []
        teams = [name.removeprefix(TEAM) for name in self.turning if name.startswith(TEAM)]
        bound = Q(project__key__in=[*self.turning, *self.teams]) | Q(team__name__in=teams)
        return list(ProjectConfig.objects.filter(bound).values_list("project", flat=True))

    def applied_to(self, altered: Snapshot) -> Snapshot:
        if not (self.amounts or self.teams or altered.spent_budget):
            return altered
        spent = budgets.whose_budget_is_spent(altered.config, self.turning, self._spending)
        return replace(altered, spent_budget=spent)
