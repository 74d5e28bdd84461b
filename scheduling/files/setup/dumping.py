"""The whole set-up as plain values, in an order that no database's collation or ids affect."""

from operator import attrgetter
from typing import Any

from scheduling.edits.budgets import stored_budget
from scheduling.edits.rules import Workflows, read_rules
from scheduling.edits.settings import GROUPS, LIMITS, PROMPTS, OverrideKey, stored_values
from scheduling.files.setup.schema import SPARE, TRAIT_SETTINGS, RuleEntry, StepEntry
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.locks import consistent_reads
from workflows.models import ProjectConfig, TeamConfig, Workflow
from workflows.traits import settings_by_name

Values = dict[str, Any]


def dump_setup() -> Values:
    """A workflow or project gives even its empty settings, since those left out are left alone."""
    with consistent_reads():
        stored = sorted(Workflow.objects.defer("source"), key=attrgetter("key"))
        workflows = {workflow.pk: workflow.spec() for workflow in stored}
        rows = ProjectConfig.objects.select_related("project", "default_workflow", *GROUPS)
        configs = sorted(rows.defer("default_workflow__source"), key=attrgetter("project.key"))
        with_a_budget = TeamConfig.objects.exclude(budget=None)
        teams = set(with_a_budget.values_list("group__name", flat=True))
        teams.update(config.team.name for config in configs if config.team)
        return {
            "budget": stored_budget(),
            "teams": {name: {"budget": stored_budget(name)} for name in sorted(teams)},
            "workflows": {workflow.key: _workflow(workflow) for workflow in workflows.values()},
            "rules": _rules(None, workflows),
            "projects": {config.project.key: _project(config, workflows) for config in configs},
        }


def _workflow(workflow: WorkflowSpec) -> Values:
    if workflow.fault:
        raise Invalid(f"{workflow.fault}; mend it in the editor first")
    steps = [StepEntry.of(step) for step in workflow.steps]
    return {
        "name": workflow.name,
        "description": workflow.description,
        "columns": [_column(column) for column in workflow.columns],
        "steps": [step.model_dump(mode="json", exclude_defaults=True) for step in steps],
    }


def _column(column: ColumnSpec) -> Values:
    traits = {}
    for name, settings in settings_by_name(column.traits).items():
        known = TRAIT_SETTINGS.get(name, settings)
        traits[name] = _sorted({k if k in known else SPARE + k: v for k, v in settings.items()})
    return {"key": column.key, "name": column.name or column.key, "traits": traits}


def _rules(project: str | None, workflows: Workflows) -> list[Values]:
    rules = [RuleEntry.model_construct(**RuleEntry.of(r)) for r in read_rules(project, workflows)]
    return [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]


def _project(config: ProjectConfig, workflows: Workflows) -> Values:
    settings: Values = {}
    overrides: Values = {LIMITS: {}, PROMPTS: {}}
    for name, value in stored_values(config).items():
        if isinstance(name, OverrideKey):
            overrides[name.kind].setdefault(name.workflow, {})[name.key] = value
        else:
            settings[name] = value
    return {**settings, **_sorted(overrides), "rules": _rules(config.project.key, workflows)}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted(item) for item in value]
    return value
