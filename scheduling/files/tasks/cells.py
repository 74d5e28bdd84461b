"""A task file's columns, and what people type into them."""

import re
from dataclasses import dataclass

from scheduling.tasks.edits import split_list
from scheduling.userfiles import parse_json
from workflows import limits
from workflows.exceptions import Invalid

# In the order of an export.
COLUMNS = (
    "key", "title", "description", "workflow", "column", "priority", "depends_on", "files",
    "paused", "planning", "awaiting_approval", "pr_url", "created_at", "labels", "steps", "version",
    "column_workflow", "needs", "cancelled", "parent", "epic", "tracker", "tracker_id",
)  # fmt: skip
# What a tracker's column can be read as, beside those.
TRACKER_COLUMNS = ("status", "status_category", "resolution", "type", "blocks")
# These can be spread over several columns, as Jira does.
LIST_COLUMNS = frozenset({"depends_on", "files", "labels", "needs", "blocks", "type", "parent"})
NO_STEPS = "none"

# Text that a spreadsheet would run as a formula gets a quote mark before it in a CSV file.
FORMULA = re.compile(r"'*[=+\-@]")

_YES = {"yes", "y", "true", "t", "1", "x", "on"}
_NO = {"no", "n", "false", "f", "0", "off"}
_NOT_A_LETTER = re.compile(r"[\W_]")


@dataclass(frozen=True)
class Unreadable:
    """A cell that holds no value. That is an error only if its column is read."""

    cause: str


def letters(heading: object) -> str:
    """What is left of a heading such as "Depends On" when its spelling is set aside."""
    return _NOT_A_LETTER.sub("", str(heading)[: limits.NAME]).casefold()


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def unquoted(value: object) -> object:
    if isinstance(value, str) and value.startswith("'") and FORMULA.match(value):
        return value[1:]
    return value


def text(value: object) -> str:
    if isinstance(value, str):
        return limits.check_text("it", value, limits.FILE_BYTES).strip()
    if value is None:
        return ""
    if isinstance(value, Unreadable):
        raise Invalid(value.cause)
    if isinstance(value, list | dict):
        raise Invalid("expected text, not a list or an object")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def items(value: object) -> list[str]:
    """A list, or text with separators. JSON in a cell is for items that hold a separator."""
    if isinstance(value, list):
        return [each for each in map(text, value) if each]
    cell = text(value)
    if cell.startswith('["') and cell.endswith('"]'):
        return items(parse_json(cell))
    return split_list(cell)


def steps(value: object) -> list[str] | None:
    """None stands for the workflow's defaults."""
    if is_blank(value):
        return None
    if isinstance(value, str) and value.strip().casefold() == NO_STEPS:
        return []
    return items(value)


def flag(value: object) -> bool:
    return bool(optional_flag(value))


def optional_flag(value: object) -> bool | None:
    word = text(value).casefold()
    if not word:
        return None
    if word not in _YES | _NO:
        raise Invalid(f'"{word[:50]}" is neither yes nor no')
    return word in _YES


def version(value: object) -> int | None:
    cell = text(value)
    if not cell:
        return None
    whole = re.fullmatch(r"([0-9]{1,18})(\.0+)?", cell)
    if not whole:
        raise Invalid(f'"{cell[:50]}" is not the number that an export wrote; empty the cell')
    return int(whole[1])
