"""What a task file's row, an API call or a form asks of one task."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from scheduling.planner import paths
from workflows import limits
from workflows.exceptions import Invalid, Problems, Refused
from workflows.limits import check_text
from workflows.models import Priority
from workflows.needs import clean_needs

# A key has to survive in a URL's path and in a task file's lists.
_NOT_IN_A_KEY = re.compile(r"[,;/\\{}]|^\.+$")
# Control characters, line separators, and the marks that reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_SEPARATOR = re.compile(r"[;,\r\n]")
_PRIORITIES = {str(priority.label): priority.value for priority in Priority}
_WEB_ADDRESS = URLValidator(["http", "https"])
FLAGS = ("paused", "planning", "awaiting_approval")  # that an edit may set


class TrackerState(StrEnum):
    """What another tracker says of a task."""

    NEW = "new"
    STARTED = "started"
    DEFERRED = "deferred"
    FINISHED = "finished"
    CANCELLED = "cancelled"


CLOSED = (TrackerState.FINISHED, TrackerState.CANCELLED)


class TaskEdit(NamedTuple):
    """A field that is None is left as it is. A new task with no key gets the next number."""

    key: str | None = None
    title: str | None = None
    description: str | None = None
    workflow: str | None = None  # "": the rules' choice, or else the project's default
    steps: list[str] | None = None  # the optional steps to switch on
    default_steps: bool = False  # or back to those that the workflow has on by default
    column: str | None = None
    column_workflow: str | None = None  # the key of the column's workflow, if that is another
    priority: str | None = None
    depends_on: list[str] | None = None
    unplaced_links: list[str] | None = None  # the issues that it depends on, and are no task here
    parent: str | None = None  # a key, or "" for none
    epic: bool | None = None
    files: list[str] | None = None
    labels: list[str] | None = None
    needs: list[str] | None = None
    paused: bool | None = None
    planning: bool | None = None
    awaiting_approval: bool | None = None
    pr_url: str | None = None
    created_at: datetime | None = None
    state: str | None = None  # a TrackerState, for a row of another tracker's export
    pause_cause: str = ""  # what to say, if that state pauses it
    origin: tuple[str, str] | None = None  # its tracker and its id there, as a task file has them
    remembered: Mapping[str, Any] | None = None  # the task's `tracker` fields, for the next import
    reopen: bool = False  # back to where new tasks start
    cancelled: bool | None = None  # False changes nothing: only a move reopens a task
    cancel_note: str = ""
    merged_by_hand: bool = False  # its author's word, with a move
    approver_groups: Collection[str] | None = None  # if its move may approve, its author's groups
    version: int | None = None  # of the task, as the edit's author saw it
    where: str = ""  # how an error names this edit, such as "tasks.csv row 14"

    @property
    def bears_on_workflow(self) -> bool:
        """Whether it could change the task's selection, its column or its planning."""
        selects = self.workflow is not None or self.steps is not None or self.default_steps
        return selects or self.moves or self.planning is not None

    @property
    def moves(self) -> bool:
        return bool(self.column) or self.reopen or self.cancels or self.state in CLOSED

    @property
    def cancels(self) -> bool:
        return bool(self.cancelled) or self.state == TrackerState.CANCELLED

    @property
    def flags(self) -> dict[str, bool]:
        """Those that it gives."""
        given = ((name, getattr(self, name)) for name in FLAGS)
        return {name: bool(value) for name, value in given if value is not None}

    def plain_fields(self) -> dict[str, Any]:
        """The fields that go straight into the task's row, checked, or raise Invalid."""
        fields, problems = {}, Problems()
        for name, clean in _CLEANERS.items():
            value = getattr(self, name)
            if value is None:
                continue
            try:
                fields[name] = clean(value)
            except Refused as error:
                problems.add(error)
        problems.refuse_if_any()
        return fields


def split_list(text: str) -> list[str]:
    """Split at `;`, `,` or a new line, but not at a `;` or `,` inside `{}`."""
    if "{" not in text:
        return [each for each in map(str.strip, _SEPARATOR.split(text)) if each]
    items: list[str] = []
    item: list[str] = []
    depth = 0
    for piece in re.split(r"([{};,\r\n])", text):
        if piece in ("\r", "\n") or (piece in (",", ";") and not depth):
            items.append("".join(item).strip())
            item, depth = [], 0
        else:
            item.append(piece)
            depth = max(0, depth + (piece == "{") - (piece == "}"))
    return [each for each in (*items, "".join(item).strip()) if each]


def check_new_key(key: str) -> None:
    """Keys that are stored already are not judged again."""
    if _NOT_IN_A_KEY.search(key):
        raise Invalid(f"the key {key!r} is only dots, or has one of , ; / \\ {{ }}")
    if _INVISIBLE.search(key):
        raise Invalid(f"the key {key!r} has a line break, a control character or a direction mark")


def clean_files(files: list[str]) -> str:
    if len(files) > limits.FILES:
        raise Invalid(f"it lists {len(files):,} files; the limit is {limits.FILES:,}")
    # A task file would split a path at a comma or semicolon, so a wildcard stands in for those.
    whole = ("?".join(split_list(paths.normalise(path))) for path in files if path.strip())
    text = "\n".join(dict.fromkeys(filter(None, whole)))
    paths.parse(text)
    return text


def clean_labels(labels: list[str]) -> str:
    """One per line. Of those that differ only in letter case, the first spelling stays."""
    if len(labels) > limits.LABELS:
        raise Invalid(f"it has {len(labels):,} labels; the limit is {limits.LABELS:,}")
    spellings: dict[str, str] = {}
    for label in labels:
        words = check_text("a label", label, limits.LABEL).split()
        if words:
            spelling = " ".join(words)
            spellings.setdefault(spelling.casefold(), spelling)
    return "\n".join(spellings.values())


def clean_pr_url(url: str) -> str:
    if url := check_text("pr_url", url, limits.URL).strip():
        try:
            _WEB_ADDRESS(url)
        except ValidationError:
            raise Invalid(f'pr_url "{url}" is not an http or https address') from None
    return url


def _title(text: str) -> str:
    return check_text("title", text, limits.TITLE, required=True).strip()


def _description(text: str) -> str:
    """Line ends and outer space differ between forms and files, so they are no part of it."""
    return re.sub(r"\r\n?", "\n", check_text("description", text, limits.TEXT)).strip()


def _issues(names: list[str]) -> str:
    if len(names) > limits.DEPENDENCIES:
        raise Invalid(f"it has {len(names):,} links; the limit is {limits.DEPENDENCIES:,}")
    words = (check_text("a link", name, limits.URL).split() for name in names)
    return "\n".join(dict.fromkeys(" ".join(each) for each in words if each))


def _priority(name: str) -> int:
    try:
        return _PRIORITIES[name.strip().lower()]
    except KeyError:
        raise Invalid(f'no priority "{name[:50]}" (there are: {", ".join(_PRIORITIES)})') from None


def _created_at(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise Invalid(f"created_at is in the year {moment.year}; it must be from 1970 to 2999")
    return moment


_CLEANERS: dict[str, Callable[[Any], Any]] = {
    "title": _title,
    "description": _description,
    "priority": _priority,
    "files": clean_files,
    "labels": clean_labels,
    "needs": clean_needs,
    "pr_url": clean_pr_url,
    "created_at": _created_at,
    "epic": bool,
    "unplaced_links": _issues,
}
