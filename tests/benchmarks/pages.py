"""The task list, search and the board, beside a million finished tasks and 50,000 waiting."""

from functools import partial

from django.contrib.auth.models import User
from django.test import Client

from scheduling.admin.common.pages import url
from scheduling.tick import run_tick
from tests.benchmarks import seeding
from tests.benchmarks.ticks import timed


def beside_a_million(site):
    return _measure(*_seed())


def _seed():
    """The small project's tasks are the oldest, and so the last that a scan by id comes to."""
    small, large = seeding.projects(2)
    seeding.fill([small], 100)
    seeding.fill([large], 1_000_000, finished=True)
    seeding.fill([large], 50_000)
    run_tick(large.pk)
    return small, large


def _measure(small, large):
    client = Client(SERVER_NAME="localhost")
    client.force_login(
        User.objects.get_or_create(username="bench", is_staff=True, is_superuser=True)[0]
    )
    tasks = partial(url, "workflows_task_changelist")
    board = partial(url, "workflows_project_board", large.pk)
    groups = {
        "list_s": [
            tasks(),
            tasks(project=small.key),
            tasks(project=large.key),
            tasks(project=large.key, state="open"),
            tasks(state="finished"),
            tasks(state="approval"),
            tasks(label="bug"),
            tasks(follows="starter-agent"),
            tasks(p=400),
            tasks(o=2),
        ],
        # Found in none, in a few, in a quarter, and in all.
        "search_s": [tasks(q=text) for text in ("migrations", "t77777.py", "src/m", "number")],
        "short_search_s": [tasks(q="zq")],  # no index helps with two letters
        "overview_s": [url("index")],
        "board_s": [board(), board(q="t777.py"), board(label="bug")],
    }

    def get(path):
        assert client.get(path).status_code == 200

    times = timed([(path, partial(get, path)) for paths in groups.values() for path in paths] * 3)
    slowest = {name: max(times[path] for path in paths) for name, paths in groups.items()}
    return slowest | {"large_pages_s": times}
