"""What to call a workflow: by its name, and by the key that commands and files know it by."""

from collections.abc import Iterable

from workflows.definition import WorkflowSpec
from workflows.models import Workflow


def full_title(workflow: Workflow | WorkflowSpec) -> str:
    if _folded(workflow.name) == _folded(workflow.key):
        return workflow.name
    return f"{workflow.name} ({workflow.key})"


def titles(workflows: Iterable[Workflow | WorkflowSpec] | None = None) -> dict[int, str]:
    """Each one's full title by its id. Without `workflows`, it reads all, in the order of names."""
    if workflows is None:
        workflows = Workflow.objects.only("key", "name")
    return {workflow.id: full_title(workflow) for workflow in workflows}


def workflow_choices(workflows: Iterable[Workflow | WorkflowSpec]) -> dict[str, str]:
    """Each one's full title by its key, in the order of the titles."""
    ordered = sorted(workflows, key=lambda workflow: _folded(full_title(workflow)))
    return {workflow.key: full_title(workflow) for workflow in ordered}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
