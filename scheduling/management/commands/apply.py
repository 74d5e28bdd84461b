from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduling.edits import Edit, Preview
from scheduling.files.setup.applying import ApplySetup, Moves
from scheduling.management.edits import EditCommand
from scheduling.userfiles import read_bytes
from workflows.exceptions import Invalid, naming
from workflows.models import Change

DIFFERS = 2  # the exit status of --check


class Command(EditCommand):
    help = (
        "Make workflows, rules and project configs match a YAML file. The file is applied "
        "whole, or not at all."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file", type=Path, metavar="FILE", help="a file like the output of `dump`"
        )
        parser.add_argument(
            "--check", action="store_true", help=f"a dry run; exit {DIFFERS} if anything differs"
        )
        parser.add_argument(
            "--move",
            action="append",
            default=[],
            metavar="WORKFLOW.OLD=NEW",
            help="where the tasks of a removed column go",
        )
        super().add_arguments(parser)

    def handle(self, *, dry_run: bool, **options: Any) -> None:
        file, self.moves = options["file"], _moves(options["move"])
        self.data = read_bytes(file)
        with naming(str(file)):
            super().handle(dry_run=dry_run or options["check"], **options)
        if options["check"] and self.shown and self.shown.differences:
            raise CommandError(f"the site differs from {file}", returncode=DIFFERS)

    def edit(self, **options: Any) -> Edit:
        return ApplySetup(self.data, self.moves)

    def print_preview(self, shown: Preview) -> None:
        if shown.differences:
            super().print_preview(shown)
        else:
            self.say("Nothing to change.")

    def done(self, changes: list[Change]) -> None:
        if changes:
            self.say("Applied.")


def _moves(pairs: list[str]) -> Moves:
    moves: dict[str, dict[str, str]] = {}
    for pair in pairs:
        origin, _, new = pair.partition("=")
        workflow, _, old = origin.partition(".")
        if not (workflow and old and new):
            raise Invalid(f'--move takes WORKFLOW.OLD=NEW, not "{pair}"')
        moves.setdefault(workflow, {})[old] = new
    return moves
