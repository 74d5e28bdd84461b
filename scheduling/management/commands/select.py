from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit, Preview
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
            "workflow", metavar="WORKFLOW", help="a key, a name, or - to leave it to the rules"
        )
        parser.add_argument("tasks", nargs="+", metavar="TASK")
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        workflow = None if options["workflow"] == "-" else options["workflow"]
        return Switch(
            {find_project(options["project"]): options["tasks"]}, workflow, keep_steps=True
        )

    def done(self, changes: list[Change]) -> None:
        self.say(f"Set {changes[0].summary}." if changes else "Nothing to change.")

    def print_preview(self, shown: Preview) -> None:
        self.say(f"Moves that the next tick would make: {len(shown.moves):,}")
        if shown.moves:
            rows = ((m.task.key, m.origin.key, m.target.key, m.why) for m in shown.moves)
            self.print_table(["Task", "From", "To", "Why"], rows)
        self.say("")
        super().print_preview(shown)
