"""A rule's fields, and what is refused in them: in a file and in the admin alike."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from django.contrib.auth.models import Group
from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError
from pydantic_core import PydanticCustomError

from scheduling.planner import paths
from scheduling.tasks.edits import clean_labels, split_list
from workflows import limits
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, Problems, naming
from workflows.lookup import find_workflow
from workflows.needs import clean_needs
from workflows.rules import EVERY_TASK, PRIORITIES, RuleSpec


def refusal(cause: str, *keys: str) -> PydanticCustomError:
    """For a validator. `keys` lead from the value that it was given to the faulty one."""
    return PydanticCustomError("refused", "{cause}", {"cause": cause, "keys": keys})


def checked_by(check: Callable[[Any], Any]) -> AfterValidator:
    def validate(value: Any) -> Any:
        try:
            return check(value)
        except Invalid as error:
            raise refusal(str(error)) from error

    return AfterValidator(validate)


def _as_list(value: object) -> object:
    return (split_list(value) or [value]) if isinstance(value, str) else value


Texts = Annotated[Sequence[str], BeforeValidator(_as_list)]  # one text is split at its commas


def _name(name: str) -> str:
    return " ".join(limits.check_text("its name", name, limits.KEY, required=True).split())


def _group(name: str) -> str:
    return " ".join(limits.check_text("approvers", name, limits.NAME).splitlines()).strip()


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
        raise Invalid(f'"{glob}": a glob cannot exclude; use except_files')
    if "{" in glob and paths.alternatives(glob) == [glob.partition("{")[0] + "**"]:
        raise Invalid(f'"{glob}" has over {paths.MAX_ALTERNATIVES} alternatives; split it')
    if text.strip().endswith(("/", "\\")):
        return glob + "/"
    return glob


def _share(share: object) -> int:
    if type(share) is not int or not 0 <= share <= EVERY_TASK:
        raise Invalid(f"its share must be a whole number from 0 to 100, not {str(share)[:50]}")
    return share


Needs = Annotated[Texts, checked_by(lambda needs: tuple(clean_needs(needs).splitlines()))]


class RuleFields(BaseModel):
    """In the order in which `dump` writes them. The names are those of `RuleSpec`."""

    name: Annotated[str, checked_by(_name)]
    labels: Annotated[Texts, checked_by(_labels)] = ()
    not_labels: Annotated[Texts, checked_by(_labels)] = ()
    priorities: Annotated[Texts, checked_by(_priorities)] = ()
    files: Annotated[Texts, checked_by(_globs)] = ()
    except_files: Annotated[Texts, checked_by(_globs)] = ()
    only_files: Annotated[Texts, checked_by(_globs)] = ()
    share: Annotated[int, checked_by(_share)] = EVERY_TASK
    workflow: Annotated[str, BeforeValidator(lambda key: key or "")] = ""
    steps: Texts | None = None
    approval: bool = False
    approvers: Annotated[str, checked_by(_group)] = ""
    auto_merge: bool = False
    needs: Needs = ()

    @classmethod
    def of(cls, rule: RuleSpec) -> dict[str, Any]:
        return {name: getattr(rule, name) for name in cls.model_fields}


def check_rule(rule: RuleSpec, workflows: Collection[WorkflowSpec]) -> RuleSpec:
    """The rule as it would be stored, with its workflow's id, or raise Invalid."""
    try:
        rule = RuleSpec(**dict(RuleFields(**RuleFields.of(rule))))
    except ValidationError as error:
        raise Invalid(error.errors()[0]["msg"]) from error
    if rule.except_files and not rule.files:
        raise Invalid(
            'except_files needs files as well; to match every other file, put "**" in files'
        )
    if rule.auto_merge:
        return _check_waiver(rule)
    if not rule.workflow:
        return _check_requirement(rule, workflows)
    if rule.approval or rule.approvers or rule.needs:
        raise Invalid(
            "only a requirement asks for approval or has needs; put them in a rule with no workflow"
        )
    workflow = find_workflow(workflows, rule.workflow)
    steps = workflow.optional_steps(rule.steps)
    return replace(rule, workflow=workflow.key, workflow_id=workflow.id, steps=steps)


