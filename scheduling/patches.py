"""A diff as its files, and comments on their lines as a note. The server and the clients use it."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from scheduling import file_kinds, texts

MAX_QUOTED = 300  # characters of a line that a comment is about

_GIT_START = re.compile(r"^diff --git ", re.MULTILINE)
_PLAIN_START = re.compile(r"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@")
# The lines before a hunk that only say which file it is, and what became of it.
_HEADING = re.compile(
    r"(diff --git|index|---|\+\+\+|(?:old|new|new file|deleted file) mode"
    r"|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|Binary files) (.*)"
)


class PatchLine(NamedTuple):
    sign: str  # "+", "-" or " "; "@" begins a hunk; "" is anything else
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class Patch:
    """One file's part of a diff."""

    path: str
    text: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()[:24]

    @property
    def headings(self) -> dict[str, str]:
        """Such as {"rename from": "a.py"}."""
        return _headings(self.text)

    def lines(self) -> Iterator[PatchLine]:
        """All but the headings. A hunk's stated length is not trusted, so no line is hidden."""
        old = new = 0
        in_heading = True
        for line in self.text.removesuffix("\n").split("\n"):
            sign = line[:1] or " "
            if hunk := _HUNK.match(line):
                old, new, in_heading = int(hunk[1]), int(hunk[2]), False
                yield PatchLine("@", line)
            elif (in_heading and _HEADING.match(line)) or line.startswith("diff --git "):
                in_heading = True
            elif sign in "+- ":
                yield PatchLine(
                    sign, line[1:], None if sign == "+" else old, None if sign == "-" else new
                )
                old += sign != "+"
                new += sign != "-"
            else:
                yield PatchLine("", line)


def split(diff: str) -> list[Patch]:
    """Every character of the diff is in one of them."""
    start = _GIT_START if _GIT_START.search(diff) else _PLAIN_START
    bounds = sorted({0, len(diff), *(match.start() for match in start.finditer(diff))})
    parts = (diff[first:last] for first, last in pairwise(bounds))
    # A file that became a link has two parts in a row.
    return [Patch(path, "".join(same)) for path, same in groupby(parts, _path)]


def _headings(text: str) -> dict[str, str]:
    lines = text.partition("\n@@ ")[0].split("\n")
    return {match[1]: match[2] for line in lines if (match := _HEADING.match(line))}


def _path(text: str) -> str:
    headings = _headings(text)
    if moved := headings.get("rename to") or headings.get("copy to"):
        return unquote(moved)
    both = headings.get("diff --git", "")
    for name in (headings.get("+++"), headings.get("---"), both[len(both) // 2 + 1 :]):
        if name and not name.startswith("/dev/null"):
            return re.sub("^[ab]/", "", unquote(name.partition("\t")[0].removesuffix("\r")))
    return "(no file named)"


def unquote(name: str) -> str:
    """Git writes an unusual path as a string of C."""
    if not re.fullmatch(r'"([^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    escaped = codecs.decode(name[1:-1].encode(errors="replace"), "unicode_escape")
    return escaped.encode("latin-1").decode(errors="replace")


class ChangedFile(NamedTuple):
    path: str
    added: int
    removed: int
    generated: bool
    patch: Patch | None  # None: the diff does not have it


def changed_files(
    diff: str, counts: Sequence[dict[str, Any]], paths: Sequence[str] = ()
) -> list[ChangedFile]:
    """Every file that a report names anywhere. Without `counts`, its lines are counted."""
    counted = {each["path"]: each for each in counts}
    patches = split(diff)
    renamed = {unquote(patch.headings.get("rename from", "")) for patch in patches}
    named = counted or [path for path in paths if path not in renamed]
    shown = {patch.path for patch in patches}
    found: list[tuple[str, Patch | None]] = [(patch.path, patch) for patch in patches]
    found += [(path, None) for path in named if path not in shown]
    files = []
    for path, patch in found:
        count = counted.get(path)
        if count is None:
            signs = [line.sign for line in patch.lines()] if patch else []
            count = {"added": signs.count("+"), "removed": signs.count("-")}
        generated = count.get("generated") or file_kinds.is_lock_file(path)
        files.append(ChangedFile(path, count["added"], count["removed"], generated, patch))
    return files


class LineComment(NamedTuple):
    path: str
    line: int | None  # None: it is about the whole file
    removed: bool  # so `line` counts in the old file
    quote: str
    text: str


def with_comments(note: str, comments: Iterable[LineComment]) -> str:
    """One note in Markdown, in which each comment follows `path:line` and the quoted line."""
    parts = [note.strip()]
    for comment in comments:
        place = texts.one_line(comment.path) + (f":{comment.line}" if comment.line else "")
        heading = f"`{place}`{' (a removed line)' if comment.removed else ''}"
        if quote := texts.one_line(comment.quote)[:MAX_QUOTED]:
            heading += f"\n>     {quote}"
        parts += [heading, comment.text.strip()]
    return "\n\n".join(filter(None, parts))
