"""What changed between two versions of a workflow, in words."""

from collections.abc import Iterator, Sequence

from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec

Part = ColumnSpec | StepSpec


def differences(old: WorkflowSpec, new: WorkflowSpec) -> Iterator[str]:
    for field in ("key", "name", "description"):
        if getattr(old, field) != getattr(new, field):
            yield f"changed the {field}"
    yield from _parts("column", old.columns, new.columns)
    yield from _parts("step", old.steps, new.steps)


def _parts(noun: str, old: Sequence[Part], new: Sequence[Part]) -> Iterator[str]:
    before = {part.key: part for part in old}
    after = {part.key: part for part in new}
    for key in before | after:
        if key not in after:
            yield f'removed {noun} "{key}"'
        elif key not in before:
            yield f'added {noun} "{key}"'
        elif before[key] != after[key]:
            yield f'changed {noun} "{key}"'
    if [key for key in before if key in after] != [key for key in after if key in before]:
        yield f"reordered the {noun}s"
