from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from config.backup import back_up
from config.database import location
from scheduling.management import base


class Command(base.SiteCommand):
    help = "Write a consistent, checked copy of the SQLite database. Tickboard may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="an earlier copy is replaced")

    def handle(self, *, file: Path, **_: Any) -> None:
        tasks = back_up(file)
        self.say(f"Copied {location()} to {file}, and checked it. Tasks: {tasks:,}")
