from typing import Any

from django.core.management import CommandParser

from scheduling.budgets import site_account
from scheduling.flow.spend import SpentBy, describe_spend, parse_month
from scheduling.flow.units import NONE, amount
from scheduling.management import base
from scheduling.texts import COST_UNIT
from workflows.locks import consistent_reads
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "Show what agents have spent in a month, and the budgets."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", nargs="?", metavar="PROJECT", help="default: all projects")
        parser.add_argument("--month", metavar="YYYY-MM", help="default: this month")
        parser.add_argument("--by", choices=[by.value for by in SpentBy], default="project")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(
        self, *, project: str | None, month: str | None, by: str, json: bool, **_: Any
    ) -> None:
        first_day, projects = parse_month(month), None
        if project is not None:
            projects = [find_project(project).key]
        with consistent_reads():
            rows = describe_spend(first_day, projects, SpentBy(by))
            site = site_account(first_day)
        if json:
            self.print_json(rows)
            return
        self.print_table(
            [by.capitalize(), f"Spent in {first_day:%Y-%m}", "Budget"],
            ([row["name"] or NONE, amount(row["spent"]), amount(row["budget"])] for row in rows),
        )
        if site.budget is not None:
            self.say(f"The site has spent {amount(site.spent)} of {amount(site.budget)}.")
        elif projects is None:
            self.say(f"The site has spent {amount(site.spent)}, and has no budget.")
        self.say(COST_UNIT)
