from typing import Any

from django.core.management import CommandParser

from scheduling.edits.previewing import Preview
from scheduling.edits.selections import preview_switches
from scheduling.management import base
from scheduling.management.previews import print_preview
from scheduling.tasks.selections import plan_switch, select
from workflows.lookup import find_project, find_tasks


class Command(base.Command):
    help = "Set the workflow that tasks follow."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument(
            "workflow", metavar="WORKFLOW", help="a key, a name, or - to leave it to the rules"
        )
        parser.add_argument("tasks", nargs="+", metavar="TASK")
        parser.add_argument("--dry-run", action="store_true", help="show what the tick would do")

    def handle(
        self, *, project: str, workflow: str | None, tasks: list[str], dry_run: bool, **_: Any
    ) -> None:
        found = find_project(project)
        if workflow == "-":
            workflow = None
        if dry_run:
            switches = plan_switch(found, find_tasks(found, tasks), workflow, keep_steps=True)
            self._show(preview_switches({found: switches}))
            return
        change = select(found, tasks, workflow, actor=self.actor, keep_steps=True)
        if change:
            self.say(f"Set {change.summary}.")
        else:
            self.say("Nothing to change.")

    def _show(self, preview: Preview) -> None:
        moves = preview.moves
        self.say(f"Dry run, nothing changed. The next tick would make {len(moves)} move(s).")
        if moves:
            rows = ((move.task.key, move.origin.key, move.target.key, move.why) for move in moves)
            self.print_table(["Task", "From", "To", "Why"], rows)
        self.say("")
        print_preview(self, preview)
