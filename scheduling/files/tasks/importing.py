"""The one importer, behind every source's reader."""

import re
from dataclasses import dataclass
from typing import Any, NoReturn

from scheduling.files.tasks import placing
from scheduling.files.tasks.choices import Choices
from scheduling.files.tasks.merging import MergedRows, merge_backlog
from scheduling.files.tasks.reading import Backlog, read_file
from scheduling.tasks.results import Saved
from scheduling.tasks.saving import save_tasks
from scheduling.teams import NO_PROJECT, ProjectAccess
from workflows.exceptions import Invalid, ManyInvalid
from workflows.locks import locked_project
from workflows.models import Project


@dataclass(frozen=True)
class Imported:
    backlog: Backlog
    saved: Saved
    merge: MergedRows
    dry_run: bool


def import_tasks(
    project: Project, filename: str, data: bytes, *, actor: str, dry_run: bool = False
) -> Saved:
    """Create or update the file's tasks. All rows or none."""
    backlog = read_file(filename, data, Choices(), project.import_choices)
    return import_backlog(project, backlog, actor=actor, dry_run=dry_run).saved


def import_backlog(
    project: Project,
    backlog: Backlog,
    *,
    actor: str,
    dry_run: bool = False,
    expected: str | None = None,
    access: ProjectAccess = NO_PROJECT,
) -> Imported:
    """Save it, or raise all its faults at once. `expected` is the digest of a confirmed preview.

    `access` has the projects that the importer may see, to which links may lead.
    """
    faults = backlog.problems.messages()
    if faults:
        try:  # a dry run of the rest finds the faults that only the board can show
            _save(project, backlog, access, actor=actor, dry_run=True)
        except Invalid as error:
            faults += error.messages
        _refuse(backlog, faults)
    try:
        return _save(project, backlog, access, actor=actor, dry_run=dry_run, expected=expected)
    except ManyInvalid as error:
        _refuse(backlog, error.messages)


def _save(
    project: Project, backlog: Backlog, access: ProjectAccess, *, dry_run: bool, **options: Any
) -> Imported:
    source = backlog.source
    if source.is_tracker:
        access = placing.within_reach(project, access)
    options |= {"recording": True, "dry_run": dry_run, "access": access}
    if not (source.is_tracker or backlog.blocking or backlog.choices.labels):
        saved = save_tasks(project, backlog.edits, **options)
        return Imported(backlog, saved, MergedRows(), dry_run)
    with locked_project(project.pk) as locked:  # merging reads what the save then replaces
        merge = merge_backlog(project, backlog, access)
        saved = save_tasks(project, merge.edits, **options)
        if dry_run or not source.is_tracker:
            return Imported(backlog, saved, merge, dry_run)
        placing.place_links(project, backlog, access, actor=options["actor"])
        if backlog.choices.remembered or backlog.choices.forget:
            choices = (locked.import_choices or {}) | {source.prefix: backlog.choices.remembered}
            Project.objects.filter(pk=project.pk).update(import_choices=choices)
    placing.place_links_elsewhere(project, backlog, access, actor=options["actor"])
    return Imported(backlog, saved, merge, dry_run)


def _refuse(backlog: Backlog, faults: list[str]) -> NoReturn:
    if len(faults) == 1:
        raise Invalid(faults[0])
    raise ManyInvalid(sorted(faults, key=lambda fault: _row_of(fault, backlog.name)))


def _row_of(fault: str, filename: str) -> int:
    found = re.match(r" row (\d+)", fault.removeprefix(filename))
    return int(found[1]) if found else 0
