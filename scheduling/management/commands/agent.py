import os
import shutil
from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from scheduling.runner.client import Server
from scheduling.runner.loop import Runner
from workflows.exceptions import Invalid


class Command(base.Command):
    help = "Claim tasks with TICKBOARD_TOKEN, and run CMD for each. Put -- before CMD."

    def add_arguments(self, parser: CommandParser) -> None:
        url = os.environ.get("TICKBOARD_URL") or "http://127.0.0.1:8000"
        option = parser.add_argument
        option("--url", default=url, metavar="U", help="the server (default: %(default)s)")
        option("--jobs", type=base.positive, default=1, metavar="N", help="tasks at once")
        option("--column", action="append", default=[], metavar="KEY", help="claim only there")
        option("--timeout", type=float, metavar="S", help="stop CMD, and fail, after S seconds")
        option("--lease", type=base.positive, default=60, metavar="S", help="the lease's length")
        option("--once", action="store_true", help="claim once, then exit")
        option("command", nargs="+", metavar="CMD")

    def handle(self, *, command: list[str], timeout: float | None, **options: Any) -> None:
        server = Server(options["url"], os.environ.get("TICKBOARD_TOKEN", "").strip())
        if not shutil.which(command[0]):
            raise Invalid(f'"{command[0]}" is no program on PATH; CMD is run with no shell')
        if timeout is not None and not timeout > 0:
            raise Invalid("--timeout must be more than 0")
        runner = Runner(
            server, command, options["column"], options["lease"], timeout, options["once"]
        )
        runner.run(options["jobs"])
