"""The file's workflows, as the saves that would make the site match them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from scheduling.edits.workflows import relocating
from scheduling.edits.workflows.proposals import Save
from scheduling.edits.workflows.saving import as_stored
from scheduling.files.setup.reading import WorkflowEntry
from scheduling.files.setup.stored import traits_by_name
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Conflict, Invalid, Problems
from workflows.models import Workflow
from workflows.validation import check_key, check_workflow

Moves = Mapping[str, Mapping[str, str]]  # by workflow, where each removed column's tasks go


def workflow_saves(entries: Sequence[WorkflowEntry], moves: Moves) -> list[Save]:
    """One for each workflow that is new or differs. A graph from Fusion stays with its workflow."""
    unknown = sorted(moves.keys() - {entry.key for entry in entries})
    if unknown:
        raise Invalid(f'--move names the workflow "{unknown[0]}", which is not in the file')
    saves, problems = [], Problems()
    for entry in entries:
        with problems.noting(entry.where):
            stored = Workflow.objects.filter(key=check_key("its key", entry.key)).first()
            old = stored.spec() if stored else None
            new = _over(old, entry)
            check_workflow(new)
            if old is None or as_stored(old) != new:
                destinations = moves.get(entry.key, {})
                _check_moves(old, new, destinations)
                saves.append(Save(new, replacing=stored, destinations=destinations))
    problems.refuse_if_any()
    return saves


def _over(old: WorkflowSpec | None, entry: WorkflowEntry) -> WorkflowSpec:
    if old is None and entry.columns is None:
        raise Invalid('there is no such workflow yet, so it needs "columns"')
    new = old or WorkflowSpec(entry.key, entry.key, ())
    if entry.name is not None:
        new = replace(new, name=entry.name or entry.key)
    if entry.description is not None:
        new = replace(new, description=entry.description)
    if entry.columns is not None:
        new = replace(new, columns=tuple(_as_spelled(column, new) for column in entry.columns))
    if entry.steps is not None:
        new = replace(new, steps=tuple(_in_its_column(step, new) for step in entry.steps))
    return as_stored(new)


def _in_its_column(step: StepSpec, workflow: WorkflowSpec) -> StepSpec:
    """A column that cannot be found is left for the workflow's check to refuse."""
    with suppress(Invalid):
        return replace(step, column=workflow.column(step.column).key)
    return step


def _as_spelled(column: ColumnSpec, old: WorkflowSpec) -> ColumnSpec:
    """Traits that mean the same as the stored ones are no change, however those are spelled."""
    for stored in old.columns:
        comparable = stored.key == column.key and stored.settings
        if comparable and traits_by_name(stored) == traits_by_name(column):
            return replace(column, traits=stored.traits)
    return column


def _check_moves(old: WorkflowSpec | None, new: WorkflowSpec, moves: Mapping[str, str]) -> None:
    if old is None:
        return
    for column, count in relocating.displaced_columns(old, new).items():
        if column.key not in moves:
            raise Conflict(
                f'column "{column.key}" holds {count} task(s); '
                f"say where they go with --move {new.key}.{column.key}=COLUMN"
            )
    relocating.after_edit(old, new, moves)
