from dataclasses import asdict
from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from workflows.selection import SelectionCache


class Command(base.SiteCommand):
    help = "List the workflows."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON, with parked columns")

    def handle(self, *, json: bool, **_: Any) -> None:
        workflows = sorted(SelectionCache().workflows().values(), key=lambda w: w.key)
        listed: list[dict[str, Any]] = [
            {
                "key": w.key,
                "name": w.name,
                "columns": [c.key for c in w.columns],
                "parked": asdict(w.parked),
            }
            for w in workflows
        ]
        if json:
            self.print_json(listed)
        else:
            rows = ((w["key"], w["name"], ", ".join(w["columns"])) for w in listed)
            self.print_table(["Key", "Name", "Columns"], rows)
