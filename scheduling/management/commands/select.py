from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit
from scheduling.edits.selections import Switch
from scheduling.management.edits import EditCommand
from workflows.lookup import find_project
from workflows.models import Change


class Command(EditCommand):
    help = "Set the workflow that tasks follow."
    reports = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument(
            "workflow",
            metavar="WORKFLOW",
            help="a workflow's key or name, or - to let the rules choose",
        )
        parser.add_argument("tasks", nargs="+", metavar="TASK")
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        workflow = None if options["workflow"] == "-" else options["workflow"]
        return Switch(
            {find_project(options["project"]): options["tasks"]}, workflow, keep_steps=True
        )

    def done(self, changes: list[Change]) -> None:
        assert self.shown
        switched = [effect for effect in self.shown.effects if effect.old != effect.new]
        lines = (f"Task {effect.key} now follows {effect.new}." for effect in switched)
        self.say("\n".join(lines) or ("Saved." if changes else "Nothing to change."))
