import json
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import call_command

from scheduling.demo.clock import simulated_clock
from tests.factories import add, configure, tick


@pytest.fixture
def clock():
    with simulated_clock(datetime(2030, 3, 15, tzinfo=UTC)) as clock:
        yield clock


@pytest.fixture
def start(api):
    """Add a task, and claim it."""
    configure(api.project, max_concurrent=100)

    def start(key):
        add(api.project, key)
        tick(api.project)
        return api.claim()

    return start


def run(*args):
    out = StringIO()
    call_command(*args, stdout=out)
    return out.getvalue()


def spend(*args):
    return {row["name"]: row["spent"] for row in json.loads(run("spend", *args, "--json"))}
