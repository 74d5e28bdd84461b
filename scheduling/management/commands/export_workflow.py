from typing import Any

from django.core.management import CommandParser

from scheduling.files.fusion import export_warnings, export_workflow
from scheduling.management import base
from scheduling.management.workflow_edits import stored_workflow


class Command(base.SiteCommand):
    help = "Write a workflow to standard output, as a Fusion export file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("key", metavar="KEY", help="the workflow's key or name")

    def handle(self, *, key: str, **_: Any) -> None:
        workflow = stored_workflow(key)
        self.print_encoded(export_workflow(workflow))
        for warning in export_warnings(workflow.spec(), workflow.source):
            self.stderr.write(f"Warning: {warning}")
