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
        yield GaugeMetricFamily("tickboard_site_spend", "Spent this month, in all.", site.spent)
        if site.budget is not None:
            yield GaugeMetricFamily("tickboard_site_budget", "The site's, a month.", site.budget)
        spend = GaugeMetricFamily("tickboard_spend", "Spent this month.", labels=["project"])
        budget = GaugeMetricFamily("tickboard_budget", "A project's, a month.", labels=["project"])
        for account in accounts:
            if account.spent or account.budget is not None:
                spend.add_metric([account.project], account.spent)
            if account.budget is not None:
                budget.add_metric([account.project], account.budget)
        yield from (spend, budget)
