"""Making texts fit to store and to show. The server and the runner both use it."""

import re
from collections.abc import Sequence
from typing import Any

from scheduling.userfiles import parse_json
from workflows import limits

MAX_LOG = 100_000
MAX_DIFF = 2 * 2**20
MAX_COMMITS = 100
MAX_COST = limits.COST
COST_UNIT = "Costs are in the unit that your agents report. Claude Code reports US dollars."

_CUT = "\n[... cut to fit ...]\n"
_SURROGATE = re.compile("[\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
# In JSON: an escaped backslash or a whole surrogate pair, which stay, or else half of a pair.
_JSON_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def storable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text.replace("\0", ""))


def without_colours(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def fit(text: str, longest: int = limits.TEXT) -> str:
    """Clean the text, and if it is too long, cut its middle out: the end matters most."""
    text = storable(text)
    if len(text) <= longest:
        return text
    start = longest // 4
    end = longest - start - len(_CUT)
    return text[:start] + _CUT + text[-end:]


def fit_start(text: str, longest: int = limits.TEXT) -> str:
    text = storable(text)
    if len(text) <= longest:
        return text
    return text[: longest - len(_CUT)] + _CUT


def was_cut(text: str) -> bool:
    """By `fit_start`."""
    return text.endswith(_CUT)


def fit_end(text: str, longest: int = limits.TEXT) -> str:
    text = storable(text)
    if len(text) <= longest:
        return text
    return _CUT + text[len(_CUT) - longest :]


def fit_path(path: str) -> str:
    return storable(path)[: limits.PATH]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def task_named(key: str) -> str:
    """For a sentence, in which a key that is a number would read as a count."""
    return f"task {key}" if key.isdecimal() else key


def first_few(names: Sequence[str], most: int) -> str:
    named = ", ".join(names[:most])
    if len(names) > most:
        return f"{named} and {len(names) - most:,} more"
    return named


def parse_report(data: bytes) -> Any:
    """Parse JSON that holds a program's output, in which a character may be cut in half."""
    text = data.decode("utf-8-sig", errors="replace")
    return parse_json(_JSON_ESCAPE.sub(lambda match: match[1] or "\ufffd", text))


def one_line(text: str) -> str:
    """For a heading, a commit's subject or a terminal, where the text must stay text."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))
