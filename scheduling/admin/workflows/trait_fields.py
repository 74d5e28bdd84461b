"""A column's traits as form values, and back. Whatever the form does not show is kept."""

from collections.abc import Mapping
from typing import Any

from workflows import traits
from workflows.exceptions import Invalid
from workflows.traits import Release, trait

Entry = dict[str, Any]

MEANINGS = {
    "intake": "New tasks start here",
    "hold": "Tasks wait here, for room, a timer, an event or a person",
    "wip": "Work happens here",
    "human-review": "Review: a person has the last word",
    "merge": "Review: the pull request is merged here",
    "merge-blocker": "Review: comes before the merge",
    "complete": "Tasks here are finished",
    "archived": "Tasks here are finished, and put away",
    "stall-detection": "Warn of a task that stands here too long",
}

# For each field: its trait, the setting that it writes, and any other name of that setting.
_SETTINGS = {
    "release": ("hold", "release"),
    "wait": ("hold", "durationMs", "timerMs"),
    "deadline": ("hold", "deadlineAt"),
    "limit": ("wip", "limit"),
    "stall": ("stall-detection", "timeoutMs"),
}


def salvage(stored: object) -> dict[str, Entry]:
    """The stored traits by name, without whatever raw SQL has made unreadable."""
    entries: dict[str, Entry] = {}
    for entry in stored if isinstance(stored, list) else []:
        name = str(entry.get("trait")) if isinstance(entry, dict) else ""
        if readable := next(filter(_readable, [entry, trait(name)]), None):
            entries.setdefault(name, readable)
    return entries


def to_fields(entries: Mapping[str, Entry]) -> dict[str, Any]:
    values: dict[str, Any] = {"traits": list(entries)}
    for field, (name, *settings) in _SETTINGS.items():
        config = entries.get(name, {}).get("config") or {}
        values[field] = next((config[s] for s in settings if config.get(s) is not None), None)
    if values["deadline"] is not None:
        values["deadline"] = traits.parse([entries["hold"]])["hold"].deadlineAt.isoformat()
    return values | {"release": values["release"] or Release.MANUAL.value}


def from_fields(entries: Mapping[str, Entry], typed: Mapping[str, Any]) -> list[Entry]:
    """The stored traits, in their order, with only the operator's edits applied."""
    shown = to_fields(entries)
    edited = {name: entry for name, entry in entries.items() if name in typed["traits"]}
    edited |= {name: trait(name) for name in typed["traits"] if name not in entries}
    for field, (name, *settings) in _SETTINGS.items():
        if name in edited and (name not in entries or typed[field] != shown[field]):
            config = edited[name].get("config") or {}
            config = {key: value for key, value in config.items() if key not in settings}
            if typed[field] is not None:
                config[settings[0]] = typed[field]
            rest = {key: value for key, value in edited[name].items() if key != "config"}
            edited[name] = rest | ({"config": config} if config else {})
    return list(edited.values())


def _readable(entry: Entry) -> bool:
    try:
        traits.parse([entry])
    except Invalid:
        return False
    return True
