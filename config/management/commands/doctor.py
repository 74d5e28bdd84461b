from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from config.doctor import Reading, examine
from scheduling.management import base


class Command(base.Command):
    help = "Sample a live installation, and exit non-zero if a figure is past its threshold."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("--json", action="store_true", help="print JSON")
        option("--url", metavar="U", help="the server (default: where `up` last listened)")
        option("--seconds", type=base.positive, default=5, metavar="S", help="how long to sample")

    def handle(self, *, json: bool, url: str | None, seconds: int, **_: Any) -> None:
        readings = examine((url or _usual_url()).rstrip("/"), seconds)
        out = [reading.name for reading in readings if not reading.ok]
        if json:
            self.print_json({"ok": not out, "checks": [asdict(r) | {"ok": r.ok} for r in readings]})
        else:
            self.print_table(["Check", "Value", "Threshold", "Verdict"], map(_row, readings))
        if out:
            raise CommandError(f"out of bounds: {', '.join(out)}")


def _usual_url() -> str:
    file = settings.TICKBOARD_HOME / "url"
    return file.read_text() if file.exists() else settings.TICKBOARD_URL or "http://127.0.0.1:8000"


def _row(reading: Reading) -> list[str]:
    value = "none" if reading.value is None else f"{round(reading.value, 3):g} {reading.unit}"
    verdict = "ok" if reading.ok else f"OUT: {reading.advice}"
    return [reading.name, value, f"{round(reading.threshold, 1):g} {reading.unit}", verdict]
