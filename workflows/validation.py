"""What is refused in a workflow, and what draws a warning, in a file and in the admin alike."""

import json
import re

from workflows import limits
from workflows.column_checks import check_columns, check_unique
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.limits import check_text
from workflows.needs import clean_needs

_PLACEHOLDER = re.compile(r"\{\{\s*[\w.-]{1,100}\s*\}\}")
_ESCAPED_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


def check_key(what: str, key: str) -> str:
    """Return the key of a project or workflow if it can stand in a URL and a command."""
    check_text(what, key, limits.KEY, required=True)
    if not re.fullmatch(r"\w[\w-]*", key):
        raise Invalid(f'{what} "{key}" must be letters, digits, "_" and (not first) "-"')
    return key


def check_workflow(workflow: WorkflowSpec) -> None:
    """Raise Invalid at the first thing that stops this workflow from being stored."""
    check_text("the workflow's name", workflow.name, limits.NAME, required=True)
    check_key("the workflow's key", workflow.key)
    check_text("the workflow's description", workflow.description, limits.TEXT)
    check_columns(workflow.columns)
    for column in workflow.columns:
        check_text(f'the name of column "{column.key}"', column.name, limits.NAME)
        _check_storable(column)
    _check_steps(workflow)


def _check_storable(column: ColumnSpec) -> None:
    what = f'the traits of column "{column.key}"'
    try:
        stored = json.dumps(column.traits, allow_nan=False)
    except ValueError as error:
        raise Invalid(f"{what} contain a number that is too large") from error
    if _ESCAPED_NUL.search(check_text(what, stored, limits.TEXT)):
        raise Invalid(f"{what} contain a NUL character; remove it")


def _check_steps(workflow: WorkflowSpec) -> None:
    if len(workflow.steps) > limits.STEPS:
        raise Invalid(f"it has {len(workflow.steps)} steps; the limit is {limits.STEPS}")
    column_keys = {column.key for column in workflow.columns}
    for number, step in enumerate(workflow.steps, 1):
        check_text(f"the key of step {number}", step.key, limits.KEY, required=True)
        check_text(f'the name of step "{step.key}"', step.name, limits.NAME)
        check_text(f'the prompt of step "{step.key}"', step.prompt, limits.TEXT, required=True)
        clean_needs([step.needs])
        if step.column not in column_keys:
            raise Invalid(f'step "{step.key}" is in the unknown column "{step.column}"')
    check_unique("step", (step.key for step in workflow.steps))


def warnings_about(workflow: WorkflowSpec) -> list[str]:
    """What is allowed in this workflow, but probably not meant."""
    warnings = []
    if not (last := workflow.columns[-1]).terminal:
        warnings.append(f'it ends in "{last.key}", which is not terminal: tasks never finish there')
    reached = workflow.way_from(workflow.start)
    for column in workflow.columns:
        if not column.terminal and column not in reached:
            warnings.append(f'no task reaches "{column.key}", unless a person moves it there')
    for step in workflow.steps:
        if found := dict.fromkeys(_PLACEHOLDER.findall(step.prompt)):
            warnings.append(
                f'step "{step.key}" has unfilled placeholders, which agents get as they are: '
                + ", ".join(found)
            )
    return warnings
