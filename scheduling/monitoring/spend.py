"""This month's spend for /metrics. The site has gauges of its own, so that a sum is not doubled."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from scheduling import budgets
from workflows.locks import consistent_reads


class SpendFigures(Collector):
    def collect(self) -> Iterator[Metric]:
        month = budgets.this_month()
        with consistent_reads():
            site, accounts = budgets.site_account(month), budgets.project_accounts(month, None)
            teams = budgets.team_accounts(month)
        yield GaugeMetricFamily("tickboard_site_spend", "Spent this month, in all.", site.spent)
        if site.budget is not None:
            yield GaugeMetricFamily("tickboard_site_budget", "The site's, a month.", site.budget)
        yield from _gauges("tickboard", "project", accounts)
        yield from _gauges("tickboard_team", "team", teams)


def _gauges(prefix: str, label: str, accounts: list[budgets.Account]) -> list[Metric]:
    spend = GaugeMetricFamily(f"{prefix}_spend", "Spent this month.", labels=[label])
    budget = GaugeMetricFamily(f"{prefix}_budget", f"A {label}'s, a month.", labels=[label])
    for account in accounts:
        name = account.team or account.project
        if account.spent or account.budget is not None:
            spend.add_metric([name], account.spent)
        if account.budget is not None:
            budget.add_metric([name], account.budget)
    return [spend, budget]
