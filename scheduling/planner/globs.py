"""Matching a task's files against rules' globs.

The files gate in `paths.py` errs towards an overlap, and compares nothing after a `**`. A rule has
to tell `shop/migrations/0002.py` from `shop/models.py`, so here every segment counts.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from scheduling.planner import paths

Segments = Sequence[str]

ANY_FOLDERS = "**"

_WILDCARD = re.compile(r"[*?\[{(]")
_EXTENDED = re.compile(r"[@+!*?]\(")
# In a task's path, brackets are plain characters, as web routers use them.
_TASKS_WILDCARD = re.compile(r"[*?{]|[@+!]\(")


def has_wildcard(files: str) -> bool:
    return _WILDCARD.search(files) is not None


def is_glob(path: str) -> bool:
    """Whether one of a task's files stands for many."""
    return _TASKS_WILDCARD.search(path) is not None


class Globs:
    """Several lists of globs, matched against a path all at once (the shift-and algorithm).

    Each segment of each glob has a bit, and one more follows its last. A *state* has the bits of
    the segments that the path's next name could be matched against.
    """

    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        self._start = self._any_folders = self._segments = 0
        self._ends: list[tuple[int, int]] = []  # a list's position, and the bits that end its globs
        bits: dict[str, int] = defaultdict(int)  # by the text of a segment
        bit = 1
        for position, texts in enumerate(lists):
            ends = 0
            for segments in _expanded(texts):
                self._start |= bit
                for segment in segments:
                    bits[segment] |= bit
                    self._segments |= bit
                    bit <<= 1
                ends |= bit
                bit <<= 1
            if ends:
                self._ends.append((position, ends))
        self._any_folders = bits.pop(ANY_FOLDERS, 0)
        self._bits = dict(bits)
        self._all_ends = sum(ends for _, ends in self._ends)
        # Paths have most of their names in common. These caches go when the globs do.
        self._step = cache(self._take_name)
        self._patterns = cache(self._patterns_in)
        self._lists = cache(self._lists_ending)
        self._start = self._past_any_folders(self._start)

    def matching(self, path: str, *, literal: bool = False) -> tuple[int, ...]:
        """The positions of the lists that match this path or, if it is a glob, may overlap it."""
        many = not literal and is_glob(path)
        if many:
            readings = [_widened(each) for each in paths.alternatives(path)]
        elif literal:
            readings = [path.split("/")]
        else:
            readings = [_split(path)]
        ends = 0
        for names in readings:
            state = self._start
            for name in names:
                state = self._step(state, name, many)
                if not state:
                    break
            ends |= state
        return self._lists(ends & self._all_ends)

    def _take_name(self, state: int, name: str, of_a_glob: bool) -> int:
        if of_a_glob and name == ANY_FOLDERS:  # it can take up any segments that are left
            while (wider := state | (state & self._segments) << 1) != state:
                state = wider
            return state
        fitting = self._bits.get(name, 0)
        if of_a_glob and is_glob(name):
            head, tail = paths.fixed_ends(name)
            for pattern, bits, its_head, its_tail in self._patterns(state, True):
                alike = (its_head.startswith(head) or head.startswith(its_head)) and (
                    its_tail.endswith(tail) or tail.endswith(its_tail)
                )
                if alike and paths.could_match(pattern, name):
                    fitting |= bits
        else:
            for pattern, bits, head, tail in self._patterns(state, False):
                if name.startswith(head) and name.endswith(tail) and _fits(pattern, name):
                    fitting |= bits
        return self._past_any_folders((state & fitting) << 1 | state & self._any_folders)

    def _past_any_folders(self, state: int) -> int:
        """`**` can stand for no folder at all."""
        while (wider := state | (state & self._any_folders) << 1) != state:
            state = wider
        return state

    def _patterns_in(self, state: int, plain_too: bool) -> list[tuple[str, int, str, str]]:
        """The segments that are due, each with its bits and the fixed text at either end."""
        return [
            (pattern, bits, *paths.fixed_ends(pattern))
            for pattern, bits in self._bits.items()
            if bits & state and (plain_too or has_wildcard(pattern))
        ]

    def _lists_ending(self, state: int) -> tuple[int, ...]:
        return tuple(position for position, ends in self._ends if ends & state)


def covers(wider: Sequence[str], narrower: Sequence[str]) -> bool:
    """Whether the first globs surely match all that the second do."""
    ours = _expanded(wider)
    return all(any(_align(a, b, _covers) for a in ours) for b in _expanded(narrower))


def contains(globs: Sequence[str], glob: str) -> bool:
    """Whether a task's glob lies wholly within these."""
    ours, theirs = _expanded(globs), map(_widened, paths.alternatives(glob))
    return all(any(_align(a, b, _covers) for a in ours) for b in theirs)


def _expanded(texts: Sequence[str]) -> list[Segments]:
    """With no braces. A glob that ends in a slash takes all of that folder."""
    globs = [each for text in texts for each in paths.alternatives(text)]
    return [_split(glob + ANY_FOLDERS if glob.endswith("/") else glob) for glob in globs]


def _split(path: str) -> list[str]:
    return [name for name in path.strip().replace("\\", "/").split("/") if name not in ("", ".")]


def _fits(pattern: str, name: str) -> bool:
    return pattern == name or fnmatchcase(name, pattern)


def _covers(pattern: str, other: str) -> bool:
    if other == ANY_FOLDERS:
        return False
    if has_wildcard(other) and ("?" in pattern or "[" in pattern):
        return pattern == other
    return _fits(pattern, other)


def _align(patterns: Segments, names: Segments, fits: Callable[[str, str], bool]) -> bool:
    """Whether the patterns take up exactly these names, one each, and `**` any number."""
    taken = {0}
    for pattern in patterns:
        if pattern == ANY_FOLDERS:
            taken = set(range(min(taken), len(names) + 1))
        else:
            taken = {n + 1 for n in taken if n < len(names) and fits(pattern, names[n])}
        if not taken:
            return False
    return len(names) in taken


def _widened(glob: str) -> list[str]:
    """As at the files gate, a last `*` covers all below, and so does an extended glob."""
    head, *unread = _EXTENDED.split(glob, maxsplit=1)
    if unread:
        return [*_split(head + "*"), ANY_FOLDERS]
    segments = _split(glob)
    if segments[-1:] == ["*"]:
        segments.append(ANY_FOLDERS)
    return segments
