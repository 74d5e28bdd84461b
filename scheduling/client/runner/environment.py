"""The environment of all that the runner starts: commands, set-ups, checks, git and its hooks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN")
_SECRETS = (*GITHUB_TOKENS, "DATABASE_URL", "PGPASSWORD")


def without_secrets() -> dict[str, str]:
    """Of Tickboard's own variables, only the server's address is known to be no secret."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "TICKBOARD_URL" or not (name in _SECRETS or name.startswith("TICKBOARD_"))
    }


@contextmanager
def for_one_program() -> Iterator[dict[str, str]]:
    """With an empty TICKBOARD_HOME, so that `tickboard token` finds no site."""
    with tempfile.TemporaryDirectory(prefix="tickboard-home-", ignore_cleanup_errors=True) as home:
        yield without_secrets() | {"TICKBOARD_HOME": home}
