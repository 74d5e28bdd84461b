from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from scheduling.taskfiles import FORMATS, export_tasks
from workflows.exceptions import Invalid
from workflows.lookup import find_project


class Command(base.Command):
    help = "Write a project's tasks to a file that import_tasks reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("file", type=Path, metavar="FILE", help="a .csv, .xlsx or .json file")

    def handle(self, *, project: str, file: Path, **_: Any) -> None:
        tasks = find_project(project).tasks.all()
        if (file_format := file.suffix.lower().removeprefix(".")) not in FORMATS:
            raise Invalid(f"{file}: the name must end in one of .{', .'.join(FORMATS)}")
        try:
            file.write_bytes(export_tasks(tasks, file_format))
        except OSError as error:
            raise Invalid(f"{file}: {error.strerror}") from error
        self.say(f"Wrote {tasks.count()} task(s) to {file}.")
