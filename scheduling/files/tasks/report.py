"""An import's outcome in words, for the command and the admin alike."""

from collections import Counter
from typing import NamedTuple

from scheduling.files.tasks.importing import Imported
from scheduling.tasks.edits import TrackerState
from scheduling.texts import first_few

MAX_NAMED_COLUMNS = 50


class Section(NamedTuple):
    heading: str
    lines: list[str]
    warns: bool = False


def totals(imported: Imported) -> str:
    saved = imported.saved
    return (
        f"{len(saved.created)} created, {len(saved.values)} updated, "
        f"{len(saved.unchanged)} unchanged."
    )


def origin(imported: Imported) -> str:
    """For a tracker's export: whose it is, and how its new tasks arrive."""
    backlog, created = imported.backlog, set(imported.saved.created)
    if not backlog.source.is_tracker:
        return ""
    words = f"Read as {backlog.source.name}."
    states = Counter(edit.state for edit in imported.merge.edits if edit.key in created)
    finished = states[TrackerState.FINISHED]
    paused = states[TrackerState.STARTED] + states[TrackerState.DEFERRED]
    if finished or paused:
        words += f" New tasks that arrive finished: {finished:,}; paused: {paused:,}."
    if cancelled := states[TrackerState.CANCELLED]:
        words += f" New tasks that arrive cancelled: {cancelled:,}."
    return words


def changes(imported: Imported) -> list[tuple[str, str, str, str]]:
    """Each as the task's key, the field, the old value and the new."""
    return [
        (key, name, old, new)
        for key, fields in imported.saved.values.items()
        for name, (old, new) in fields.items()
    ]


def sections(imported: Imported) -> list[Section]:
    """What else the importing person has to know, gravest first."""
    saved, backlog, merge = imported.saved, imported.backlog, imported.merge
    left_alone = [f"{key} ({', '.join(fields)})" for key, fields in saved.left_alone.items()]
    dropped = [f"issue {key} depends on {other}" for key, other in merge.dropped_links]
    unplaced = [f"issue {key} depends on {other}" for key, other in merge.unplaced_links]
    renamed = [f"issue {issue} is task {key}" for issue, key in merge.renamed.items()]
    left_out = [f"{count:,} {kind}" for kind, count in _left_out(imported).items()]
    ignored = first_few(backlog.ignored, MAX_NAMED_COLUMNS)
    every = [
        Section("Reopened", saved.reopened, warns=True),
        Section("Losing their agent", saved.losing_agent, warns=True),
        Section("Given another key, because a task has that key already", renamed, warns=True),
        Section("Epics, which finish with their children", _new_epics(imported)),
        Section("Left out", left_out),
        Section(
            "Left alone, because they have unmerged code or have changed here since the export",
            left_alone,
        ),
        Section("Links kept until the other issue is imported", unplaced),
        Section("Links dropped, because one of the two issues was not imported", dropped),
        Section("Columns ignored", [ignored] if ignored else []),
    ]
    return [section for section in every if section.lines]


def as_json(imported: Imported) -> dict[str, object]:
    saved = imported.saved
    return {
        "created": saved.created,
        "updated": saved.values,
        "unchanged": saved.unchanged,
        "left_alone": saved.left_alone,
        "reopened": saved.reopened,
        "losing_agent": saved.losing_agent,
        "dropped_links": imported.merge.dropped_links,
        "renamed": imported.merge.renamed,
        "epics": _new_epics(imported),
        "unplaced_links": imported.merge.unplaced_links,
        "summary": summary(imported),
        "left_out": _left_out(imported),
        "ignored_columns": imported.backlog.ignored,
        "notes": imported.backlog.notes,
    }


def summary(imported: Imported) -> list[str]:
    """All of it, as the commands print it."""
    lines = [("Dry run, nothing changed: " if imported.dry_run else "") + totals(imported)]
    lines += filter(None, [origin(imported)])
    lines += [f'  {key} {name}: "{old}" -> "{new}"' for key, name, old, new in changes(imported)]
    lines += [f"{each.heading}: {', '.join(each.lines)}" for each in sections(imported)]
    return lines + imported.backlog.notes


def _new_epics(imported: Imported) -> list[str]:
    saved = imported.saved
    new = {*saved.created, *(key for key, fields in saved.values.items() if "epic" in fields)}
    return [str(edit.key) for edit in imported.merge.edits if edit.epic and edit.key in new]


def _left_out(imported: Imported) -> dict[str, int]:
    kinds = Counter(kind for _, kind in imported.backlog.left_out)
    return kinds + Counter({"without the label": imported.merge.unlabelled})
