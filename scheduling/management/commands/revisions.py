from typing import Any

from django.core.management import CommandParser
from django.utils import timezone

from scheduling.edits.workflows import revisions
from scheduling.management import base
from scheduling.management.workflow_edits import key_with_history


class Command(base.SiteCommand):
    help = "List a workflow's revisions, oldest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", metavar="WORKFLOW", help="the workflow's key or name")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, workflow: str, json: bool, **_: Any) -> None:
        history = revisions.history(key_with_history(workflow))
        if json:
            self.print_json(list(history.values("number", "at", "actor", "summary")))
            return
        rows = (
            (row.number, f"{timezone.localtime(row.at):%Y-%m-%d %H:%M}", row.actor, row.summary)
            for row in history
        )
        self.print_table(["Revision", "When", "Who", "What"], rows)
