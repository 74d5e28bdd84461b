"""The picture of a workflow."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from workflows import limits
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.traits import RELEASES
from workflows.validation import warnings_about


def picture(workflow: WorkflowSpec) -> dict[str, Any]:
    named = with_names_as_keys(workflow)
    return {
        "fault": named.fault,
        "warnings": [] if named.fault else warnings_about(named),
        "parked": parked_columns(workflow),
        "columns": [
            {
                "column": column,
                "waits_for": _waits_for(column),
                "steps": [step for step in workflow.steps if step.column == column.key],
            }
            for column in workflow.columns
        ],
    }


def with_names_as_keys(workflow: WorkflowSpec) -> WorkflowSpec:
    """Checks speak of keys, as files do. Given this, they speak of what a page shows."""
    columns, steps = _labels(workflow.columns), _labels(workflow.steps)
    return replace(
        workflow,
        key=workflow.name,
        columns=tuple(replace(c, key=columns[c.key]) for c in workflow.columns),
        steps=tuple(replace(s, key=steps[s.key], column=columns[s.column]) for s in workflow.steps),
    )


def _labels(parts: Sequence[ColumnSpec | StepSpec]) -> dict[str, str]:
    """By key, each one's name. If the names would not do as keys, the keys stay."""
    names = {part.key: part.name.strip()[: limits.KEY] or part.key for part in parts}
    if len(set(names.values())) < len(names):
        return {key: key for key in names}
    return names


def parked_columns(workflow: WorkflowSpec) -> dict[str, str]:
    """For each role, the names of the columns that play it."""
    names = {column.key: column.name for column in workflow.columns}
    return {
        role: ", ".join(names[key] for key in ([keys] if isinstance(keys, str) else keys or ()))
        for role, keys in asdict(workflow.parked).items()
    }


def _waits_for(column: ColumnSpec) -> str:
    return RELEASES[column.release] if column.release else ""
