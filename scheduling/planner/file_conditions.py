"""Which rules' conditions on files a task meets: `files`, `except_files` and `only_files`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from scheduling.planner.globs import Globs, contains, is_glob
from workflows.rules import RuleSpec

# Among the paths that git reported, this stands for more than could be kept. No path begins so.
UNLISTED = "/**"

_FILES, _EXCEPT, _ONLY = range(3)
_NOT_IN_FILES = re.compile(r"[,;\x00-\x1f]")  # a task's `files` have a ? in place of these

Hits = tuple[int, ...]  # the lists of globs that one path meets; each rule has three


class FileConditions:
    """Each of a task's paths is matched once, against all the rules."""

    def __init__(self, rules: Sequence[RuleSpec]) -> None:
        self._rules = rules
        self._lists = [texts for r in rules for texts in (r.files, r.except_files, r.only_files)]
        self._globs = Globs(self._lists)
        # These caches go when the conditions do.
        self._met = cache(self._find_met)
        self._contains = cache(lambda position, glob: contains(self._lists[position], glob))

    def met_by(self, files: str, changed_files: str) -> frozenset[int]:
        """The positions of the rules that have such conditions, and whose conditions hold."""
        hits = [self._hits(path, literal) for path, literal in each_file(files, changed_files)]
        return self._met(frozenset(hits))

    def first_counted(self, files: str, changed_files: str) -> tuple[str, bool]:
        """The first file that meets the first rule's `files`, and whether git reported it."""
        every = each_file(files, changed_files)
        return next(file for file in every if 0 in self._counted_by(self._hits(*file)))

    def _hits(self, path: str, literal: bool) -> Hits:
        """A task's glob need only overlap `files`, but must lie wholly within the other two."""
        hits = self._globs.matching(path, literal=literal)
        if literal or not is_glob(path):
            return hits
        return tuple(n for n in hits if n % 3 == _FILES or self._contains(n, path))

    def _find_met(self, every: frozenset[Hits]) -> frozenset[int]:
        counted = {rule for hits in every for rule in self._counted_by(hits)}
        within = {n // 3 for hits in every for n in hits if n % 3 == _ONLY}
        within = {rule for rule in within if all(3 * rule + _ONLY in hits for hits in every)}
        return frozenset(
            position
            for position in counted | within
            if (position in counted or not self._rules[position].files)
            and (position in within or not self._rules[position].only_files)
        )

    def _counted_by(self, hits: Hits) -> Iterable[int]:
        return (n // 3 for n in hits if n % 3 == _FILES and n + _EXCEPT not in hits)


def each_file(files: str, changed_files: str) -> Iterator[tuple[str, bool]]:
    """A task's files, each with whether git reported it, which makes it a plain path."""
    respelled = set()
    for path in filter(None, changed_files.split("\n")):
        respelled.add(_NOT_IN_FILES.sub("?", path))
        yield path, path != UNLISTED
    for path in files.splitlines():
        if path.strip() and path not in respelled:
            yield path, False
