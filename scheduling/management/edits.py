"""The one way from a command to an edit, and its preview as commands print it."""

import re
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit, Preview, commit, preview
from scheduling.edits.differences import as_lines
from scheduling.edits.effects import Effect
from scheduling.edits.previewing import task_titles
from scheduling.management import base
from scheduling.texts import counted, one_line
from workflows.exceptions import Conflict
from workflows.models import Change


class EditCommand(base.SiteCommand):
    """A subclass gives `edit` and `done`."""

    reports = True  # whether it prints what it does to tasks, and not only in a dry run

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="preview it, and change nothing")
        parser.add_argument(
            "--yes",
            action="store_true",
            help="go on even if a requirement would no longer apply to tasks that have started",
        )
        parser.add_argument("--json", action="store_true")

    def edit(self, **options: Any) -> Edit:
        raise NotImplementedError

    def done(self, changes: list[Change]) -> None:
        """Say what was changed."""
        raise NotImplementedError

    def handle(self, *, dry_run: bool, json: bool, yes: bool, **options: Any) -> None:
        edit = self.edit(**options)
        self.shown: Preview | None = None
        self.yes, self.dry_run, changes = yes, dry_run, []
        if dry_run:
            self.shown = preview(edit)
        else:
            changes = commit(edit, actor=self.actor, report=self._check)
        assert self.shown
        if json:
            self.print_json(_as_json(self.shown) | {"applied": bool(changes)})
            return
        if dry_run or self.reports:
            self.print_preview(self.shown)
        else:
            for consequence in self.shown.consequences:
                self.say(consequence.text)
        if dry_run:
            self.say("Dry run, nothing changed.")
        else:
            self.done(changes)

    def _check(self, shown: Preview) -> None:
        """It runs under the locks, before anything is written."""
        grave = [each.text for each in shown.consequences if each.needs_yes]
        if grave and not self.yes:
            raise Conflict(f"{' '.join(grave)} Nothing was changed; add --yes if you mean it")
        self.shown = shown

    def print_preview(self, shown: Preview) -> None:
        tasks = _task_lines(shown, "would" if self.dry_run else "will")
        self.say("\n".join([*_edit_lines(shown), "", *tasks]).lstrip() + "\n\n")


def _edit_lines(shown: Preview) -> Iterator[str]:
    for subject, differences in shown.differences.items():
        yield str(subject)
        yield from (f"  {line}" for line in as_lines(differences))
    for project, what in shown.leaving:
        yield f"In {project}, {what} is set aside until its step or column returns."
    for project, what in shown.returning:
        yield f"In {project}, {what} comes back."
    yield from (consequence.text for consequence in shown.consequences)
    yield from (f"Warning: {note}" for note in shown.notes)


def _task_lines(shown: Preview, verb: str) -> Iterator[str]:
    """The counts, and then a paragraph for every task. `verb` is "would", or once saved, "will"."""

    def worded(phrase: str) -> str:
        return re.sub("^would", verb, phrase)

    if shown.passed_over:
        keys = ", ".join(f"{effect.project}/{effect.key}" for effect in shown.passed_over)
        yield f"These tasks {verb} keep their workflow, because they have started: {keys}."
    if not shown.effects:
        yield (
            "No task moves." if shown.consequences or shown.passed_over else "No task is affected."
        )
        return
    by_impact = shown.by_impact()
    overlap = sum(map(len, by_impact.values())) > len(shown.effects) > 1
    some = ", some in more than one way" if overlap else ""
    yield f"This affects {counted(len(shown.effects), 'task')}{some}:"
    for impact, effects in by_impact.items():
        yield f"  {counted(len(effects), 'task')} {worded(impact.said_of(effects))}."
    titles = task_titles(shown.effects)
    for effect in shown.gravest_first():
        yield f"\n{effect.project}/{effect.key}: {one_line(titles.get(effect.task_id, ''))}"
        yield from (f"  {worded(happening)}" for happening in _happenings(effect))


def _as_json(shown: Preview) -> dict[str, Any]:
    return {
        "differences": [
            {"of": str(subject), **difference._asdict()}
            for subject, differences in shown.differences.items()
            for difference in differences
        ],
        "overrides_set_aside": [override._asdict() for override in shown.leaving],
        "overrides_returning": [override._asdict() for override in shown.returning],
        "consequences": [consequence._asdict() for consequence in shown.consequences],
        "tasks": _tasks_as_json(shown.effects),
        "passed_over": _tasks_as_json(shown.passed_over),
        "warnings": shown.notes,
    }


def _tasks_as_json(effects: list[Effect]) -> list[dict[str, Any]]:
    titles = task_titles(effects)
    return [
        {
            "project": effect.project,
            "task": effect.key,
            "title": titles.get(effect.task_id, ""),
            "from": ".".join(effect.origin.keys),
            "to": effect.target and ".".join(effect.target.keys),
            "effects": [impact.name.lower().replace("_", "-") for impact in effect.impacts],
        }
        for effect in effects
    ]


def _happenings(effect: Effect) -> Iterator[str]:
    if effect.old != effect.new:
        yield f"workflow before: {effect.old}"
        yield f"workflow after: {effect.new}"
    origin, target = effect.origin, effect.target
    if target and target.keys != origin.keys:
        yield f"would move from {origin} to {target}"
    yield from (words for _, words in effect.notable())
    if effect.waits:
        yield f"would then wait: {effect.waits}"
