"""The workflows whose merges ask for approval only for want of a waiver."""

from collections.abc import Collection, Mapping, Sequence

from workflows.definition import WorkflowSpec
from workflows.rules import RuleSpec


def wanting_a_waiver(
    workflows: Mapping[int, WorkflowSpec], followed: Collection[int], rules: Sequence[RuleSpec]
) -> list[WorkflowSpec]:
    """Of a project with these rules, whose tasks follow, or by default would, these workflows."""
    if any(rule.auto_merge for rule in rules):
        return []
    in_use = {*followed, *(rule.workflow_id for rule in rules)}
    return [
        workflow
        for pk, workflow in workflows.items()
        if pk in in_use and not workflow.final_review and any(s.merges for s in workflow.steps)
    ]


def advice(project: str, workflow: WorkflowSpec) -> str:
    return (
        f'In {project}, "{workflow.title}" merges with no review by a person, and '
        "no waiver covers it, so each merge will ask for approval. To merge without asking, add "
        "a rule with auto_merge."
    )
