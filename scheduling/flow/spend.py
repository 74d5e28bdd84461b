"""A month's spend, in parts."""

import re
from calendar import monthrange
from datetime import date
from enum import StrEnum
from typing import Any

from django.db.models import Sum

from scheduling import budgets
from scheduling.budgets import ProjectKeys
from scheduling.models import Spend
from workflows.exceptions import Invalid


class SpentBy(StrEnum):
    PROJECT = "project"
    TEAM = "team"
    AGENT = "agent"
    WORKFLOW = "workflow"


def parse_month(text: str | None) -> date:
    """Its first day. None: this month."""
    if text is None:
        return budgets.this_month()
    if not re.fullmatch(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])", text):
        example = f"{budgets.this_month():%Y-%m}"
        raise Invalid(f'the month must be written like {example}, not "{text[:50]}"')
    return date.fromisoformat(f"{text}-01")


def describe_spend(month: date, projects: ProjectKeys, by: SpentBy) -> list[dict[str, Any]]:
    """As the command and the API give it, the most spent first."""
    rows: list[tuple[str, float, float | None]]
    if by is SpentBy.PROJECT:
        rows = [*budgets.project_accounts(month, projects)]
    elif by is SpentBy.TEAM:
        rows = [(a.team, a.spent, a.budget) for a in budgets.team_accounts(month, projects)]
        if no_team := budgets.spent_by_no_team(month, projects):
            rows = sorted([*rows, ("", no_team, None)], key=lambda row: -row[1])
    else:
        rows = [(name, spent, None) for name, spent in _sums(month, projects, by.value).items()]
    return [{"name": name, "spent": spent, "budget": budget} for name, spent, budget in rows]


def by_day(month: date, projects: ProjectKeys) -> dict[date, float]:
    """Every day of the month."""
    sums = _sums(month, projects, "day")
    return {day: sums.get(day, 0) for day in _days(month)}


def _days(month: date) -> list[date]:
    _, length = monthrange(month.year, month.month)
    return [month.replace(day=day) for day in range(1, length + 1)]


def _sums(month: date, projects: ProjectKeys, field: str) -> dict[Any, float]:
    rows = Spend.objects.filter(day__range=(month, _days(month)[-1]))
    if projects is not None:
        rows = rows.filter(project__in=projects)
    sums = rows.values_list(field).annotate(spent=Sum("cost")).order_by("-spent", field)
    return {name: budgets.tidy(spent) for name, spent in sums}
