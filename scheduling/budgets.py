"""This month's spend against the budgets. It takes no lock."""

from collections.abc import Collection
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.utils import timezone

from scheduling.models import MonthlySpend
from workflows.models import ProjectConfig, SiteConfig
from workflows.records import Config

ProjectKeys = Collection[str] | None  # None: the whole site, deleted projects included

NEARLY, FULLY = 80, 100  # per cent
UNKNOWN = "unknown"


class Account(NamedTuple):
    project: str  # its key; "" for the site
    spent: float
    budget: float | None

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


def accounts_binding(config: Config) -> list[Account]:
    """The project's and the site's, if they have budgets. Each costs a query."""
    found = []
    if config.budget is not None:
        spent = _sum(_of(this_month()).filter(project=config.project_key))
        found.append(Account(config.project_key, spent, config.budget))
    if config.site_budget is not None:
        found.append(Account("", _sum(_of(this_month())), config.site_budget))
    return found


def whose_budget_is_spent(config: Config) -> str:
    """One of "project", "site" and "". Or UNKNOWN, if agents have stopped because nobody knows."""
    if config.paused_for_unknown_costs:
        return UNKNOWN
    for account in accounts_binding(config):
        if account.reached == FULLY:
            return "project" if account.project else "site"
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


def _of(month: date) -> QuerySet[MonthlySpend]:
    return MonthlySpend.objects.filter(month=month)


def _sum(rows: QuerySet[Any]) -> float:
    return tidy(rows.aggregate(sum=Sum("spent", default=0))["sum"])
