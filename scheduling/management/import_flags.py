"""The flags that `import_tasks` and `task import` share."""

from argparse import ArgumentParser

MAPPINGS = {
    "column": "read a column of the file as a field of a task; THEIRS=- ignores the column",
    "status": "take a status as new, started, deferred, finished or cancelled",
    "priority": "take a priority as urgent, high, normal or low",
    "priority-label": "give the issues with a label a priority, as in P0=urgent",
}
NAMES = ("dry_run", "label", "date_order", "forget", *(m.replace("-", "_") for m in MAPPINGS))


def add_import_flags(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("--dry-run", action="store_true", help="check the file, change nothing")
    for subject, words in MAPPINGS.items():
        option(f"--{subject}", action="append", default=[], metavar="THEIRS=OURS", help=words)
    option(
        "--label",
        action="append",
        default=[],
        help="import only the new issues that have this label; may be repeated, and is remembered",
    )
    option(
        "--date-order",
        choices=["dmy", "mdy"],
        help="whether 01/02/2026 has the day or the month first, if the file's other dates do not "
        "show that",
    )
    option("--forget", action="store_true", help="drop the labels and mappings of earlier imports")
