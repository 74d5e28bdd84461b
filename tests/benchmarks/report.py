"""The figures beside their targets, as a Markdown table and a chart."""

from math import log10
from operator import ge, le

_UNITS = {
    "ms": lambda v: f"{v * 1000:,.0f} ms",
    "x": lambda v: f"{v:,.0f}x" if v >= 20 else f"{v:.2f}x",
    "": lambda v: f"{v:g}",
    "MB": lambda v: f"{v:.0f} MB",
    "/s": lambda v: f"{v:.1f}/s",
    "%": lambda v: f"{v:.1f}%",
}
# The figure, its words, its unit, and PostgreSQL's target.
ROWS = [
    ("tick_s", "Full tick, 5,000 open tasks", "ms", None, None),
    ("uncached_s", "The same, uncached", "ms", None, None),
    ("read_once_s", "The same, read once", "ms", None, None),
    ("floor_s", "The same, floor", "ms", None, None),
    ("vs_uncached", "Faster than uncached", "x", None, None),
    ("vs_read_once", "Faster than read once", "x", None, None),
    ("vs_floor", "Slower than the floor", "x", le, 4),
    ("idle_tick_queries", "Tick that moves nothing: queries", "", le, 12),
    ("idle_tick_writes", "Tick that moves nothing: writes to tasks", "", le, 0),
    ("sweep_100k_s", "Sweep of 100,000 open tasks in 22 projects", "ms", None, None),
    ("sweep_growth", "The same, against 10,000", "x", le, 11),
    ("finished_penalty", "The same, beside 1,000,000 finished", "x", le, 1.3),
    ("worker_mb", "The same, a worker's peak memory", "MB", le, 200),
    ("patch_large_s", "`PATCH` of a title, beside 50,000 waiting", "ms", None, None),
    ("patch_ratio", "The same, against 100 waiting", "x", le, 2),
    ("next_claim_large_s", "Finish to next claim, beside 50,000 waiting", "ms", None, None),
    ("next_claim_ratio", "The same, against 100 waiting", "x", le, 2),
    ("unpause_large_s", "Unpause to start, beside 50,000 blocked", "ms", None, None),
    ("unpause_ratio", "The same, against 100 blocked", "x", le, 2),
    ("workflows_tick_ratio", "Tick with 500 workflows on the site, against 50", "x", le, 1.5),
    ("workflows_claim_ratio", "Claim, likewise", "x", le, 1.5),
    ("braces_s", "Full tick, 5,000 tasks with 50 brace globs each", "ms", None, None),
    ("braces_mb", "The same, peak memory", "MB", le, 200),
    ("scans_per_s", "Production check: selection scans", "/s", le, 5),
    ("cpu_percent", "Production check: CPU, of one core", "%", le, 10),
    ("healthz_p99_s", "Production check: `/healthz` p99", "ms", le, 0.05),
    ("idle_scans_per_s", "Idle: selection scans", "/s", le, 1),
    ("idle_cpu_percent", "Idle: CPU", "%", le, 2),
    ("wake_median_s", "Edit to task started: median", "ms", le, 0.05),
    ("wake_p95_s", "Edit to task started: p95", "ms", le, 0.1),
    ("wake_5000_median_s", "The same, 5,000 waiting: median", "ms", le, 0.25),
    ("wake_in_sweep_max_s", "The same, in a sweep of 2,000 projects: worst", "ms", le, 1),
    ("tasks_per_s", "Eight agents, empty commands: tasks", "/s", None, None),
    ("idle_claim_s", "A claim across 2,000 idle projects, just after a sweep", "ms", le, 0.1),
    ("idle_claim_again_s", "The same, the next time", "ms", None, None),
    ("routed_ratio", "A claim beside 50,000 for other agents, against 100", "x", le, 2),
    ("routed_has_ratio", "The same, by an agent that has something", "x", le, 2),
    ("slowest_page_s", "Slowest admin page, 5,000 open tasks", "ms", le, 0.3),
    ("list_s", "Task list, beside 1,000,000 finished: slowest", "ms", le, 0.3),
    ("search_s", "Search, likewise", "ms", le, 0.3),
    ("short_search_s", "The same, for two letters that no task has", "ms", le, 0.3),
    ("board_s", "Board, beside 50,000 waiting too: slowest", "ms", le, 0.3),
    ("overview_s", "Overview, likewise", "ms", le, 0.3),
    ("review_s", "Review page on screen: 5,000 lines in 100 files", "ms", le, 1),
    ("review_2mb_s", "The same, for a diff of 2 MB", "ms", le, 3),
    (
        "rules_penalty",
        "Full tick of 5,000 with 50 rules and requirements, against none",
        "x",
        le,
        1.5,
    ),
    ("rules_idle_queries", "The same: queries", "", le, 14),
    (
        "globs_penalty",
        "Full tick of 1,000 with 2 globs each and 100 in rules, against none",
        "x",
        le,
        5,
    ),
    (
        "site_rule_wait_s",
        "Longest wait for a lock while a rule is saved for 2,000 projects",
        "ms",
        le,
        1,
    ),
    ("rule_preview_s", "Preview over 22 projects and 10,000 tasks: a rule", "ms", le, 2),
    ("workflow_preview_s", "The same, a workflow edit", "ms", le, 2),
    ("preview_locks", "The same: locks taken", "", le, 0),
    ("flow_s", "Flow: a project's 30 days, beside 1,000,000 finished", "ms", le, 0.5),
    ("flow_page_s", "The same, its page with a trial", "ms", le, 0.5),
    ("future_simple_ticks", "One future of 300 tasks of one step, in full ticks", "x", le, 15),
    ("future_simple_growth", "The same, 3,000 against 300", "x", le, 15),
    (
        "future_reviewed_ticks",
        "One future of 300 planned and reviewed tasks, likewise",
        "x",
        le,
        15,
    ),
    ("future_reviewed_growth", "The same, 3,000 against 300", "x", le, 15),
    ("first_forecast_s", "First forecast of 100 tasks, from the cluster", "ms", le, 3),
    ("wake_beside_forecast", "A wake beside a running forecast, against none", "x", le, 2),
    ("forecast_error", "Forecast: median error of the 50% date", "%", None, None),
    ("forecast_error_ratio", "The same, against the throughput method's", "x", le, 0.5),
    ("forecast_date_holds", "The 85% date holds", "%", ge, 77),
    ("forecast_cost_holds", "The 85% cost holds", "%", ge, 77),
    ("what_if_sign", "What if: has the sign of a large effect", "%", ge, 90),
    ("jira_import_s", "Import 10,000 rows of a Jira export", "ms", le, 10),
    ("healthz_beside_500_s", "`/healthz` beside 500 half-sent requests: worst", "ms", le, 0.5),
    ("refusal_s", "Refusing a million `step_ids`, or 400,000 unknown fields", "ms", le, 1),
    ("workers_killed_s", "Both idle workers killed, until a task starts", "ms", le, 10),
]
SQLITE_TARGETS = {"wake_p95_s": 0.4}


