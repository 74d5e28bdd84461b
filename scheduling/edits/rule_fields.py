"""What is refused in a list of rules, in a file and in the admin alike."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from scheduling.planner import paths
from scheduling.tasks.edits import clean_labels
from workflows import limits
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, naming
from workflows.lookup import find_workflow
from workflows.rules import EVERY_TASK, PRIORITIES, RuleSpec


def check_rules(rules: Sequence[RuleSpec], workflows: Collection[WorkflowSpec]) -> list[RuleSpec]:
    """The rules as they would be stored, each with its workflow's id, or raise Invalid."""
    if len(rules) > limits.RULES:
        raise Invalid(f"there are {len(rules):,} rules; the limit is {limits.RULES} in one list")
    checked: dict[str, RuleSpec] = {}
    for number, rule in enumerate(rules, 1):
        with naming(f"rule {number}"):
            name = _name(rule.name)
        if name.casefold() in checked:
            raise Invalid(f'two rules are named "{name}"; rename one')
        with naming(f'rule "{name}"'):
            checked[name.casefold()] = check_rule(rule, workflows)
    return list(checked.values())


def check_rule(rule: RuleSpec, workflows: Collection[WorkflowSpec]) -> RuleSpec:
    workflow = find_workflow(workflows, rule.workflow)
    return replace(
        rule,
        name=_name(rule.name),
        workflow=workflow.key,
        workflow_id=workflow.id,
        labels=_labels(rule.labels),
        priorities=_priorities(rule.priorities),
        files=_globs(rule.files),
        share=_share(rule.share),
        steps=optional_steps(workflow, rule.steps),
    )


def optional_steps(workflow: WorkflowSpec, keys: Sequence[str] | None) -> tuple[str, ...] | None:
    """These optional steps in the workflow's order, or raise Invalid."""
    if keys is None:
        return None
    optional = [step.key for step in workflow.steps if step.optional]
    spellings = {key.casefold(): key for key in optional} | {key: key for key in optional}
    keys = [spellings.get(key) or spellings.get(key.casefold(), key) for key in keys]
    unknown = [key for key in keys if key not in optional]
    if unknown:
        raise Invalid(
            f'no optional step "{unknown[0]}" in workflow "{workflow.key}" '
            f"(it has: {', '.join(optional) or 'none'})"
        )
    return tuple(key for key in optional if key in keys)


def _name(name: str) -> str:
    return " ".join(limits.check_text("its name", name, limits.KEY, required=True).split())


def _labels(labels: Sequence[str]) -> tuple[str, ...]:
    cleaned = tuple(clean_labels(list(labels)).splitlines())
    if labels and not cleaned:
        raise Invalid("its labels are blank; give one, or leave them out to take every task")
    return cleaned


def _priorities(names: Sequence[str]) -> tuple[str, ...]:
    wanted = [limits.check_text("a priority", name, limits.KEY).strip().lower() for name in names]
    for name in wanted:
        if name not in PRIORITIES:
            raise Invalid(f'no priority "{name}" (there are: {", ".join(PRIORITIES)})')
    return tuple(dict.fromkeys(wanted))


def _globs(globs: Sequence[str]) -> tuple[str, ...]:
    if len(globs) > limits.RULE_GLOBS:
        raise Invalid(f"it lists {len(globs):,} globs; the limit is {limits.RULE_GLOBS}")
    return tuple(dict.fromkeys(map(_glob, globs)))


def _glob(text: str) -> str:
    glob = paths.normalise(text)
    if glob == "." or len(glob.splitlines()) > 1:
        raise Invalid(f"the glob {text!r} names no file; ** takes all of them")
    if glob.startswith("!"):
        raise Invalid(f'"{glob}": a glob cannot exclude; put a rule for those files above this one')
    if "{" in glob and paths.alternatives(glob) == [glob.partition("{")[0] + "**"]:
        raise Invalid(f'"{glob}" has over {paths.MAX_ALTERNATIVES} alternatives; split it')
    if text.strip().endswith(("/", "\\")):
        return glob + "/"
    return glob


def _share(share: object) -> int:
    if type(share) is not int or not 0 <= share <= EVERY_TASK:
        raise Invalid(f"its share must be a whole number from 0 to 100, not {str(share)[:50]}")
    return share
