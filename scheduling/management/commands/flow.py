from typing import Any

from django.core.management import CommandParser

from scheduling.flow.figures import By, Group, describe, grouped
from scheduling.flow.reading import DEFAULT_DAYS, Period
from scheduling.flow.units import NONE, amount, duration
from scheduling.management import base
from scheduling.texts import counted
from workflows.locks import consistent_reads
from workflows.lookup import find_project

HEADINGS = [
    "Finished", "Timed", "Cycle, median", "Cycle, 85%", "At work, median",
    "Waiting, median", "Send-backs", "Failures", "Cost",
]  # fmt: skip
LEGEND = """
"Timed" is the number of tasks with a known start.
"Cycle" is the time from a task's start, after any planning, to its finish.
"Cycle, 85%" is the time within which 85% of the tasks finished.
"At work" is the time that was spent working on a task, including planning."""


class Command(base.SiteCommand):
    help = "Show cycle time, send-backs, failures and cost of the tasks that finished lately."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("project", nargs="?", metavar="PROJECT", help="default: all projects")
        option(
            "--days",
            type=base.positive,
            default=DEFAULT_DAYS,
            metavar="N",
            help="default: %(default)s",
        )
        option(
            "--by",
            choices=[by.value for by in By],
            default=By.WORKFLOW.value,
            help="default: %(default)s",
        )
        option("--json", action="store_true", help="print JSON")

    def handle(self, *, project: str | None, days: int, by: str, json: bool, **_: Any) -> None:
        found = None
        if project is not None:
            found = find_project(project)
        with consistent_reads():
            period = Period.last(days, found)
            groups = grouped(period.finished(without=["stays"]), By(by))
            cancelled, cost = period.cancelled()
        if json:
            self.print_json([describe(group, By(by)) for group in groups])
        elif groups:
            self._print(groups, By(by))
        else:
            self.say("No task finished in that period. Tasks imported as finished do not count.")
        if cancelled and not json:
            self.say(
                f"Not counted above: {counted(cancelled, 'cancelled task')}, costing "
                f"{amount(cost)}."
            )

    def _print(self, groups: list[Group], by: By) -> None:
        names = list(dict.fromkeys([By.WORKFLOW, by]))
        self.print_table(
            [*(name.capitalize() for name in names), *HEADINGS],
            ([*(getattr(g.key, name) or NONE for name in names), *_cells(g)] for g in groups),
        )
        self.say(LEGEND)
        old = sum(group.before_upgrade for group in groups)
        if old:
            self.say(
                f"{old:,} of these tasks began before revisions, rules and cost were recorded."
            )


def _cells(group: Group) -> list[object]:
    times = [group.cycle.median, group.cycle.p85, group.work.median, group.wait.median]
    cost = NONE
    if group.costs:
        cost = f"{amount(group.cost)} (for {counted(len(group.costs), 'task')})"
    counts = [len(group.finished), len(group.timed)]
    return [*counts, *map(duration, times), group.send_backs, group.failures, cost]
