from importlib.util import find_spec
from typing import Any

from django.core.management import CommandParser

from scheduling.client.tasks import Tasks
from scheduling.management import base, client
from workflows.exceptions import Refused


class Command(base.SiteCommand):
    help = "Serve an assistant over MCP, on standard input and output, with TICKBOARD_TOKEN."

    def add_arguments(self, parser: CommandParser) -> None:
        client.add_url(parser)

    def handle(self, *, url: str, **_: Any) -> None:
        if find_spec("mcp") is None:
            raise Refused("it needs the mcp package: run `make install`, or `pip install '.[mcp]'`")
        from scheduling.client.assistant import make_server

        make_server(Tasks(client.server_at(url))).run("stdio")
