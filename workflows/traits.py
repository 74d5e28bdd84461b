"""The traits that a column can have, and the settings that Tickboard acts on."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

# pydantic's models would add a tenth to the start of every command.
from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from workflows import limits
from workflows.exceptions import Invalid

REVIEW = frozenset({"merge", "human-review", "merge-blocker"})
TERMINAL = frozenset({"complete", "archived"})
EXECUTED = REVIEW | TERMINAL | {"intake", "hold", "wip", "stall-detection"}
KEPT = frozenset({"gate", "abort-on-exit", "reset-on-entry", "timing", "notify"})
CLASHES = [("complete", "wip"), ("complete", "intake"), ("archived", "wip")]

DEFAULT_STALL = timedelta(hours=24)
LONGEST_MS = 10 * 365 * 24 * 3600 * 1000  # ten years


class Release(StrEnum):
    """What lets a task leave a hold."""

    MANUAL = "manual"
    CAPACITY = "capacity"
    DEPENDENCY = "dependency"
    TIMER = "timer"
    EVENT = "external-event"


RELEASES = {
    Release.MANUAL.value: "a person",
    Release.CAPACITY.value: "room to work",
    Release.DEPENDENCY.value: "its dependencies",
    Release.TIMER.value: "a timer",
    Release.EVENT.value: "an external event",
}


def _moment(value: object) -> datetime:
    """Read milliseconds since 1970, or ISO 8601 text, which is UTC unless it says otherwise."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value / 1000, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("should be an ISO 8601 time or milliseconds since 1970")


@dataclass(frozen=True)
class Hold:
    release: Release = Release.MANUAL
    durationMs: float | None = None
    timerMs: float | None = None
    deadlineAt: datetime | None = None

    def __post_init__(self) -> None:
        times = (self.durationMs, self.timerMs, self.deadlineAt)
        if self.release is Release.TIMER and times == (None, None, None):
            raise ValueError("a timer needs durationMs, timerMs or deadlineAt")

    @property
    def wait(self) -> timedelta | None:
        milliseconds = self.timerMs if self.durationMs is None else self.durationMs
        if milliseconds is None:
            return None
        return timedelta(milliseconds=milliseconds)

    def due(self, entered_at: datetime) -> datetime:
        """When the timer releases a task that arrived at `entered_at`."""
        if self.wait is None:
            return self.deadlineAt or entered_at
        return entered_at + self.wait


@dataclass(frozen=True)
class Wip:
    limit: int | None = None
    limitSetting: str | None = None


@dataclass(frozen=True)
class StallDetection:
    timeoutMs: float | None = None

    @property
    def timeout(self) -> timedelta:
        return timedelta(milliseconds=self.timeoutMs) if self.timeoutMs else DEFAULT_STALL


def _validator(settings: type, **fields: schema.CoreSchema) -> SchemaValidator:
    """Each field may be left out, and others are ignored."""
    optional = {name: schema.typed_dict_field(each) for name, each in fields.items()}
    given = schema.typed_dict_schema(optional, total=False)
    return SchemaValidator(schema.no_info_after_validator_function(lambda v: settings(**v), given))


def _number(**bounds: Any) -> schema.CoreSchema:
    """JSON has one kind of number, so 3.0 is 3; but "3" and true are not."""
    return schema.float_schema(strict=True, **bounds)


_MILLISECONDS = schema.nullable_schema(_number(ge=0, le=LONGEST_MS))
_COUNT = schema.no_info_after_validator_function(int, _number(ge=1, le=limits.COUNT, multiple_of=1))
_SETTINGS = {
    "hold": _validator(
        Hold,
        release=schema.enum_schema(Release, list(Release), sub_type="str"),
        durationMs=_MILLISECONDS,
        timerMs=_MILLISECONDS,
        deadlineAt=schema.nullable_schema(schema.no_info_plain_validator_function(_moment)),
    ),
    "wip": _validator(
        Wip,
        limit=schema.nullable_schema(_COUNT),
        limitSetting=schema.nullable_schema(schema.literal_schema(["maxConcurrent"])),
    ),
    "stall-detection": _validator(
        StallDetection, timeoutMs=schema.nullable_schema(_number(gt=0, le=LONGEST_MS))
    ),
}


def trait(name: str, /, **config: object) -> dict[str, Any]:
    """One entry of a column's traits, in its stored form."""
    return {"trait": name, "config": config} if config else {"trait": name}


def settings_by_name(traits: list[dict[str, Any]]) -> dict[str, Any]:
    """For traits that `parse` accepts."""
    return {entry["trait"]: entry.get("config") or {} for entry in traits}


def from_settings(by_name: dict[str, Any]) -> list[dict[str, Any]]:
    return [trait(name, **settings) for name, settings in by_name.items()]


def names_in(traits: object) -> frozenset[str]:
    """The trait names that can be made out, however damaged the rest is."""
    entries = traits if isinstance(traits, list) else []
    return frozenset(str(entry.get("trait")) for entry in entries if isinstance(entry, dict))


def parse(traits: object) -> dict[str, Any]:
    """Map each trait's name to its parsed settings (None if it has none), or raise Invalid."""
    if not isinstance(traits, list):
        raise Invalid("its traits must be a list")
    parsed: dict[str, Any] = {}
    for entry in traits:
        name = _name_of(entry)
        if name in parsed:
            raise Invalid(f'the trait "{name}" is repeated')
        parsed[name] = _settings(name, entry.get("config"))
    for one, other in CLASHES:
        if one in parsed and other in parsed:
            raise Invalid(f'the traits "{one}" and "{other}" cannot share a column')
    return parsed


def _name_of(entry: object) -> str:
    name = entry.get("trait") if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise Invalid('each trait must be an object such as {"trait": "wip"}')
    if name not in EXECUTED | KEPT and not name.startswith("plugin:"):
        known = ", ".join(sorted(EXECUTED | KEPT))
        raise Invalid(f'unknown trait "{name[:50]}" (known: {known}, plugin:...)')
    return name


def _settings(name: str, config: object) -> Any:
    if not isinstance(config, dict | None):
        raise Invalid(f'the settings of the trait "{name}" must be an object')
    if name not in _SETTINGS:
        return None
    try:
        return _SETTINGS[name].validate_python(config or {})
    except ValidationError as error:
        first = error.errors()[0]
        where = f", {first['loc'][0]} {str(first['input'])[:50]}" if first["loc"] else ""
        cause = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise Invalid(f'trait "{name}"{where}: {cause}') from error


UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}


def in_units(milliseconds: float) -> str:
    """In the largest unit that makes it a whole number."""
    for unit, size in UNITS.items():
        if milliseconds >= size and not milliseconds % size:
            return f"{int(milliseconds // size)}{unit}"
    return f"{milliseconds!r}".removesuffix(".0") + "ms"
