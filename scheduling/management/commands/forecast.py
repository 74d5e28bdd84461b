from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from rich.console import Console
from rich.progress import Progress

from scheduling.files.setup.applying import ApplySetup
from scheduling.forecast import words
from scheduling.forecast.questions import ForecastQuestion, prepare
from scheduling.management import base
from scheduling.userfiles import read_bytes
from workflows.exceptions import naming
from workflows.lookup import find_project

_ASKED = ("task", "label", "max_concurrent", "agents", "reviewing", "workflow")


class Command(base.SiteCommand):
    help = "Say when open work will be done, what it will cost, and what would help."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("--task", metavar="KEY", help="only this task or epic")
        parser.add_argument("--label", metavar="L", help="only the tasks with this label")
        parser.add_argument("--json", action="store_true", help="print JSON")
        what_if = parser.add_argument_group("what if", "Nothing is changed.").add_argument
        what_if(
            "--max-concurrent",
            type=base.positive,
            metavar="N",
            help="the project allowed N tasks in work at once",
        )
        what_if("--agents", type=base.positive, metavar="N", help="the project had N agents")
        what_if(
            "--reviewing", type=float, metavar="FACTOR", help="FACTOR times as many people reviewed"
        )
        what_if("--workflow", metavar="W", help="the tasks that have not started followed W")
        what_if(
            "--with", dest="file", type=Path, metavar="FILE", help="this set-up file were applied"
        )

    def handle(self, *, project: str, file: Path | None, json: bool, **options: Any) -> None:
        edit = None
        if file:
            data = read_bytes(file)
            with naming(str(file)):
                edit = ApplySetup(data, {})
        asked = {name: options[name] for name in _ASKED}
        forecaster = prepare(ForecastQuestion(find_project(project), **asked, edit=edit))
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Simulating", total=1)
            while forecaster.progress < 1:
                forecaster.step()
                progress.update(bar, completed=forecaster.progress)
        if json:
            self.print_json(forecaster.answer())
        else:
            self._print(forecaster.answer())

    def _print(self, answer: dict[str, Any]) -> None:
        lines = [*words.sentences(answer), words.left_out(answer)]
        if answer["what_if"] and answer["futures"]:
            lines.append(f"With that change: {' '.join(words.what_if(answer))}")
        if answer["finish"]:
            lines.append(words.basis(answer))
        self.say("\n".join(filter(None, lines)))
