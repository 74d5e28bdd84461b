from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.management import base, workflow_edits
from scheduling.management.edits import EditCommand
from workflows.models import Change


class Command(EditCommand):
    help = "Save an earlier revision of a workflow as a new revision."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", metavar="WORKFLOW", help="the workflow's key or name")
        parser.add_argument("number", type=base.positive, metavar="NUMBER", help="see `revisions`")
        workflow_edits.add_move_option(parser)
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        self.key = workflow_edits.key_with_history(options["workflow"])
        self.number = options["number"]
        save = SaveWorkflow.restoring(self.key, self.number)
        return workflow_edits.with_moves(save, options["move"])

    def done(self, changes: list[Change]) -> None:
        latest = revisions.last_number(self.key)
        self.say(f"Restored revision {self.number} of {self.key}, as revision {latest}.")
