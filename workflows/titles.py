"""What to call a workflow where it stands beside others: names need not be unique."""

from collections import Counter
from collections.abc import Collection, Iterable

from workflows.definition import WorkflowSpec
from workflows.models import Workflow


def titles(workflows: Collection[Workflow | WorkflowSpec] | None = None) -> dict[int, str]:
    """By id, each one's name, followed by its key if another has the same name.

    Without `workflows`, it reads all of them, in the order of their names.
    """
    if workflows is None:
        workflows = list(Workflow.objects.only("key", "name"))
    bearers = Counter(_folded(workflow.name) for workflow in workflows)
    found = {}
    for workflow in workflows:
        found[workflow.id] = workflow.name
        if bearers[_folded(workflow.name)] > 1:
            found[workflow.id] += f" ({workflow.key})"
    return found


def full_title(workflow: Workflow | WorkflowSpec) -> str:
    """With the key that commands and files know it by. For wherever a workflow is chosen."""
    if _folded(workflow.name) == _folded(workflow.key):
        return workflow.name
    return f"{workflow.name} ({workflow.key})"


def workflow_choices(workflows: Iterable[Workflow | WorkflowSpec]) -> dict[str, str]:
    """Each one's full title by its key, in the order of the titles."""
    ordered = sorted(workflows, key=lambda workflow: _folded(full_title(workflow)))
    return {workflow.key: full_title(workflow) for workflow in ordered}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
