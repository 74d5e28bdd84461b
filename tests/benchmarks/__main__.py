"""`make bench`: every scenario, on a PostgreSQL server of its own and on SQLite."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests import postgres
from tests.benchmarks import comparison, report

SCENARIOS = [
    "ticks.one_project",
    "ticks.sweeps",
    "backlog.waiting_tasks",
    "backlog.many_workflows",
    "backlog.brace_globs",
    "rules.fifty_rules",
    "rules.globs_against_globs",
    "rules.site_rule",
    "rules.previews",
    "flow.thirty_days",
    "forecasts.speed",
    "forecasts.beside_a_wake",
    "forecasts.accuracy",
    "imports.jira",
    "pages.beside_a_million",
    "reviews.on_screen",
    "live.production",
    "live.wakes",
    "live.many_projects",
    "live.agents",
    "claims.idle_projects",
    "claims.other_kinds",
    "load.mishaps",
]


def measure(scenario, url):
    started = time.monotonic()
    command = [sys.executable, "-m", "tests.benchmarks.scenario", scenario]
    output = subprocess.check_output(command, env=os.environ | {"DATABASE_URL": url}, text=True)
    database = "PostgreSQL" if url else "SQLite"
    took = time.monotonic() - started
    print(f"{scenario} on {database}, {took:.0f} s: {output.strip()}", file=sys.stderr)
    return json.loads(output)


def chosen(names):
    """The scenarios of these names or in these sections. With no name, all."""
    if not names:
        return SCENARIOS
    return [each for each in SCENARIOS if each in names or each.partition(".")[0] in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    sections = sorted({scenario.partition(".")[0] for scenario in SCENARIOS})
    parser.add_argument("--only", action="append", choices=[*sections, *SCENARIOS])
    parser.add_argument(
        "--against",
        metavar="COMMIT_OR_PATH",
        help="compare with an earlier commit instead, or with a checkout that has its own .venv",
    )
    parser.add_argument("--part", action="append", choices=comparison.SECTIONS, help="of --against")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    options = parser.parse_args()
    if options.against:
        with postgres.running() as server:
            figures = comparison.compare(options.against, server.url, options.part)
        print(comparison.table(figures), json.dumps(figures), sep="\n\n")
        return
    results = {"postgresql": {}, "sqlite": {}}
    with postgres.running() as server:
        for scenario in chosen(options.only):
            # The production check mostly waits, so its two runs share their three minutes.
            with ThreadPoolExecutor(2 if scenario == "live.production" else 1) as pool:
                runs = pool.map(measure, [scenario] * 2, [server.url, ""])
                for figures, measured in zip(results.values(), runs, strict=True):
                    figures |= measured
    print(report.table(results), json.dumps(results), sep="\n\n")
    if options.chart:
        options.chart.write_text(report.chart(results["postgresql"]))


main()
