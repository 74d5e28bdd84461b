"""This month's spend against the budgets. It takes no lock."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from scheduling.models import MonthlySpend
from workflows.models import ProjectConfig, SiteConfig, TeamConfig
from workflows.records import Config

ProjectKeys = Collection[str] | None  # None: the whole site, deleted projects included

NEARLY, FULLY = 80, 100  # per cent
UNKNOWN = "unknown"
TEAM = "@"  # before a team's name; no project's key has it


class Account(NamedTuple):
    project: str  # its key; "" for the site, and "@NAME" for a team
    spent: float
    budget: float | None

    @property
    def team(self) -> str:
        return self.project.removeprefix(TEAM) if self.project.startswith(TEAM) else ""

    @property
    def kind(self) -> str:
        if self.team:
            return "team"
        return "project" if self.project else "site"

    @property
    def owner(self) -> str:
        if self.team:
            return f'the team "{self.team}"'
        return self.project or "the site"

    @property
    def reached(self) -> int:
        """FULLY, NEARLY or 0."""
        if self.budget is None:
            return 0
        marks = (mark for mark in (FULLY, NEARLY) if self.spent >= tidy(self.budget * mark / 100))
        return next(marks, 0)


def tidy(amount: float) -> float:
    """So that ten costs of 0.1 come to 1."""
    return float(f"{amount:.12g}")


def this_month() -> date:
    return timezone.localdate().replace(day=1)


class Spending:
    """This month's sums. Each costs a query."""

    def of_site(self) -> float:
        return _sum(_of(this_month()))

    def of_project(self, project: str) -> float:
        return _sum(_of(this_month()).filter(project=project))

    def of_team(self, team: str, project: str) -> float:
        """With this project, which a preview may be handing to the team."""
        return _sum(_of(this_month()).filter(Q(team__name=team) | Q(project=project)))


class AllSpending(Spending):
    """The same for work on many projects: one query, when the first sum is asked for."""

    @cached_property
    def _rows(self) -> dict[str, tuple[str | None, float]]:
        rows = _of(this_month()).values_list("project", "team__name", "spent")
        return {project: (team, spent) for project, team, spent in rows}

    @cached_property
    def _by_team(self) -> dict[str | None, float]:
        sums: dict[str | None, float] = defaultdict(float)
        for team, spent in self._rows.values():
            sums[team] += spent
        return sums

    def of_site(self) -> float:
        return tidy(sum(self._by_team.values()))

    def of_project(self, project: str) -> float:
        return tidy(self._rows.get(project, (None, 0))[1])

    def of_team(self, team: str, project: str) -> float:
        its_team, spent = self._rows.get(project, (None, 0))
        return tidy(self._by_team[team] + (0 if its_team == team else spent))


def accounts_binding(config: Config, spending: Spending | None = None) -> list[Account]:
    """The project's, its team's and the site's, if they have budgets."""
    spending, project, found = spending or Spending(), config.project_key, []
    if config.budget is not None:
        found.append(Account(project, spending.of_project(project), config.budget))
    if config.team and config.team_budget is not None:
        spent = spending.of_team(config.team, project)
        found.append(Account(TEAM + config.team, spent, config.team_budget))
    if config.site_budget is not None:
        found.append(Account("", spending.of_site(), config.site_budget))
    return found


def whose_budget_is_spent(
    config: Config, instead: Mapping[str, Account] | None = None, spending: Spending | None = None
) -> str:
    """An account's `kind`, or "". Or UNKNOWN, if agents have stopped because nobody knows.

    A preview gives some accounts as they would be, `instead` of the stored ones.
    """
    if config.paused_for_unknown_costs:
        return UNKNOWN
    for account in accounts_binding(config, spending):
        if (instead or {}).get(account.project, account).reached == FULLY:
            return account.kind
    return ""


def site_account(month: date) -> Account:
    return Account("", _sum(_of(month)), SiteConfig.get().budget)


def project_accounts(month: date, projects: ProjectKeys) -> list[Account]:
    """The most spent first."""
    sums, configs = _of(month), ProjectConfig.objects.all()
    if projects is not None:
        sums, configs = sums.filter(project__in=projects), configs.filter(project__key__in=projects)
    spent = dict(sums.values_list("project", "spent"))
    budgets = dict(configs.values_list("project__key", "budget"))
    accounts = [Account(key, tidy(spent.get(key, 0)), budgets.get(key)) for key in budgets | spent]
    return sorted(accounts, key=lambda account: (-account.spent, account.project))


def team_accounts(month: date, projects: ProjectKeys = None) -> list[Account]:
    """Of the teams of these projects, with the spend of these alone. The most spent first."""
    sums, configs = _of(month).exclude(team=None), ProjectConfig.objects.exclude(team=None)
    budgets = dict(TeamConfig.objects.exclude(budget=None).values_list("group__name", "budget"))
    names = set(budgets)
    if projects is not None:
        sums, configs = sums.filter(project__in=projects), configs.filter(project__key__in=projects)
        names = set()
    spent = dict(sums.values_list("team__name").annotate(Sum("spent")))
    names.update(spent, configs.values_list("team__name", flat=True).distinct())
    accounts = [Account(TEAM + name, tidy(spent.get(name, 0)), budgets.get(name)) for name in names]
    return sorted(accounts, key=lambda account: (-account.spent, account.project))


def spent_by_no_team(month: date, projects: ProjectKeys) -> float:
    sums = _of(month).filter(team=None)
    return _sum(sums if projects is None else sums.filter(project__in=projects))


def account_named(name: str, month: date) -> Account:
    """`name` is as in `Account.project`."""
    if not name:
        return site_account(month)
    accounts = team_accounts(month) if name.startswith(TEAM) else project_accounts(month, [name])
    return next((each for each in accounts if each.project == name), Account(name, 0, None))


def _of(month: date) -> QuerySet[MonthlySpend]:
    return MonthlySpend.objects.filter(month=month)


def _sum(rows: QuerySet[Any]) -> float:
    return tidy(rows.aggregate(sum=Sum("spent", default=0))["sum"])
