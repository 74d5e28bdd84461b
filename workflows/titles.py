"""The titles of several workflows, for lists and menus."""

from collections.abc import Iterable

from workflows.definition import WorkflowSpec
from workflows.models import Workflow


def titles(workflows: Iterable[Workflow | WorkflowSpec] | None = None) -> dict[int, str]:
    """By id. Without `workflows`, it reads all of them, in the order of their names."""
    if workflows is None:
        workflows = Workflow.objects.only("key", "name")
    return {workflow.id: workflow.title for workflow in workflows}


def workflow_choices(workflows: Iterable[Workflow | WorkflowSpec]) -> dict[str, str]:
    """By key, in the order of the titles."""
    ordered = sorted(workflows, key=lambda workflow: workflow.title.casefold())
    return {workflow.key: workflow.title for workflow in ordered}
