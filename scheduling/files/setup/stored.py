"""The set-up as it stands in the database, by key."""

from typing import Any

from workflows.columns import ColumnSpec
from workflows.models import ColumnLimit, PromptOverride

ByKey = dict[str, dict[str, Any]]  # by the key of a workflow, and then of its column or step


def stored_limits(project_id: int) -> ByKey:
    found: ByKey = {}
    rows = ColumnLimit.objects.filter(config=project_id).select_related("column__workflow")
    for row in rows.defer("column__workflow__source"):
        if row.column.spec().active:  # any other has no effect, and could not be set again
            found.setdefault(row.column.workflow.key, {})[row.column.key] = row.limit
    return found


def stored_prompts(project_id: int) -> ByKey:
    found: ByKey = {}
    rows = PromptOverride.objects.filter(config=project_id)
    for workflow, step, text in rows.values_list("step__workflow__key", "step__key", "text"):
        if text.strip():
            found.setdefault(workflow, {})[step] = text
    return found


def traits_by_name(column: ColumnSpec) -> dict[str, Any]:
    """The settings of each trait."""
    return {entry["trait"]: entry.get("config") or {} for entry in column.traits}
