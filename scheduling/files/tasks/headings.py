"""Which of our columns each heading of a file stands for."""

from collections.abc import Mapping
from difflib import get_close_matches

from scheduling.files.tasks.cells import COLUMNS, LIST_COLUMNS, letters
from scheduling.files.tasks.choices import IGNORE, Choices, Mappable
from scheduling.files.tasks.sources.base import TaskReader
from scheduling.files.tasks.tables import Place, Table

# What people call our columns, beside misspelling them.
_OTHER_NAMES = {
    "name": "title",
    "summary": "title",
    "body": "description",
    "tags": "labels",
    "blockedby": "depends_on",
    "dependencies": "depends_on",
    "created": "created_at",
    "status": "status",
    "state": "status",
}
_NEAR = _OTHER_NAMES | {letters(name): name for name in COLUMNS}


def places_of_columns(
    table: Table, source: type[TaskReader], choices: Choices
) -> dict[str, list[Place]]:
    """Where each of our columns is in a row. A mapped heading displaces a built-in one."""
    known = dict(source.headings)
    if choices.words(Mappable.STATUS) and "status" not in known.values():
        known["status"] = "status"
    built_in: dict[str, list[Place]] = {}
    mapped: dict[str, list[Place]] = {}
    for place, heading in table.headings.items():
        chosen = choices.ours(Mappable.COLUMN, heading)
        if chosen:
            mapped.setdefault(chosen, []).append(place)
        elif letters(heading) in known:
            built_in.setdefault(known[letters(heading)], []).append(place)
    mapped.pop(IGNORE, None)
    for column in LIST_COLUMNS & mapped.keys():
        mapped[column] += built_in.get(column, [])
    return built_in | mapped


def unread(table: Table, places: Mapping[str, list[Place]]) -> list[str]:
    read = {place for some in places.values() for place in some}
    names = (heading for place, heading in table.headings.items() if place not in read)
    return list(dict.fromkeys(names))


def near_miss(heading: str, places: Mapping[str, list[Place]]) -> str | None:
    """The column that the heading may have been meant for, if the file lacks that one."""
    lacking = [name for name, column in _NEAR.items() if column not in places]
    close = get_close_matches(letters(heading), lacking, n=1, cutoff=0.75)
    if close:
        return _NEAR[close[0]]
    return None
