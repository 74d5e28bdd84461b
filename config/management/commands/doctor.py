from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from config.database import location
from config.doctor import Reading, examine
from scheduling.hosting.address import site_url
from scheduling.management import base


class Command(base.SiteCommand):
    help = "Sample a live installation, and exit non-zero if a figure is past its threshold."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("--json", action="store_true", help="print JSON")
        option("--url", metavar="U", help="the server (default: where `up` last listened)")
        option("--seconds", type=base.positive, default=5, metavar="S", help="how long to sample")

    def handle(self, *, json: bool, url: str | None, seconds: int, **_: Any) -> None:
        data = {"home": str(settings.TICKBOARD_HOME), "database": location()}
        if not json:  # first, since the wrong place is a likely reason for the rest to fail
            self.say(f"Home:     {data['home']}\nDatabase: {data['database']}\n\n")
        readings = examine((url or _usual_url()).rstrip("/"), seconds)
        out = [reading.name for reading in readings if not reading.ok]
        if json:
            checks = [asdict(reading) | {"ok": reading.ok} for reading in readings]
            self.print_json({"ok": not out, "checks": checks} | data)
        else:
            self.print_table(["Check", "Value", "Threshold", "Verdict"], map(_row, readings))
        if out:
            raise CommandError(f"out of bounds: {', '.join(out)}")


def _usual_url() -> str:
    file = settings.TICKBOARD_HOME / "url"
    if file.exists():
        return str(file.read_text()) or site_url()
    return site_url()


def _row(reading: Reading) -> list[str]:
    value = "none" if reading.value is None else f"{round(reading.value, 3):g} {reading.unit}"
    verdict = "ok" if reading.ok else f"OUT: {reading.advice}"
    return [reading.name, value, f"{round(reading.threshold, 1):g} {reading.unit}", verdict]
