"""A preview, as commands print it."""

from collections.abc import Iterator
from typing import Any

from scheduling.edits.previewing import Effect, Preview
from scheduling.management import base

HEADINGS = ("Project", "Task", "From", "To", "What happens")


def print_preview(command: base.Command, preview: Preview) -> None:
    """The counts, and then every task. It lays out its own lines, as it may have thousands."""
    if not preview:
        command.say("No task is affected.")
        return
    for fate, effects in preview.by_fate().items():
        command.say(f"{len(effects):,} {fate.said_of(len(effects))}.")
    rows = [HEADINGS, *map(_cells, preview.gravest_first())]
    widths = [max(len(row[n]) for row in rows) for n in range(len(HEADINGS))]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    command.say("\n" + "\n".join(lines))


def preview_json(preview: Preview) -> list[dict[str, Any]]:
    return [
        {
            "project": effect.project,
            "task": effect.key,
            "from": ".".join(effect.origin.keys),
            "to": effect.target and ".".join(effect.target.keys),
            "effects": [fate.name.lower().replace("_", "-") for fate in effect.fates],
        }
        for effect in preview.effects
    ]


def _cells(effect: Effect) -> tuple[str, ...]:
    target = "finished"
    if effect.target:
        target = ".".join(effect.target.keys)
    happens = "; ".join(_happenings(effect))
    return effect.project, effect.key, ".".join(effect.origin.keys), target, happens


def _happenings(effect: Effect) -> Iterator[str]:
    yield from (words for _, words in effect.notable())
    if effect.old != effect.new:
        yield f"follows {effect.new} (was {effect.old})"
    if effect.waits:
        yield f"then waits: {effect.waits}"