def _check_waiver(rule: RuleSpec) -> RuleSpec:
    waiver = RuleSpec(rule.name, only_files=rule.only_files, auto_merge=True)
    for name, value in RuleFields.of(replace(rule, steps=rule.steps or None)).items():
        if value != getattr(waiver, name):
            raise Invalid(
                f"a waiver (auto_merge) can have only_files and nothing else, so remove {name}: "
                "it is judged by the paths that git reports alone"
            )
    return waiver


def _check_requirement(rule: RuleSpec, workflows: Collection[WorkflowSpec]) -> RuleSpec:
    if not (rule.approval or rule.approvers or rule.steps or rule.needs):
        raise Invalid(
            "it needs a workflow; or, to be a requirement, approval, approvers, steps or needs; "
            "or, to be a waiver, auto_merge"
        )
    if rule.share != EVERY_TASK:
        raise Invalid("a requirement applies to every task that matches, so it can have no share")
    if len(rule.steps or ()) > limits.STEPS:
        raise Invalid(f"it requires more than the limit of {limits.STEPS} steps")
    keys = [step.key for workflow in workflows for step in workflow.steps]
    spellings = {key.casefold(): key for key in keys} | {key: key for key in keys}
    steps = []
    for key in rule.steps or ():
        key = limits.check_text("a step", key, limits.KEY, required=True).strip()
        steps.append(spellings.get(key) or spellings.get(key.casefold(), key))
    return replace(rule, steps=tuple(dict.fromkeys(steps)) or None)


def warnings_about(rule: RuleSpec, workflows: Collection[WorkflowSpec]) -> Iterator[str]:
    """What is allowed in a rule, but seldom meant."""
    for label in (*rule.labels, *rule.not_labels):
        if label.startswith("!") or "*" in label:
            yield (
                f'rule "{rule.name}": the label "{label}" is plain text, with no wildcard or '
                "negation; list each label, and leave tasks out with not_labels"
            )
    if rule.auto_merge and not rule.only_files:
        yield (
            f'rule "{rule.name}" waives every file: whatever an agent writes is merged unseen, '
            "unless the task's workflow has a final review or a requirement asks for approval"
        )
    if rule.approvers and not Group.objects.filter(name=rule.approvers, user__is_active=True):
        yield (
            f'rule "{rule.name}": no group "{rule.approvers}" has a member, '
            "so nobody can approve the tasks that it matches until you add one"
        )
    known = {step.key for workflow in workflows for step in workflow.steps}
    for key in rule.steps or ():
        if key not in known:
            yield (
                f'rule "{rule.name}": no workflow has the step "{key}", '
                "so a person must approve each task that it matches"
            )


def check_rules(
    rules: Sequence[RuleSpec], workflows: Collection[WorkflowSpec], places: Sequence[str] = ()
) -> list[RuleSpec]:
    """The same for a list. `places` say where each rule stands in a file."""
    places = places or [_place(number, rule.name) for number, rule in enumerate(rules, 1)]
    if len(rules) > limits.RULES:
        with naming(places[limits.RULES]):
            raise Invalid(
                f"there are {len(rules):,} rules; the limit is {limits.RULES} in one list"
            )
    checked: dict[str, RuleSpec] = {}
    problems = Problems()
    for rule, place in zip(rules, places, strict=True):
        with problems.noting(place):
            rule = check_rule(rule, workflows)
            if checked.setdefault(rule.name.casefold(), rule) is not rule:
                raise Invalid(f'two rules are named "{rule.name}"; rename one')
    problems.refuse_if_any()
    return list(checked.values())


def _place(number: int, name: str) -> str:
    return f'rule "{name[: limits.KEY]}"' if name.strip() else f"rule {number}"
