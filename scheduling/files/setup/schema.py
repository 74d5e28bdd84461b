"""What a set-up file may say. The same models read it and write `dump`."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from scheduling.edits.rule_fields import Needs, RuleFields, checked_by, refusal
from scheduling.files.setup.parsing import Document, Unquoted
from workflows import traits
from workflows.definition import Action, StepSpec
from workflows.exceptions import Invalid, Problems
from workflows.traits import Hold, StallDetection, Wip

SPARE = "x-"  # where it is allowed, a key that begins so is none of ours

# A workflow from Fusion can hold any setting. In the file, one that neither program knows is
# a spare, so that a misspelled `limit` is refused and a dump still applies.
TRAIT_SETTINGS = {
    "hold": [*Hold.__annotations__],
    "wip": [*Wip.__annotations__, "countPending"],
    "stall-detection": [*StallDetection.__annotations__, "action"],
    "intake": ["autoTriage"],
    "human-review": ["approvers", "checklist"],
    "merge": ["strategy", "fileScope", "rules", "squash", "conflictStrategy"],
    "merge-blocker": [],
    "complete": [],
    "archived": [],
}

_NULL = {"", "~", "null", "Null", "NULL"}
_WHOLE = re.compile(r"[-+]?[0-9]{1,100}")
_FRACTION = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_EXPECTED = {  # by the first word of the type of pydantic's error
    "string": 'text (put it in quote marks if it has ": " or begins with [ or {)',
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list, or [] for an empty one",
    "is": "a list, or [] for an empty one",
    "dict": "a map, or {} for an empty one",
    "model": "a map, or {} for an empty one",
}


def _or_null(value: object) -> object:
    return None if isinstance(value, Unquoted) and value in _NULL else value


def _or_blank(value: object) -> object:
    return "" if _or_null(value) is None else value


Text = Annotated[str, BeforeValidator(_or_blank)]


def as_json(value: Any) -> Any:
    """For a trait's settings, which can hold anything. Here, types follow YAML 1.2."""
    if isinstance(value, dict):
        return {key: as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [as_json(inner) for inner in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if _WHOLE.fullmatch(value):
        return int(value)
    if _FRACTION.fullmatch(value):
        return float(value)
    return None if value in _NULL else str(value)


def _check_keys(keys: Collection[str], known: Collection[str], *path: str) -> None:
    for key in keys:
        if key not in known:
            near = get_close_matches(key[:50].lower(), known, n=1)
            hint = f'did you mean "{near[0]}"?' if near else f"known: {', '.join(known) or 'none'}"
            raise refusal(f'unknown key "{key[:50]}" ({hint})', *path, key)


def _action(action: str) -> str:
    if action and action not in list(Action):
        raise Invalid(f'no action "{action[:50]}" (there are: {", ".join(Action)})')
    return action or Action.PROMPT.value


class StrictEntry(BaseModel):
    """A map whose keys are ours. Only the fields that the file gives are applied."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: object) -> object:
        if isinstance(values, dict):
            _check_keys(values, cls.model_fields)
        return values

    _nulls = field_validator("*", mode="before")(_or_null)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}


class ColumnEntry(StrictEntry):
    key: Text
    name: Text = ""
    traits: dict[str, Annotated[dict[str, Any], BeforeValidator(lambda v: _or_null(v) or {})]] = {}

    @field_validator("traits")
    @classmethod
    def _read_settings(cls, given: dict[str, dict[str, Any]]) -> dict[str, Any]:
        read: dict[str, Any] = {}
        for name, settings in given.items():
            if name in TRAIT_SETTINGS:  # any other is only kept, never executed
                ours = [key for key in settings if not key.startswith(SPARE)]
                _check_keys(ours, TRAIT_SETTINGS[name], name)
                settings = {key.removeprefix(SPARE): value for key, value in settings.items()}
            read[name] = as_json(settings)
            try:
                traits.parse(traits.from_settings(read))
            except Invalid as error:
                raise refusal(str(error), name) from error
        return read


class StepEntry(StrictEntry):
    key: Text
    name: Text = ""
    column: Text
    optional: bool = False
    default_on: bool = True
    action: Annotated[Text, checked_by(_action)] = Action.PROMPT.value
    needs: Needs = ()
    prompt: Text

    @classmethod
    def of(cls, step: StepSpec) -> "StepEntry":
        return cls.model_construct(**vars(step) | {"needs": tuple(step.needs.splitlines())})

    def spec(self) -> StepSpec:
        return StepSpec(**dict(self) | {"needs": "\n".join(self.needs)})


class WorkflowEntry(StrictEntry):
    name: Text = ""
    description: Text = ""
    columns: list[ColumnEntry] = []
    steps: list[StepEntry] = []


class RuleEntry(StrictEntry, RuleFields):
    pass


class ProjectEntry(StrictEntry):
    """The types alone: `edits.settings` checks the values."""

    name: Text = ""
    default_workflow: Text = ""
    max_concurrent: int = 0
    max_in_review: int | None = None
    urgent_slots: int | None = None
    paused: bool = False
    max_send_backs: int = 0
    repository: Text = ""
    budget: float | None = None
    max_task_cost: float | None = None
    team: str | None = None
    viewers: str | None = None
    limits: dict[str, dict[str, int]] = {}  # by workflow, and then by column
    prompts: dict[str, dict[str, Text]] = {}
    rules: list[RuleEntry] = []


class TeamEntry(StrictEntry):
    budget: float | None = None


class Setup(StrictEntry):
    budget: float | None = None
    teams: dict[str, TeamEntry] = {}
    workflows: dict[str, WorkflowEntry] = {}
    rules: list[RuleEntry] = []
    projects: dict[str, ProjectEntry] = {}


def read_setup(document: Document) -> Setup:
    """Or raise Invalid, with the line of each fault."""
    values = document.value
    if isinstance(values, dict):
        values = {key: value for key, value in values.items() if not key.startswith(SPARE)}
    problems = Problems()
    try:
        return Setup.model_validate(values)
    except ValidationError as failure:
        for error in failure.errors():
            path = (*error["loc"], *error.get("ctx", {}).get("keys", ()))
            problems.add(Invalid(_cause(error)), document.where(path))
        problems.refuse_if_any()
        raise


def _cause(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return f'"{error["loc"][-1]}" is missing'
    expected, value = _EXPECTED.get(error["type"].partition("_")[0]), error["input"]
    if expected is None:
        return error["msg"]
    if isinstance(value, list | dict):
        found = "a list" if isinstance(value, list) else "a map"
    else:
        found = f'"{value[:50]}"' if value else "nothing"
    return f"expected {expected}, but found {found}"
