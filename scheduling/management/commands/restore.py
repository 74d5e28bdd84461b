from typing import Any

from django.core.management import CommandParser

from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.proposals import restoration
from scheduling.management import base, workflow_edits


class Command(workflow_edits.Command):
    help = "Save an earlier revision of a workflow as a new one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", metavar="WORKFLOW", help="its key or name")
        parser.add_argument("number", type=base.positive, metavar="NUMBER", help="see `revisions`")
        workflow_edits.add_move_option(parser)
        super().add_arguments(parser)

    def handle(
        self, *, workflow: str, number: int, move: list[str], dry_run: bool, json: bool, **_: Any
    ) -> None:
        key = workflow_edits.key_with_history(workflow)
        save = workflow_edits.with_moves(restoration(key, number), move)
        self.edit([save], dry_run=dry_run, json=json)
        if not dry_run and not json:
            latest = revisions.last_number(key)
            self.say(f"Restored revision {number} of {key}, as revision {latest}.")
