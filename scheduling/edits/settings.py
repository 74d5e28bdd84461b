"""A project's settings and overrides as one flat map: what is stored, allowed, and said of each."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from scheduling.edits.differences import Difference
from workflows import limits
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.lookup import find_workflow
from workflows.models import ColumnLimit, ProjectConfig, PromptOverride
from workflows.repository import among

MAX_SEND_BACKS = 1_000
MAX_GROUP_NAME = 150  # as Django has it
LIMITS, PROMPTS = "limits", "prompts"

_REPOSITORY = re.compile(r"(?:https://[^/\s]+/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


class OverrideKey(NamedTuple):
    """Names a column's limit or a step's prompt. Its value None stands for no override."""

    kind: str  # LIMITS or PROMPTS
    workflow: str
    key: str


Name = str | OverrideKey
Values = dict[Name, Any]


class Setting(NamedTuple):
    label: str
    check: Callable[[Any], Any]  # returns the value to store, or raises Invalid
    moves_tasks: bool = False  # the planner's `Config` has a field of the same name
    reserved: bool = False  # the project's own team may not change it


def _check_send_backs(number: object) -> int:
    if type(number) is not int or not 1 <= number <= MAX_SEND_BACKS:
        raise Invalid(
            f"max send-backs must be a whole number from 1 to {MAX_SEND_BACKS:,}, not {number!r}"
        )
    return number


def _check_review_limit(number: object) -> int | None:
    return None if number is None else limits.check_count("max in review", number)


def _check_urgent_slots(number: object) -> int:
    return 0 if number in (None, 0) else limits.check_count("urgent slots", number)


def _check_repository(text: str) -> str:
    """As owner/name, which is also taken from the repository's address."""
    text = limits.check_text("the repository", text, limits.NAME).strip()
    if not text:
        return ""
    match = _REPOSITORY.fullmatch(text)
    if not match:
        raise Invalid(f'the repository must be written as owner/name, not "{text}"')
    return match[1]


def _check_amount(what: str, number: Any) -> Any:
    if number is not None and not (type(number) in (int, float) and 0 <= number <= limits.COST):
        raise Invalid(f"{what} must be from 0 to {limits.COST:,}, or none, not {number!r}")
    return as_written(number)


def as_written(value: Any) -> Any:
    """300 for 300.0."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _check_group(name: str | None) -> str | None:
    return limits.check_text("a group's name", name or "", MAX_GROUP_NAME).strip() or None


# Besides these there are the project's "name", and "default_workflow", which is given by key.
SETTINGS = {
    "max_concurrent": Setting(
        "max concurrent", partial(limits.check_count, "max concurrent"), True
    ),
    "max_in_review": Setting("max in review", _check_review_limit, True),
    "urgent_slots": Setting("urgent slots", _check_urgent_slots, True),
    "paused": Setting("state", bool, True),
    "max_send_backs": Setting("max send-backs", _check_send_backs),
    "repository": Setting("repository", _check_repository),
    "budget": Setting("budget", partial(_check_amount, "the budget"), reserved=True),
    "max_task_cost": Setting("max task cost", partial(_check_amount, "max task cost")),
    "team": Setting("team", _check_group, reserved=True),
    "viewers": Setting("viewers", _check_group, reserved=True),
}
RESERVED = {name for name, setting in SETTINGS.items() if setting.reserved}
GROUPS = ("team", "viewers")  # given by name; one that does not exist is made


class StoredConfig(NamedTuple):
    config: ProjectConfig
    values: Values


def read_configs(configs: QuerySet[ProjectConfig]) -> dict[str, StoredConfig]:
    """By their projects' keys, in three queries however many."""
    rows = configs.select_related("project", *GROUPS).annotate(default=F("default_workflow__key"))
    found = {row.pk: StoredConfig(row, own_values(row, row.default)) for row in rows}
    column_limits = ColumnLimit.objects.filter(config__in=among(found)).order_by("id")
    for pk, workflow, key, traits, limit in column_limits.values_list(
        "config", "column__workflow__key", "column__key", "column__traits", "limit"
    ):
        if ColumnSpec(key, key, traits).active:  # any other has no effect
            found[pk].values[OverrideKey(LIMITS, workflow, key)] = limit
    prompts = PromptOverride.objects.filter(config__in=among(found)).order_by("id")
    for pk, workflow, key, text in prompts.values_list(
        "config", "step__workflow__key", "step__key", "text"
    ):
        if text.strip():
            found[pk].values[OverrideKey(PROMPTS, workflow, key)] = text
    return {stored.config.project.key: stored for stored in found.values()}


def own_values(config: ProjectConfig, default_workflow: str | None) -> Values:
    """All but its overrides."""
    values: Values = {"name": config.project.name, "default_workflow": default_workflow}
    values |= {name: as_written(getattr(config, name)) for name in SETTINGS}
    return values | {name: values[name] and values[name].name for name in GROUPS}


def check_value(name: Name, value: Any, workflows: Collection[WorkflowSpec]) -> tuple[Name, Any]:
    """Both as they are stored, or raise Invalid."""
    if isinstance(name, OverrideKey):
        return _check_override(name, value, find_workflow(workflows, name.workflow))
    if name == "name":
        return name, limits.check_text("the project's name", value, limits.NAME)
    if name == "default_workflow":
        return name, find_workflow(workflows, value).key
    return name, SETTINGS[name].check(value)


def _check_override(name: OverrideKey, value: Any, workflow: WorkflowSpec) -> tuple[Name, Any]:
    if name.kind == LIMITS:
        column = workflow.column(name.key)
        if value is not None and not column.active:
            raise Invalid(f'"{column.name}" is no working or review column, so it has no limit')
        if value is not None:
            limits.check_count(f"the limit of {column.name}", value)
        return OverrideKey(LIMITS, workflow.key, column.key), value
    keys = [step.key for step in workflow.steps]
    if name.key not in keys:
        has = ", ".join(keys) or "none"
        raise Invalid(f'no step "{name.key}" in workflow "{workflow.key}" (it has: {has})')
    text = limits.check_text(f"the prompt of {name.key}", value or "", limits.TEXT)
    return name._replace(workflow=workflow.key), text if text.strip() else None


def is_same(name: Name, one: Any, other: Any) -> bool:
    """Forms and files put space round a prompt."""
    if isinstance(name, OverrideKey) and name.kind == PROMPTS:
        return (one or "").strip() == (other or "").strip()
    return bool(one == other)


def describe(name: Name, old: Any, new: Any, words: dict[Name, str]) -> tuple[str, Difference]:
    """A phrase for a summary, and the values. `words` are for workflows' keys and for overrides."""
    if isinstance(name, OverrideKey):
        part = words.get(name, f"{name.workflow}.{name.key}")
        what = f"the {name.kind.removesuffix('s')} of {part}"
        difference = Difference(what, str(old or ""), str(new or ""))
        if new is None:
            return f"reset {what}", difference
        return f"set {what} to {new}" if name.kind == LIMITS else f"overrode {what}", difference
    if name == "name":
        return f'named it "{new}"', Difference("name", old, new)
    if name == "default_workflow":
        old, new = words.get(old, old or ""), words.get(new, new)
        return f"set the default workflow to {new}", Difference("default workflow", old, new)
    label = SETTINGS[name].label
    if name == "paused":
        states = {True: "paused", False: "running"}
        return "paused" if new else "resumed", Difference(label, states[old], states[new])
    old, new = ("none" if value is None else str(value) for value in (old, new))
    return f"{label} from {old or 'any'} to {new or 'any'}", Difference(label, old, new)
