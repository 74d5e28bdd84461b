from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.files.tasks import report
from scheduling.files.tasks.choices import IGNORE, Choices, Mappable
from scheduling.files.tasks.dates import Order
from scheduling.files.tasks.importing import Imported, import_backlog
from scheduling.files.tasks.reading import read_path
from scheduling.management import base
from workflows.lookup import find_project

_HELP = {
    Mappable.COLUMN: f"read a column as one of ours, or with {IGNORE} ignore it",
    Mappable.STATUS: "take a status as new, started, deferred, finished or cancelled",
    Mappable.PRIORITY: "take a priority as urgent, high, normal or low",
    Mappable.PRIORITY_LABEL: "give the issues with a label a priority, as in P0=urgent",
}


class Command(base.SiteCommand):
    help = (
        "Create or update tasks from a task file or an export of Jira, Linear, GitHub, "
        "Beads or Fusion. All rows or none."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("file", type=Path, metavar="FILE", help="or Fusion's folder of tasks")
        parser.add_argument("--dry-run", action="store_true", help="check the file, change nothing")
        parser.add_argument("--json", action="store_true")
        for subject, words in _HELP.items():
            parser.add_argument(
                f"--{subject}", action="append", default=[], metavar="THEIRS=OURS", help=words
            )
        parser.add_argument(
            "--label",
            action="append",
            default=[],
            help="of new issues, bring only those with one of these",
        )
        parser.add_argument(
            "--date-order",
            choices=[order.value for order in Order],
            help="how 01/02/2026 is meant, if no other date in the file shows it",
        )

    def handle(self, *, project: str, file: Path, dry_run: bool, **options: Any) -> None:
        target = find_project(project)
        given = {subject: options[subject.replace("-", "_")] for subject in Mappable}
        pairs = [subject.pair(text) for subject, texts in given.items() for text in texts]
        choices = Choices.of(pairs, options["date_order"], options["label"])
        backlog = read_path(file, choices, target.import_choices)
        imported = import_backlog(target, backlog, actor=self.actor, dry_run=dry_run)
        if options["json"]:
            self.print_json(report.as_json(imported))
        else:
            self._report(imported, dry_run)

    def _report(self, imported: Imported, dry_run: bool) -> None:
        if dry_run:
            self.say(f"Dry run, nothing changed: {report.totals(imported)}")
        else:
            self.say(report.totals(imported))
        origin = report.origin(imported)
        if origin:
            self.say(origin)
        for key, name, old, new in report.changes(imported):
            self.say(f'  {key} {name}: "{old}" -> "{new}"')
        for section in report.sections(imported):
            self.say(f"{section.heading}: {', '.join(section.lines)}")
        for note in imported.backlog.notes:
            self.say(note)
