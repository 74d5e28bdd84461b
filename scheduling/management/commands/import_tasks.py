from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.files.tasks import report
from scheduling.files.tasks.choices import Choices, Mappable
from scheduling.files.tasks.importing import import_backlog
from scheduling.files.tasks.reading import read_path
from scheduling.management import base
from scheduling.management.import_flags import add_import_flags
from scheduling.teams import SITE
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = (
        "Create or update tasks from a task file or an export of Jira, Linear, GitHub, "
        "Beads or Fusion. If any row is faulty, nothing is imported."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument(
            "file", type=Path, metavar="FILE", help="the file, or Fusion's folder of tasks"
        )
        parser.add_argument("--json", action="store_true")
        add_import_flags(parser)

    def handle(self, *, project: str, file: Path, dry_run: bool, **options: Any) -> None:
        target = find_project(project)
        given = {subject: options[subject.replace("-", "_")] for subject in Mappable}
        pairs = [subject.pair(text) for subject, texts in given.items() for text in texts]
        choices = Choices.of(
            pairs, options["date_order"], options["label"], forget=options["forget"]
        )
        backlog = read_path(file, choices, target.import_choices)
        imported = import_backlog(target, backlog, actor=self.actor, dry_run=dry_run, access=SITE)
        if options["json"]:
            self.print_json(report.as_json(imported))
        else:
            for line in report.summary(imported):
                self.say(line)
