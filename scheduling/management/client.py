"""What the commands share that reach Tickboard through its API, and so run anywhere."""

import os
from argparse import ArgumentParser

from scheduling.client.server import Server


def add_url(parser: ArgumentParser) -> None:
    url = os.environ.get("TICKBOARD_URL") or "http://127.0.0.1:8000"
    parser.add_argument("--url", default=url, metavar="U", help="the server (default: %(default)s)")


def server_at(url: str) -> Server:
    return Server(url, os.environ.get("TICKBOARD_TOKEN", "").strip())
