"""A large backlog, brought in by the command as a user would."""

import csv
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROWS = 10_000
# A real export has hundreds of columns, nearly all empty.
UNREAD = ["Sprint"] * 8 + ["Comment"] * 40 + [f"Custom field ({n})" for n in range(240)]
HEADER = [
    "Summary", "Issue key", "Issue Type", "Status", "Status Category", "Priority", "Resolution",
    "Created", "Labels", "Labels", "Description", "Inward issue link (Blocks)",
    "Outward issue link (Blocks)", *UNREAD,
]  # fmt: skip
STATUSES = [("Backlog", "To Do"), ("Waiting for QA", "In Progress"), ("Shipped", "Done")]


def row(n):
    return [
        f"Task number {n}",
        f"SHOP-{n}",
        ["Story", "Bug"][n % 2],
        *STATUSES[n % 3],
        ["Highest", "High", "Medium", "Low"][n % 4],
        "",
        f"{1 + n % 28:02}/Mar/26 {1 + n % 12}:{n % 60:02} PM",
        "checkout",
        f"team-{n % 20}",
        "What happens, and what should.\n\n" * 10,
        f"SHOP-{n - 1}" if n % 5 == 1 else "",
        f"SHOP-{n + 1}" if n % 5 == 0 else "",
        *(f"value {n}" if place % 10 == 0 else "" for place in range(len(UNREAD))),
    ]


def write_export(path):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *map(row, range(ROWS))])


def jira(site):
    site.run("project", "shop")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "jira.csv"
        write_export(path)
        began = time.perf_counter()
        site.run("import_tasks", "shop", str(path))
        seconds = time.perf_counter() - began
    assert len(site.tasks("shop")) == ROWS
    return {"jira_import_s": seconds}
