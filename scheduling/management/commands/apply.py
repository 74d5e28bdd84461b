from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduling.edits.differences import as_lines
from scheduling.files.setup.applying import Application, preview_setup
from scheduling.files.setup.reading import read_setup
from scheduling.files.setup.workflow_changes import Moves
from scheduling.management import base
from scheduling.management.previews import preview_json, print_preview
from scheduling.userfiles import read_bytes
from workflows.exceptions import Invalid, naming

DIFFERS = 2  # the exit status of --check


class Command(base.Command):
    help = "Make workflows, rules and project configs match a YAML file. All of it, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="such as `dump` writes")
        parser.add_argument("--dry-run", action="store_true", help="show it, change nothing")
        parser.add_argument(
            "--check", action="store_true", help=f"the same; exit {DIFFERS} if anything differs"
        )
        parser.add_argument(
            "--move",
            action="append",
            default=[],
            metavar="WORKFLOW.OLD=NEW",
            help="where the tasks of a removed column go",
        )
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *, file: Path, dry_run: bool, check: bool, move: list[str], json: bool, **_: Any
    ) -> None:
        moves, data = _moves(move), read_bytes(file)
        with naming(str(file)):
            application = preview_setup(read_setup(data), moves)
            applies = bool(application.differences) and not dry_run and not check
            if applies:
                application.make(actor=self.actor)
        if json:
            self.print_json(_as_json(application, applies))
        else:
            self._report(application, applies)
        if check and application.differences:
            raise CommandError(f"the site differs from {file}", returncode=DIFFERS)

    def _report(self, application: Application, applied: bool) -> None:
        if not application.differences:
            self.say("Nothing to change.")
            return
        for title, differences in application.differences.items():
            self.say(title)
            for line in as_lines(differences):
                self.say(f"  {line}")
        for project, what in application.leaving:
            self.say(f"In {project}, {what} is set aside until its step or column returns.")
        for project, what in application.returning:
            self.say(f"In {project}, {what} comes back, unless the file replaces it.")
        for warning in application.warnings:
            self.say(f"Warning: {warning}")
        self.say("")
        print_preview(self, application.tasks)
        self.say("\nApplied." if applied else "\nDry run, nothing changed.")


def _moves(pairs: list[str]) -> Moves:
    moves: dict[str, dict[str, str]] = {}
    for pair in pairs:
        origin, _, new = pair.partition("=")
        workflow, _, old = origin.partition(".")
        if not (workflow and old and new):
            raise Invalid(f'--move takes WORKFLOW.OLD=NEW, not "{pair}"')
        moves.setdefault(workflow, {})[old] = new
    return moves


def _as_json(application: Application, applied: bool) -> dict[str, object]:
    return {
        "applied": applied,
        "differences": [
            {"of": title, **difference._asdict()}
            for title, differences in application.differences.items()
            for difference in differences
        ],
        "tasks": preview_json(application.tasks),
        "warnings": application.warnings,
    }
