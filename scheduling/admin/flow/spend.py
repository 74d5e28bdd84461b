"""This month's spend against the budgets, for the overview and the Flow page."""

from typing import Any

from django.utils import timezone
from django.utils.formats import date_format

from scheduling import budgets
from scheduling.admin.common.access import teams_in
from scheduling.admin.flow.charts import Chart
from scheduling.budgets import Account
from scheduling.flow.spend import by_day
from scheduling.flow.units import amount
from scheduling.teams import SITE, ProjectAccess
from workflows.models import Project

MAX_UNFOLDED = 12
_TONES = {budgets.FULLY: "bad", budgets.NEARLY: "warn", 0: ""}


def spend_panel(access: ProjectAccess, most: int | None = None) -> dict[str, Any]:
    """Only the whole site's has its total. Of `most` projects, the nearest budgets come first."""
    projects = None
    if not access.is_site:
        projects = list(access.narrow(Project.objects.all()).values_list("key", flat=True))
    month = budgets.this_month()
    site, accounts = budgets.site_account(month), budgets.project_accounts(month, projects)
    everywhere = teams_in(SITE)
    ours = {name: seen for name, its in everywhere.items() if (seen := its & access)}
    teams = [each for each in budgets.team_accounts(month) if access.is_site or each.team in ours]
    stopped = _stopped([site, *teams, *accounts])
    if not access.is_site:  # a team's total tells of all its projects
        teams = [each for each in teams if ours[each.team] == everywhere[each.team]]
    accounts = [each for each in accounts if each.spent or each.budget is not None]
    accounts.sort(key=lambda each: (-each.reached, each.budget is None))
    listed = accounts[:most]
    found = Project.objects.in_bulk([each.project for each in listed], field_name="key")
    rows = [_row(each) | {"project": found.get(each.project)} for each in listed]
    return {
        "month": month,
        "stopped": stopped,
        "site": _row(site) if access.is_site else None,
        "teams": list(map(_row, teams)),
        "projects": rows[:MAX_UNFOLDED],
        "folded": rows[MAX_UNFOLDED:],
        "unlisted": len(accounts) - len(listed),
        "chart": _chart({date_format(d, "M j"): sum for d, sum in by_day(month, projects).items()}),
    }


def _stopped(accounts: list[Account]) -> str:
    """The first budget that is spent, in words."""
    spent = (account for account in accounts if account.reached == budgets.FULLY)
    kinds = {"site": "The site's", "team": "A team's", "project": "A project's"}
    return next((f"{kinds[account.kind]} budget" for account in spent), "")


def _row(account: Account) -> dict[str, Any]:
    return {
        "account": account,
        "spent": amount(account.spent),
        "budget": account.budget is not None and amount(account.budget),
        "tone": _TONES[account.reached],
        "stopped": account.reached == budgets.FULLY,
    }


def _chart(days: dict[str, float]) -> Chart:
    return Chart(
        title="Spend by day",
        note="Failed and unfinished work is included. Days are in "
        f"{timezone.get_current_timezone()}.",
        labels=list(days),
        series={"Spent": list(days.values())},
        unit="",
        headings=["Day", "Spent"],
        rows=[[day, amount(spent)] for day, spent in days.items() if spent],
        over_time=True,
    )
