"""How much input Tickboard takes. docs/configuration.md lists the same figures."""

import re

from workflows.exceptions import Invalid

FILE_BYTES = 20 * 1024 * 1024
BODY_BYTES = 5 * 1024 * 1024  # of an API request
# A browser spells a byte of text with up to six, and the admin must save what a file brought in.
FORM_BYTES = 128 * 1024 * 1024
FORM_FIELDS = 25_000
ROWS = 100_000
HEADINGS = 10_000  # columns of a task file
SHEET_CELLS = 10_000_000  # with the empty ones that come before another in their row
SETUP_BYTES = 5 * 1024 * 1024
SETUP_DEPTH = 30
SETUP_VALUES = 200_000  # with aliases written out
JSON_CONTAINERS = 1_000_000
UNZIPPED_BYTES = 100 * 1024 * 1024
COLUMNS = 50
STEPS = 100
KEY = 100
NAME = 200
TITLE = 500
URL = 500
TEXT = 200_000
FILES = 1_000
PATH = 500
LABELS = 100
LABEL = 255
NEEDS = 50
SEARCH = 500
RULES = 200  # in one list
RULE_GLOBS = 100
DEPENDENCIES = 10_000
PARENT_DEPTH = 5  # ancestors of one task
COST = 10**12  # in one report; or a budget
COUNT = 1_000_000  # a column's limit, or a project's slots

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # PostgreSQL stores neither this nor NUL


def check_text(what: str, text: object, longest: int, *, required: bool = False) -> str:
    """Return `text` if it can be stored as `what`, or raise Invalid."""
    if not isinstance(text, str):
        raise Invalid(f"{what} must be text, not {str(text)[:50]}")
    if required and not text.strip():
        raise Invalid(f"{what} is missing")
    if len(text) > longest:
        raise Invalid(f"{what} has {len(text):,} characters; the limit is {longest:,}")
    if "\0" in text or (not text.isascii() and _LONE_SURROGATE.search(text)):
        raise Invalid(f"{what} contains a NUL or an invalid character; remove it")
    return text


def check_count(what: str, number: object) -> int:
    """Return `number` if it can be a limit, or raise Invalid."""
    if type(number) is not int or not 1 <= number <= COUNT:
        raise Invalid(f"{what} must be a whole number from 1 to {COUNT:,}, not {number!r}")
    return number
