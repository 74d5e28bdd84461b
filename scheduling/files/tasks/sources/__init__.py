"""One small reader for each kind of file, and the choice between them."""

from collections.abc import Collection, Iterable

from scheduling.files.tasks.cells import letters
from scheduling.files.tasks.choices import Choices, Mappable
from scheduling.files.tasks.sources.base import TaskReader
from scheduling.files.tasks.sources.beads import Beads
from scheduling.files.tasks.sources.fusion import Fusion
from scheduling.files.tasks.sources.github import GitHub
from scheduling.files.tasks.sources.jira import Jira, OtherTracker
from scheduling.files.tasks.sources.linear import Linear

_OF_JSON: list[type[TaskReader]] = [TaskReader, GitHub, Fusion, Beads]
_OF_SHEETS: list[type[TaskReader]] = [Jira, TaskReader, Linear]


def source_for(
    headings: Iterable[object], choices: Choices, *, is_json: bool
) -> type[TaskReader] | None:
    """The reader of a file with these headings, or None if none of them holds a key."""
    names = {Mappable.COLUMN.fold(str(heading)) for heading in headings if heading}
    for source in _OF_JSON if is_json else _OF_SHEETS:
        if source.recognises(names):
            return source
    if any(choices.mapped.get((Mappable.COLUMN, name)) == "key" for name in names):
        return OtherTracker
    return None


def header_score(cells: Collection[object], choices: Choices) -> int:
    """How many known columns a row names, if it can be the header at all."""
    source = source_for(cells, choices, is_json=False)
    if source is None:
        return 0
    known = {*source.headings, *choices.words(Mappable.COLUMN)}
    return 1 + len(known.intersection(map(letters, cells)))
