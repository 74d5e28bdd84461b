from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.files.tasks.writing import FORMATS, export_tasks, import_obstacle
from scheduling.management import base
from scheduling.teams import SITE
from scheduling.texts import counted
from scheduling.userfiles import write_whole
from workflows.exceptions import Invalid
from workflows.locks import consistent_reads
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "Write a project's tasks to a file that import_tasks reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("file", type=Path, metavar="FILE", help="a .csv, .xlsx or .json file")

    def handle(self, *, project: str, file: Path, **_: Any) -> None:
        tasks = find_project(project).tasks.all()
        file_format = file.suffix.lower().removeprefix(".")
        if file_format not in FORMATS:
            raise Invalid(f"{file}: the name must end in one of .{', .'.join(FORMATS)}")
        with consistent_reads():
            data, count = export_tasks(tasks, file_format, SITE), tasks.count()
        write_whole(file, data)
        self.say(f"Wrote {counted(count, 'task')} to {file}.")
        obstacle = import_obstacle(data, file_format, count)
        if obstacle:
            self.stderr.write(f"Warning: {obstacle}")
