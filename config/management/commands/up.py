import socket
from contextlib import suppress
from typing import Any

import httpx
from django.conf import settings
from django.core.management import CommandParser, call_command

from config import services
from config.first_user import USERNAME, first_password
from config.supervisor import supervise
from scheduling.demo import boards
from scheduling.demo.marks import CAREFUL
from scheduling.management import base
from workflows.exceptions import Invalid


class Command(base.SiteCommand):
    help = "Migrate, then run the web server and the cluster until Ctrl-C or SIGTERM."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("--demo", action="store_true", help="add made-up projects and simulated agents")
        option("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
        option("--port", type=int, default=8000, metavar="N", help="default: %(default)s")
        option("--workers", type=base.positive, metavar="N", help="the cluster's (default: 2)")
        option("--only", choices=["web", "cluster"], help="run one service, and do not migrate")

    def handle(self, *, demo: bool, only: str | None, workers: int | None, **options: Any) -> None:
        if demo and only:
            raise Invalid("--demo needs both services, so it cannot go with --only")
        if only == "cluster":
            supervise([services.cluster(workers)], lambda: self._tell("The cluster is running."))
            return
        listener = services.listen(options["host"], options["port"])
        url = _local_url(listener)
        with suppress(OSError):  # a full disk is no reason not to serve
            (settings.TICKBOARD_HOME / "url").write_text(url)  # for `doctor`, and notices' links
        running, password = [services.web(listener)], None
        if not only:
            call_command("migrate", verbosity=0)
            running.append(services.cluster(workers))
            if demo:
                self._tell("Preparing the demo. The first start simulates four weeks of work.")
                first, *others = boards.prepare(USERNAME)
                running.append(services.demo_agent(url, first, CAREFUL))
                running += [services.demo_agent(url, token) for token in others]
            password = first_password(remember=demo)
        supervise(running, lambda: self._announce(url, password))

    def _announce(self, url: str, password: str | None) -> None:
        with suppress(httpx.HTTPError):  # the listener holds the request until a worker is up
            httpx.get(f"{url}/healthz", timeout=20, trust_env=False)
        sign_in = "To set a new password: tickboard changepassword USER"
        if password:
            sign_in = f"User:     {USERNAME}\n  Password: {password}"
        address = settings.TICKBOARD_URL or url
        self._tell(f"Tickboard is running at {address}/admin/\n  {sign_in}\nCtrl-C stops it.")

    def _tell(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
