"""The whole set-up as plain values, in an order that no database's collation or ids affect."""

from operator import attrgetter
from typing import Any

from scheduling.edits.budgets import stored_budget
from scheduling.edits.rules import read_rules
from scheduling.edits.settings import (
    LIMITS,
    PROMPTS,
    OverrideKey,
    StoredConfig,
    as_written,
    read_configs,
)
from scheduling.files.setup.schema import SPARE, TRAIT_SETTINGS, RuleEntry, StepEntry
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.locks import consistent_reads
from workflows.models import ProjectConfig, Rule, TeamConfig, Workflow
from workflows.rules import RuleSpec
from workflows.traits import settings_by_name

Values = dict[str, Any]


def dump_setup() -> Values:
    """A workflow or project gives even its empty settings, since those left out are left alone."""
    with consistent_reads():
        stored = sorted(Workflow.objects.defer("source"), key=attrgetter("key"))
        workflows = {workflow.pk: workflow.spec() for workflow in stored}
        configs = read_configs(ProjectConfig.objects.all())
        rules = {
            project: _rules(read_rules(project, workflows, its_rules))
            for project, its_rules in Rule.objects.by_project().items()
        }
        budgets = dict(TeamConfig.objects.exclude(budget=None).values_list("group__name", "budget"))
        teams = {*budgets, *filter(None, (each.values["team"] for each in configs.values()))}
        return {
            "budget": stored_budget(),
            "teams": {name: {"budget": as_written(budgets.get(name))} for name in sorted(teams)},
            "workflows": {workflow.key: _workflow(workflow) for workflow in workflows.values()},
            "rules": rules.get(None, []),
            "projects": {
                key: _project(configs[key]) | {"rules": rules.get(key, [])}
                for key in sorted(configs)
            },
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


def _rules(rules: list[RuleSpec]) -> list[Values]:
    entries = [RuleEntry.model_construct(**RuleEntry.of(rule)) for rule in rules]
    return [entry.model_dump(mode="json", exclude_defaults=True) for entry in entries]


def _project(stored: StoredConfig) -> Values:
    settings: Values = {}
    overrides: Values = {LIMITS: {}, PROMPTS: {}}
    for name, value in stored.values.items():
        if isinstance(name, OverrideKey):
            overrides[name.kind].setdefault(name.workflow, {})[name.key] = value
        else:
            settings[name] = value
    return {**settings, **_sorted(overrides)}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted(item) for item in value]
    return value
