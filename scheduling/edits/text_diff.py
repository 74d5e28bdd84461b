"""Where two texts differ: by line for a terminal, by word for a page."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

MAX_COMPARED = 2_000  # lines or words; matching takes time by the square of this
CONTEXT = 2  # unchanged lines shown beside a change


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    text: str

    @property
    def tag(self) -> str:
        """Of the HTML element that shows it."""
        return {"same": "span", "removed": "del", "added": "ins", "skipped": "i"}[self.kind]


def by_line(old: str, new: str) -> Iterator[Piece]:
    """One piece for each line, without its line end."""
    for kind, text in _blocks(old, new):
        for line in text.splitlines():
            yield Piece(kind, line)


def by_word(old: str, new: str) -> Iterator[Piece]:
    """Like `by_line`, but within rewritten lines only the words that differ are marked."""
    for before, after in _runs(_lines(old), _lines(new)):
        if before == after:
            yield from _shortened(before)
            continue
        for old_words, new_words in _runs(_words(before), _words(after)):
            yield from _pieces(old_words, new_words)


def _blocks(old: str, new: str) -> Iterator[Piece]:
    for before, after in _runs(_lines(old), _lines(new)):
        if before == after:
            yield from _shortened(before)
        else:
            yield from _pieces(before, after)


def _pieces(before: Sequence[str], after: Sequence[str]) -> Iterator[Piece]:
    if before == after:
        yield Piece("same", "".join(before))
        return
    if before:
        yield Piece("removed", "".join(before))
    if after:
        yield Piece("added", "".join(after))


def _shortened(lines: Sequence[str]) -> Iterator[Piece]:
    hidden = len(lines) - 2 * CONTEXT
    if hidden < 2:
        yield Piece("same", "".join(lines))
        return
    yield Piece("same", "".join(lines[:CONTEXT]))
    yield Piece("skipped", f"({hidden:,} unchanged lines)\n")
    yield Piece("same", "".join(lines[-CONTEXT:]))


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Both sides in step, as runs that are either equal or not."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    if start:
        yield old[:start], new[:start]
    if max(len(before), len(after)) > MAX_COMPARED:
        yield before, after
    else:
        for _, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
            yield before[a:b], after[c:d]
    if end:
        yield old[-end:], new[-end:]


def _shared_start(old: list[str], new: list[str]) -> int:
    for index, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return index
    return min(len(old), len(new))


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.splitlines()]


def _words(lines: Sequence[str]) -> list[str]:
    """Each word with the spaces after it, so that a rewritten phrase is marked as one."""
    return re.findall(r"\S+ *|\s", "".join(lines))
