from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from scheduling.taskfiles import import_tasks
from workflows.files import read_bytes
from workflows.lookup import find_project


class Command(base.Command):
    help = "Create or update tasks by key, from a CSV, XLSX or JSON file. All rows or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--dry-run", action="store_true", help="check the file, change nothing")

    def handle(self, *, project: str, file: Path, dry_run: bool, **_: Any) -> None:
        saved = import_tasks(
            find_project(project), str(file), read_bytes(file), actor=self.actor, dry_run=dry_run
        )
        self.say(
            "Dry run, nothing changed: "
            * dry_run
            + f"{len(saved.created)} created, {len(saved.updated)} updated, "
            f"{len(saved.unchanged)} unchanged."
        )
