"""This checkout beside an installation of an earlier commit, on the same data, on PostgreSQL.

The two take turns, and each figure is the best of its runs, so that a slow spell favours neither.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.benchmarks import imports, interfaces
from tests.installation import TICKBOARD, Installation, scratch_database

ROOT = Path(TICKBOARD[1]).parent
# The figure, its words, and how many times as fast as 4ca15c5 it should be.
ROWS = [
    ("plain_tick", "A full tick of 5,000 queued tasks", 2),
    ("tick", "A full tick of 5,000 tasks with files, dependencies and selections", None),
    ("small_tick", "A full tick of 50 tasks, with files, dependencies and selections", 1),
    ("apply", "`apply` of an unchanged file, 2,000 projects", 10),
    ("dump", "`dump`, likewise", 10),
    ("rule_preview", "A site rule, likewise: preview", 3),
    ("rule_save", "The same: save", 3),
    ("rule_undo", "The same: undo", 3),
    ("spending_overview", "The overview, with 2,000 projects that spend", None),
    ("short_task_list", "`task list` of 3,000", None),
    ("task_list", "`task list` of 30,000", 2),
    ("json_list", "`task list --json` of 30,000", None),
    ("table", "`tasks` as a table, 30,000", 5),
    ("metrics", "`/metrics`, when 30,000 finished that day", 10),
    ("flow", "Flow, likewise", 3),
    ("jira", "Jira import of 10,000", 2),
    ("overview", "The overview, beside 1,000,000 finished and 50,000 waiting", 2),
    ("start", "A command's start (`workflows`)", 1.5),
    ("feed", "A page of the feed, just after 10,000 tasks were added", None),
    ("board_page", "Beside 5,000 open tasks: the board", None),
    ("list_page", "The same: the list of tasks", None),
    ("task_page", "The same: a task's page", None),
    ("get_task", "The same: `GET /tasks/{key}`", None),
    ("get_tasks", "The same: `GET /tasks`", None),
    ("post_task", "The same: `POST /tasks`", None),
    ("patch_task", "The same: `PATCH /tasks/{key}`", None),
    ("task_show", "The same: `task show`", None),
    ("mcp", "The same: `mcp`, from its start to a list of tasks", None),
    ("explain", "The same: `explain`", None),
    ("export", "The same: `export_tasks`", None),
]


class Checkout(Installation):
    """A site that runs the code of one checkout."""

    def __init__(self, root, python, folder, url):
        super().__init__(folder, url, [str(python), str(root / "manage.py")])
        self.folder.mkdir()
        self.env["PYTHONPATH"] = str(root)

    def probe(self, name, *numbers):
        script = Path(__file__).with_name("probes.py")
        command = [self.command[0], "-P", script, name, *map(str, numbers)]
        return json.loads(subprocess.check_output(command, env=self.env, cwd=self.folder))

    def time(self, *args, **env):
        started = time.perf_counter()
        self.run(*args, **env)
        return time.perf_counter() - started


def install(commit, folder):
    """With the libraries that the commit pins."""
    root = folder / "earlier"
    root.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", root], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "venv", root / ".venv"], check=True)
    pip = [root / ".venv/bin/pip", "install", "--quiet", "-c", "constraints.txt", "-e", ".[mcp]"]
    subprocess.run(pip, cwd=root, stdout=sys.stderr, check=True)
    return root


class Pair:
    def __init__(self, earlier, server_url):
        self.earlier, self.server_url = earlier, server_url

    @contextmanager
    def sites(self, *seeding):
        """The earlier site seeds its database, and this checkout migrates a copy."""
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = stack.enter_context(scratch_database(self.server_url))
            old = Checkout(self.earlier, self.earlier / ".venv/bin/python", folder / "old", url)
            old.run("migrate")
            if seeding:
                old.probe(*seeding)
            copy = stack.enter_context(scratch_database(self.server_url, copy_of=url))
            new = Checkout(ROOT, sys.executable, folder / "new", copy)
            new.env["TICKBOARD_HOME"] = old.env["TICKBOARD_HOME"]
            new.run("migrate")
            for site in (old, new):
                stack.callback(site.stop)
                site.probe("analyse")
            yield old, new


def in_turns(sites, measure, turns):
    """By figure, the best time of the earlier site and of this one."""
    best = {}
    for _ in range(turns):
        for side, site in enumerate(sites):
            for name, seconds in measure(site).items():
                times = best.setdefault(name, [float("inf")] * 2)
                times[side] = min(times[side], seconds)
    return best


def ticks(pair):
    with pair.sites("seed_ticks") as sites:
        figures = in_turns(sites, lambda site: site.probe("ticks"), 3)
        return figures | in_turns(sites, lambda site: {"start": site.time("workflows")}, 7)


def projects(pair):
    def files(site):
        file = site.folder / "site.yaml"
        file.write_text(site.run("dump"))
        return {"dump": site.time("dump"), "apply": site.time("apply", file)}

    with pair.sites("seed_projects", 2_000) as sites:
        figures = in_turns(sites, files, 1)
        figures |= in_turns(sites, lambda site: site.probe("spending_overview"), 1)
        return figures | in_turns(sites, lambda site: site.probe("site_rule"), 1)


def lists(pair):
    def measure(site):
        times = {"table": site.time("tasks", "p0")}
        site.up()
        for name, project, *flags in [
            ("short_task_list", "p1"), ("task_list", "p0"), ("json_list", "p0", "--json"),
        ]:  # fmt: skip
            env = {"TICKBOARD_TOKEN": site.api(project).token, "TICKBOARD_URL": site.url}
            times[name] = site.time("task", "list", *flags, **env)
        site.stop()
        return times

    with pair.sites("seed_queues", 30_000, 3_000) as sites:
        return in_turns(sites, measure, 1)


def everyday(pair):
    with pair.sites("seed_queues", 5_000) as sites:
        figures = in_turns(sites, lambda site: site.probe("pages"), 2)
        return figures | in_turns(sites, interfaces.measure, 2)


def feed(pair):
    with pair.sites() as sites:
        return in_turns(sites, lambda site: site.probe("feed_without_statistics", 10_000), 1)


def flow(pair):
    with pair.sites("seed_finished_today", 30_000) as sites:
        for site in sites:
            site.probe("sweeps")
        return in_turns(sites, lambda site: site.probe("flow_figures"), 1)


def jira(pair):
    def measure(site):
        file, project = site.folder / "jira.csv", f"p{time.monotonic_ns()}"
        imports.write_export(file)
        site.run("project", project)
        return {"jira": site.time("import_tasks", project, file)}

    with pair.sites() as sites:
        return in_turns(sites, measure, 3)


def million(pair):
    with pair.sites("seed_a_million", 1_000_000, 50_000) as sites:
        return in_turns(sites, lambda site: site.probe("overview"), 2)


SECTIONS = {
    each.__name__: each for each in (ticks, projects, lists, flow, jira, million, feed, everyday)
}


def compare(earlier, server_url, sections):
    """`earlier` is a commit, or the path of a checkout that has its own `.venv`."""
    with tempfile.TemporaryDirectory(prefix="tickboard-bench-") as folder:
        # Compiled files go here, so that nothing is written into a checkout.
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/compiled")
        root = Path(earlier).resolve() if Path(earlier).is_dir() else install(earlier, Path(folder))
        figures = {}
        for name in sections or SECTIONS:
            measured = SECTIONS[name](Pair(root, server_url))
            print(f"{name}: {json.dumps(measured)}", file=sys.stderr)
            figures |= measured
        return figures


def table(figures):
    lines = ["| Work | Target | Times as fast | Before | Now |", "|---|---|---|---|---|"]
    for key, words, target in ROWS:
        if key in figures:
            old, new = figures[key]
            ratio = f"{old / new:.2f}x" + " **(miss)**" * bool(target and old / new < target)
            times = [f"{each * 1000:,.{int(each < 0.1)}f} ms" for each in (old, new)]
            lines.append(
                f"| {' | '.join([words, f'≥ {target}x' if target else '', ratio, *times])} |"
            )
    return "\n".join(lines)
