"""Paths and globs, and whether two of them could match the same file.

Every pattern covers what it matches and everything below. Wildcards are compared by the text
around them alone, so no glob is slow, and every doubt counts as an overlap.
"""

import posixpath
import re
from math import prod
from typing import NamedTuple

from workflows import limits
from workflows.exceptions import Invalid

MAX_ALTERNATIVES = 32
MAX_ALTERNATIVES_PER_TASK = 128

_WILDCARD = re.compile(r"[*?\[\]{}]")
_ANYTHING = re.compile(r"\*\*|[@+!*?]\(")  # what follows `**` or an extended glob is not compared
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_ANY_BRACE = re.compile(r"[{}]")
_CHOICE_OF_NAMES = re.compile(r"\{(?:[\w-][\w.-]*,)+[\w-][\w.-]*\}")
_CONTROL = re.compile(r"[\x00-\x1f]")
_PLAIN_PATH = re.compile(r"(?:\.?[\w-][\w.-]*/)+")


class Pattern(NamedTuple):
    stem: str  # the text before the first wildcard; with none, the path and a slash
    glob: str = ""  # the whole pattern, if it has a wildcard


def normalise(path: str) -> str:
    """One spelling of a path or glob, or raise Invalid."""
    limits.check_text("a path", path, limits.PATH, required=True)
    if _CONTROL.search(path := path.strip()):
        raise Invalid(f"the path {path!r} contains a control character")
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/") or "."


def parse(files: str) -> list[Pattern]:
    """The patterns of a task's `files`, which has one on each line, or raise Invalid."""
    if not isinstance(files, str):
        raise Invalid("its files are not text")
    lines = files.splitlines()
    if len(lines) > limits.FILES:
        raise Invalid(f"it lists {len(lines):,} files; the limit is {limits.FILES:,}")
    patterns = []
    expand = "{" not in files or _has_few_alternatives(lines)
    for line in lines:
        if len(line) <= limits.PATH and _PLAIN_PATH.fullmatch(
            stem := line.removesuffix("/**") + "/"
        ):
            patterns.append(Pattern(stem))
        elif not line.strip():
            continue
        elif expand:
            patterns += [_pattern(each) for each in alternatives(normalise(line))]
        else:
            patterns.append(_pattern(_without_braces(normalise(line))))
    return patterns


def overlap(one: Pattern, other: Pattern) -> bool:
    """Whether two patterns, one of whose stems begins with the other's, can match one path."""
    if not one.glob and not other.glob:
        return True
    return all(map(could_match, _segments(one), _segments(other)))


def alternatives(glob: str) -> list[str]:
    """Expand `{a,b}`. With too many alternatives, cover the folder that they share."""
    done, pending = [], [glob]
    while pending:
        text = pending.pop()
        if braces := _BRACES.search(text):
            head, tail = text[: braces.start()], text[braces.end() :]
            pending += [head + choice.strip() + tail for choice in braces[1].split(",")]
        else:
            done.append(text)
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            return [glob.partition("{")[0] + "**"]
    return done


def _has_few_alternatives(lines: list[str]) -> bool:
    """Counted without expanding them. Nested braces are counted too high."""
    total = 0
    for line in lines:
        if "{" in line:
            choices = prod(piece.count(",") + 1 for piece in _ANY_BRACE.split(line))
            total += min(choices, MAX_ALTERNATIVES)
        if total > MAX_ALTERNATIVES_PER_TASK:
            return False
    return True


def _without_braces(glob: str) -> str:
    """One glob that covers all the alternatives. Here `?` stands for any text, as `*` does."""
    head, brace, _ = _CHOICE_OF_NAMES.sub("?", glob).partition("{")
    if brace:
        return head + "**"
    return head


def _pattern(glob: str) -> Pattern:
    head, *anywhere = _ANYTHING.split(glob, maxsplit=1)
    segments = [s for s in (head + "*" if anywhere else head).split("/") if s not in ("", ".")]
    while segments and segments[-1] == "*":
        segments.pop()
    text = "/".join(segments)
    if wildcard := _WILDCARD.search(text):
        return Pattern(text[: wildcard.start()], text)
    return Pattern(text + "/" if text else "")


def _segments(pattern: Pattern) -> list[str]:
    return pattern.glob.split("/") if pattern.glob else pattern.stem.split("/")[:-1]


def fixed_ends(name: str) -> tuple[str, str]:
    """The text before its first wildcard, and that after its last."""
    pieces = _WILDCARD.split(name)
    return pieces[0], pieces[-1]


def could_match(one: str, other: str) -> bool:
    ours, theirs = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(ours) > len(theirs):
        ours, theirs = theirs, ours
    if len(theirs) == 1:
        return one == other
    if len(ours) == 1:
        return ours[0].startswith(theirs[0]) and ours[0].endswith(theirs[-1])
    starts = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
