from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.management import workflow_edits
from scheduling.management.edits import EditCommand
from workflows.models import Change


class Command(EditCommand):
    help = "Delete a workflow. Its revisions are kept, so `restore` can make it again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", metavar="WORKFLOW", help="the workflow's key or name")
        parser.add_argument(
            "--successor",
            metavar="WORKFLOW",
            help="the workflow that takes over its tasks and projects",
        )
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        self.deleted = workflow_edits.stored_workflow(options["workflow"])
        if options["successor"]:
            return DeleteWorkflows(
                [self.deleted], workflow_edits.stored_workflow(options["successor"])
            )
        return DeleteWorkflows([self.deleted])

    def done(self, changes: list[Change]) -> None:
        self.say(f"Deleted the workflow {self.deleted.title}.")
