"""The whole set-up as plain values, in an order that no database's collation or ids affect."""

from operator import attrgetter
from typing import Any

from scheduling.edits.rules import read_rules
from scheduling.files.setup.stored import stored_limits, stored_prompts, traits_by_name
from scheduling.files.setup.trait_settings import spell_settings
from scheduling.readers.explain import consistent_reads
from workflows.columns import ColumnSpec
from workflows.definition import Action, StepSpec, WorkflowSpec
from workflows.exceptions import Invalid
from workflows.models import ProjectConfig, Workflow
from workflows.rules import EVERY_TASK, RuleSpec

Values = dict[str, Any]


def dump_setup() -> Values:
    """A workflow or project gives even its empty settings, since those left out are left alone."""
    with consistent_reads():
        workflows = sorted(Workflow.objects.defer("source"), key=attrgetter("key"))
        configs = ProjectConfig.objects.select_related("project", "default_workflow")
        by_key = {
            config.project.key: config for config in configs.defer("default_workflow__source")
        }
        return {
            "workflows": {workflow.key: _workflow(workflow.spec()) for workflow in workflows},
            "rules": [_rule(rule) for rule in read_rules(None)],
            "projects": {key: _project(by_key[key]) for key in sorted(by_key)},
        }


def _workflow(workflow: WorkflowSpec) -> Values:
    if workflow.fault:
        raise Invalid(f"{workflow.fault}; mend it in the editor first")
    return {
        "name": workflow.name,
        "description": workflow.description,
        "columns": [_column(column) for column in workflow.columns],
        "steps": [_step(step) for step in workflow.steps],
    }


def _column(column: ColumnSpec) -> Values:
    traits = {
        name: _sorted(spell_settings(name, settings))
        for name, settings in traits_by_name(column).items()
    }
    return {"key": column.key, "name": column.name or column.key, "traits": traits}


def _step(step: StepSpec) -> Values:
    values: Values = {"key": step.key}
    if step.name:
        values["name"] = step.name
    values["column"] = step.column
    if step.optional:
        values["optional"] = True
    if not step.default_on:
        values["default_on"] = False
    if step.action != Action.PROMPT:
        values["action"] = step.action
    return values | {"prompt": step.prompt}


def _rule(rule: RuleSpec) -> Values:
    values: Values = {"name": rule.name}
    conditions = {"labels": rule.labels, "priorities": rule.priorities, "files": rule.files}
    values |= {name: list(listed) for name, listed in conditions.items() if listed}
    if rule.share != EVERY_TASK:
        values["share"] = rule.share
    values["workflow"] = rule.workflow
    if rule.steps is not None:
        values["steps"] = list(rule.steps)
    return values


def _project(config: ProjectConfig) -> Values:
    return {
        "name": config.project.name,
        "default_workflow": config.default_workflow.key,
        "max_concurrent": config.max_concurrent,
        "paused": config.paused,
        "max_send_backs": config.max_send_backs,
        "repository": config.repository,
        "limits": _sorted(stored_limits(config.pk)),
        "prompts": _sorted(stored_prompts(config.pk)),
        "rules": [_rule(rule) for rule in read_rules(config.project)],
    }


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted(item) for item in value]
    return value
