"""One person's edits of a workflow, laid over those that somebody else saved meanwhile."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec

T = TypeVar("T")
Value = TypeVar("Value", WorkflowSpec, ColumnSpec, StepSpec)


def merge(base: WorkflowSpec, mine: WorkflowSpec, theirs: WorkflowSpec) -> WorkflowSpec:
    """Both were made from `base`. Where both changed one value, mine stands.

    The result may be invalid: my new step can be in a column that they removed.
    """
    versions = (base, mine, theirs)
    columns = _merge_keyed(_merge_column, *({c.key: c for c in w.columns} for w in versions))
    steps = _merge_keyed(_merge_fields, *({s.key: s for s in w.steps} for w in versions))
    return replace(_merge_fields(*versions), columns=tuple(columns), steps=tuple(steps))


def _pick(base: T, mine: T, theirs: T) -> T:
    return theirs if mine == base else mine


def _merge_fields(base: Value, mine: Value, theirs: Value) -> Value:
    names = [field.name for field in fields(base) if field.compare]
    picked = {name: _pick(*(getattr(v, name) for v in (base, mine, theirs))) for name in names}
    return replace(theirs, **picked)


def _merge_column(base: ColumnSpec, mine: ColumnSpec, theirs: ColumnSpec) -> ColumnSpec:
    traits = _merge_keyed(_pick, *(_traits(column) for column in (base, mine, theirs)))
    return replace(_merge_fields(base, mine, theirs), traits=traits)


def _traits(column: ColumnSpec) -> dict[str, Any]:
    if not column.settings:
        return {}  # it has none, or they are damaged
    return {entry["trait"]: entry for entry in column.traits}


def _merge_keyed(
    merge_one: Callable[[T, T, T], T],
    base: Mapping[str, T],
    mine: Mapping[str, T],
    theirs: Mapping[str, T],
) -> list[T]:
    merged = []
    for key in _order(list(base), list(mine), list(theirs)):
        if key in base and key in mine and key in theirs:
            merged.append(merge_one(base[key], mine[key], theirs[key]))
            continue
        part = _pick(base.get(key), mine.get(key), theirs.get(key))
        if part is not None:
            merged.append(part)
    return merged


def _order(base: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """Their order, unless I reordered. What only the other has goes after its neighbour there."""
    order, other = list(theirs), mine
    if [key for key in mine if key in base] != [key for key in base if key in mine]:
        order, other = list(mine), theirs
    position = 0
    for key in other:
        if key not in order:
            order.insert(position, key)
        position = order.index(key) + 1
    return order