def table(results):
    lines = ["| Work | Target | PostgreSQL | SQLite |", "|---|---|---|---|"]
    for key, words, unit, meets, target in ROWS:
        if all(key not in figures for figures in results.values()):
            continue
        show = _UNITS[unit]
        goal = f"{'≥' if meets is ge else '≤'} {show(target)}".replace(".00x", "x") if meets else ""
        if key in SQLITE_TARGETS:
            goal += f" (SQLite {show(SQLITE_TARGETS[key])})"
        cells = [words, goal]
        for database, bound in [("postgresql", target), ("sqlite", SQLITE_TARGETS.get(key))]:
            value = results[database].get(key)
            missed = None not in (bound, value) and not meets(value, bound)
            cells.append("not counted" if value is None else show(value) + " **(miss)**" * missed)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(figures):
    """One tick of 5,000 tasks on PostgreSQL, four ways, on a logarithmic scale."""
    bars = {
        "Uncached": "uncached_s",
        "Read once": "read_once_s",
        "Tickboard": "tick_s",
        "Floor": "floor_s",
    }
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 200" font-family="sans-serif" '
        'font-size="13"><rect width="760" height="200" fill="#fff"/>',
        '<text x="10" y="20">One tick of 5,000 open tasks on PostgreSQL (log scale)</text>',
    ]
    for power, label in enumerate(["1 ms", "10 ms", "100 ms", "1 s", "10 s"]):
        x = 100 + 110 * power
        parts.append(f'<path d="M{x} 32V172" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="190" text-anchor="middle" fill="#666">{label}</text>')
    for row, (name, key) in enumerate(bars.items()):
        y, width = 40 + 33 * row, round(110 * log10(figures[key] * 1000))
        colour = "#1b7f5c" if key == "tick_s" else "#9aa5ad"
        parts.append(f'<text x="10" y="{y + 17}">{name}</text>')
        parts.append(f'<rect x="100" y="{y}" width="{width}" height="24" fill="{colour}"/>')
        parts.append(f'<text x="{width + 106}" y="{y + 17}">{_UNITS["ms"](figures[key])}</text>')
    return "\n".join([*parts, "</svg>\n"])
