"""What a set-up file says. None stands for what it leaves out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from scheduling.edits.configs import ConfigEdit
from scheduling.files.setup.nodes import Node
from scheduling.files.setup.parsing import parse_yaml
from scheduling.files.setup.trait_settings import read_settings
from workflows import traits
from workflows.columns import ColumnSpec
from workflows.definition import Action, StepSpec
from workflows.exceptions import Problems, naming
from workflows.rules import EVERY_TASK, RuleSpec

T = TypeVar("T")

_WORKFLOW = ("name", "description", "columns", "steps")
_COLUMN = ("key", "name", "traits")
_STEP = ("key", "name", "column", "prompt", "optional", "default_on", "action")
_RULE = ("name", "labels", "priorities", "files", "share", "workflow", "steps")
_PROJECT = (
    "name", "default_workflow", "max_concurrent", "paused", "max_send_backs", "repository",
    "limits", "prompts", "rules",
)  # fmt: skip


@dataclass(frozen=True)
class WorkflowEntry:
    where: str
    key: str
    name: str | None
    description: str | None
    columns: tuple[ColumnSpec, ...] | None
    steps: tuple[StepSpec, ...] | None


class RuleList(NamedTuple):
    where: str
    rules: list[tuple[str, RuleSpec]]  # each with where it stands


class OverrideEntry(NamedTuple, Generic[T]):
    where: str
    workflow: str
    key: str  # of a column or a step
    value: T


@dataclass(frozen=True)
class ProjectEntry:
    where: str
    key: str
    edit: ConfigEdit  # without the overrides, whose ids may not exist yet
    limits: list[OverrideEntry[int]] | None
    prompts: list[OverrideEntry[str]] | None
    rules: RuleList | None


@dataclass(frozen=True)
class Setup:
    workflows: list[WorkflowEntry]
    rules: RuleList | None
    projects: list[ProjectEntry]


def read_setup(data: bytes) -> Setup:
    """Or raise Invalid, with a fault of each workflow, list of rules and project that has any."""
    top = parse_yaml(data).without_spares().fields(("workflows", "rules", "projects"))
    problems = Problems()
    workflows = _each(top.get("workflows"), _workflow, problems)
    rules = None
    with problems.noting():
        rules = _given(top, "rules", _rules)
    projects = _each(top.get("projects"), _project, problems)
    problems.refuse_if_any()
    return Setup(workflows, rules, projects)


def _each(node: Node | None, read: Callable[[str, Node], T], problems: Problems) -> list[T]:
    found: list[T] = []
    if node is None:
        return found
    for key, entry in node.entries().items():
        with problems.noting():
            found.append(read(key, entry))
    return found


def _given(fields: dict[str, Node], name: str, read: Callable[[Node], T]) -> T | None:
    if name in fields:
        return read(fields[name])
    return None


def _workflow(key: str, node: Node) -> WorkflowEntry:
    fields = node.fields(_WORKFLOW)
    return WorkflowEntry(
        node.where,
        key,
        name=_given(fields, "name", Node.text),
        description=_given(fields, "description", Node.text),
        columns=_given(fields, "columns", lambda listed: tuple(map(_column, listed.items()))),
        steps=_given(fields, "steps", lambda listed: tuple(map(_step, listed.items()))),
    )


def _column(node: Node) -> ColumnSpec:
    fields = node.fields(_COLUMN, required=["key"])
    key = fields["key"].text()
    name = _given(fields, "name", Node.text) or key
    return ColumnSpec(key, name, _given(fields, "traits", _traits) or [])


def _traits(node: Node) -> list[dict[str, object]]:
    stored: list[dict[str, object]] = []
    for name, settings in node.entries().items():
        stored.append({"trait": name})
        config = read_settings(name, settings)
        if config:
            stored[-1]["config"] = config
        with naming(settings.where):
            traits.parse(stored)
    return stored


def _step(node: Node) -> StepSpec:
    fields = node.fields(_STEP, required=["key", "column", "prompt"])
    action = _given(fields, "action", Node.text) or Action.PROMPT.value
    if action not in list(Action):
        fields["action"].refuse(f'no action "{action[:50]}" (there are: {", ".join(Action)})')
    return StepSpec(
        fields["key"].text(),
        fields["column"].text(),
        fields["prompt"].text(),
        name=_given(fields, "name", Node.text) or "",
        optional=_given(fields, "optional", Node.flag) is True,
        default_on=_given(fields, "default_on", Node.flag) is not False,
        action=action,
    )


def _rules(node: Node) -> RuleList:
    return RuleList(node.where, [(item.where, _rule(item)) for item in node.items()])


def _rule(node: Node) -> RuleSpec:
    fields = node.fields(_RULE, required=["name", "workflow"])
    share = _given(fields, "share", Node.number)
    steps = None
    if "steps" in fields and not fields["steps"].is_null:
        steps = fields["steps"].texts()
    return RuleSpec(
        fields["name"].text(),
        fields["workflow"].text(),
        labels=_given(fields, "labels", Node.texts) or (),
        priorities=_given(fields, "priorities", Node.texts) or (),
        files=_given(fields, "files", Node.texts) or (),
        share=EVERY_TASK if share is None else share,
        steps=steps,
    )


def _project(key: str, node: Node) -> ProjectEntry:
    fields = node.fields(_PROJECT)
    edit = ConfigEdit(
        name=_given(fields, "name", Node.text),
        default_workflow=_given(fields, "default_workflow", Node.text),
        max_concurrent=_given(fields, "max_concurrent", Node.number),
        paused=_given(fields, "paused", Node.flag),
        max_send_backs=_given(fields, "max_send_backs", Node.number),
        repository=_given(fields, "repository", Node.text),
    )
    return ProjectEntry(
        node.where,
        key,
        edit,
        limits=_given(fields, "limits", lambda limits: _overrides(limits, Node.number)),
        prompts=_given(fields, "prompts", lambda prompts: _overrides(prompts, Node.text)),
        rules=_given(fields, "rules", _rules),
    )


def _overrides(node: Node, read: Callable[[Node], T]) -> list[OverrideEntry[T]]:
    return [
        OverrideEntry(value.where, workflow, key, read(value))
        for workflow, parts in node.entries().items()
        for key, value in parts.entries().items()
    ]
