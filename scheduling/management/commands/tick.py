from typing import Any

from django.core.management import CommandError, CommandParser

from scheduling import tick
from scheduling.management import base
from scheduling.readers.explain import WHY_MOVED
from scheduling.texts import counted, task_named
from scheduling.tick.meter import TickReport
from workflows.lookup import find_project
from workflows.models import Project


class Command(base.SiteCommand):
    help = "Run the scheduler once, here and now, over one project or over every project."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", nargs="?", metavar="PROJECT")
        parser.add_argument("--dry-run", action="store_true", help="show the moves, make none")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, project: str | None, dry_run: bool, json: bool, **_: Any) -> None:
        reports, failures = [], []
        for each in [find_project(project)] if project else Project.objects.all():
            try:
                reports.append(tick.dry_run(each.pk) if dry_run else tick.run_tick(each.pk))
            except Exception as error:  # one project's failure stops no other
                failures.append(f"the tick of {each.key} failed: {error}")
        if json:
            self.print_json([report.as_json() for report in reports])
        else:
            for report in reports:
                self._show(report, dry_run)
        if failures:
            raise CommandError("; ".join(failures))

    def _show(self, report: TickReport, dry_run: bool) -> None:
        self.say(
            f"{report.project}: {counted(len(report.moves), 'move')}{' (dry run)' * dry_run}, "
            f"{report.queries} queries, {report.seconds * 1000:.0f} ms"
        )
        if report.moves:
            rows = (
                (m.task.key, m.origin.key, m.target.key, WHY_MOVED.get(m.why, m.why))
                for m in report.moves
            )
            self.print_table(["Task", "From", "To", "Why"], rows)
        for warning in report.warnings:
            self.say(f"Warning: {task_named(warning.task)} {warning.text}")
