import json
import os
import shutil
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.core.management import BaseCommand, CommandError

from workflows.exceptions import ManyInvalid, Refused

# Users' text must not drive the terminal.
_UNSAFE = (*range(32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_CONTROLS = {code: "\ufffd" for code in _UNSAFE if chr(code) not in "\n\t"}
_ESCAPES = {code: f"\\u{code:04x}" for code in _CONTROLS}


class Coloured(NamedTuple):
    text: str
    style: str  # in rich's words


class SiteCommand(BaseCommand):
    """Turns a refusal into one line on standard error, and prints tables and JSON."""

    # The checks import the whole site, which would double the time that a command takes.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color",
    }  # fmt: skip

    @property
    def actor(self) -> str:
        return f"{os.environ.get('USER', '')[:100] or 'someone'} (command line)"

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except ManyInvalid as error:
            lines = [f"{len(error.messages):,} errors, and nothing has changed:", *error.messages]
            raise CommandError("\n".join(map(_one_line, lines))) from error
        except Refused as error:
            raise CommandError(_one_line(str(error))) from error

    def say(self, text: str) -> None:
        self.stdout.write(text.translate(_CONTROLS))

    def print_json(self, value: object) -> None:
        self.print_encoded(json.dumps(value, default=_as_django_would, ensure_ascii=False))

    def print_encoded(self, text: str) -> None:
        """JSON, or YAML that has each unprintable character in double quotes."""
        self.stdout.write(text.translate(_ESCAPES))

    def print_lines(self, lines: Iterable[Coloured]) -> None:
        """In colour on a terminal. A line may end in CR, as those of a diff do."""
        coloured = self._in_colour()
        for text, style in lines:
            body = text.replace("\r\n", "\n").removesuffix("\r").translate(_CONTROLS)
            if coloured:
                from rich.style import Style

                body = Style.parse(style).render(body)
            self.stdout.write(body + ("\r\n" if text.endswith("\r") else "\n"))

    def print_table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        from scheduling.management.tables import table_lines  # rich slows any command's start

        def cell(value: object) -> tuple[str, str]:
            text, style = value if isinstance(value, Coloured) else (str(value), "")
            if not text.isprintable():
                text = text.translate(_CONTROLS)
            return text, style if coloured else ""

        coloured = self._in_colour()
        cells = [[cell(Coloured(heading, "bold")) for heading in headings]]
        cells += ([cell(value) for value in row] for row in rows)
        width = shutil.get_terminal_size().columns if self.stdout.isatty() else 200
        self.stdout.write("\n".join(table_lines(cells, width)))

    def _in_colour(self) -> bool:
        return self.stdout.isatty() and not os.environ.get("NO_COLOR")


def _as_django_would(value: object) -> object:
    from django.core.serializers.json import DjangoJSONEncoder  # which imports the ORM

    return DjangoJSONEncoder().default(value)


def _one_line(text: str) -> str:
    return text.translate(_CONTROLS).replace("\n", " ")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'must be a whole number of 1 or more, not "{text}"')
    return int(text)
