from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from scheduling.readers.explain import Explanation
from scheduling.readers.listing import describe_lines, read_lines
from scheduling.teams import SITE
from workflows.locks import consistent_reads
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "List a project's tasks, with why each one waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, project: str, json: bool, **_: Any) -> None:
        found = find_project(project)
        with consistent_reads():
            explanation, rows = Explanation(found.pk, SITE), found.tasks.order_by("id")
            if json:
                tasks = explanation.describe(list(rows))
            else:
                tasks = describe_lines(explanation, read_lines(rows))
        if json:
            self.print_json(tasks)
            return
        fields = ["key", "title", "workflow", "column", "priority"]
        self.print_table(
            [*map(str.capitalize, fields), "Waiting"],
            ([*(t[f] for f in fields), _why(t)] for t in tasks),
        )


def _why(task: dict[str, Any]) -> str:
    if task["cancelled"]:
        return f"Cancelled by {task['cancelled']['by']}"
    return "\n".join(wait["text"] for wait in task["waiting"])
