from typing import Any

from django.core.management import CommandParser

from scheduling.files.setup.dumping import dump_setup
from scheduling.files.setup.parsing import check_setup_size
from scheduling.files.setup.writing import as_yaml
from scheduling.management import base
from workflows.exceptions import Invalid


class Command(base.SiteCommand):
    help = "Write all workflows, rules and project configs to standard output, for `apply`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="write JSON in place of YAML")

    def handle(self, *, json: bool, **_: Any) -> None:
        if json:
            self.print_json(dump_setup())
            return
        text = as_yaml(dump_setup())
        self.print_encoded(text)
        try:
            check_setup_size(text.encode())
        except Invalid as error:
            self.stderr.write(f"Warning: this cannot be applied as one file: {error}.")
