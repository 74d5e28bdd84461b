from typing import Any

from django.core.management import CommandParser

from scheduling.edits.workflows.proposals import Deletion
from scheduling.management import workflow_edits


class Command(workflow_edits.Command):
    help = "Delete a workflow. Its revisions are kept, so `restore` can make it again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", metavar="WORKFLOW", help="its key or name")
        parser.add_argument(
            "--successor", metavar="WORKFLOW", help="takes over its tasks and projects"
        )
        super().add_arguments(parser)

    def handle(
        self, *, workflow: str, successor: str | None, dry_run: bool, json: bool, **_: Any
    ) -> None:
        deleted = workflow_edits.stored_workflow(workflow)
        heir = None
        if successor:
            heir = workflow_edits.stored_workflow(successor)
        self.edit([Deletion([deleted], heir)], dry_run=dry_run, json=json)
        if not dry_run and not json:
            self.say(f"Deleted {deleted.key}.")
