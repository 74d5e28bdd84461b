"""What changed between two values of a workflow, in the words of the editor."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from scheduling.edits import text_diff
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.traits import RELEASES, Release, in_units

Part = ColumnSpec | StepSpec
Facts = dict[str, str]

NOTHING = WorkflowSpec("", "", ())
_LONGEST_VALUE = 80  # any longer, and it is compared as a text
_MARKS = {"same": " ", "skipped": " ", "removed": "-", "added": "+"}
_SHOWN_SETTINGS = {
    "hold": {"release", "durationMs", "timerMs", "deadlineAt"},
    "wip": {"limit"},
    "stall-detection": {"timeoutMs"},
}


class Difference(NamedTuple):
    what: str
    old: str  # empty if there was none
    new: str

    @property
    def is_text(self) -> bool:
        long = max(len(self.old), len(self.new)) > _LONGEST_VALUE
        return long or "prompt" in self.what.lower() or "\n" in self.old + self.new

    def pieces(self) -> Iterator[text_diff.Piece]:
        return text_diff.by_word(self.old, self.new)


def stored(values: Iterable[Sequence[str]] | None) -> list[Difference]:
    """From JSON, as a change keeps them."""
    return [Difference(*value) for value in values or []]


def compare(old: WorkflowSpec, new: WorkflowSpec) -> list[Difference]:
    """Each value that differs. With `NOTHING` as `old`, all that `new` has."""
    found = list(_unequal("", _workflow_facts(old), _workflow_facts(new)))
    for noun, before, after in _kinds_of_part(old, new):
        for key in after | before:
            was, now = _facts(old, before.get(key)), _facts(new, after.get(key))
            title = f"{noun} “{_name(after.get(key) or before[key])}”"
            if key not in before:
                found += _whole(f"Added {title}", now, added=True)
            elif key not in after:
                found += _whole(f"Removed {title}", was, added=False)
            elif before[key] != after[key]:
                found += _unequal(f"{title[0].upper()}{title[1:]}: ", was, now)
        if _reordered(before, after):
            found.append(Difference(f"Order of the {noun}s", _names(before), _names(after)))
    return found


def summarize(old: WorkflowSpec, new: WorkflowSpec) -> str:
    """One line, which names the parts that differ but not their values."""
    done = []
    for field in ("key", "name", "description"):
        if getattr(old, field) != getattr(new, field):
            done.append(f"changed the {field}")
    for noun, before, after in _kinds_of_part(old, new):
        for key in before | after:
            if key not in after:
                done.append(f'removed {noun} "{_name(before[key])}"')
            elif key not in before:
                done.append(f'added {noun} "{_name(after[key])}"')
            elif before[key] != after[key]:
                done.append(f'changed {noun} "{_name(after[key])}"')
        if _reordered(before, after):
            done.append(f"reordered the {noun}s")
    return "; ".join(done) or "saved with no change"


def as_lines(differences: Iterable[Difference]) -> Iterator[str]:
    """For a terminal."""
    for difference in differences:
        if difference.is_text:
            yield f"{difference.what}:"
            for kind, line in text_diff.by_line(difference.old, difference.new):
                yield f"  {_MARKS[kind]} {line}"
        elif not difference.old:
            yield f"{difference.what}: {difference.new}"
        else:
            yield f"{difference.what}: {difference.old} -> {difference.new or '(removed)'}"


def _kinds_of_part(
    old: WorkflowSpec, new: WorkflowSpec
) -> Iterator[tuple[str, dict[str, Part], dict[str, Part]]]:
    yield "column", _by_key(old.columns), _by_key(new.columns)
    yield "step", _by_key(old.steps), _by_key(new.steps)


def _by_key(parts: Sequence[Part]) -> dict[str, Part]:
    return {part.key: part for part in parts}


def _name(part: Part) -> str:
    return part.name or part.key


def _names(parts: Mapping[str, Part]) -> str:
    return ", ".join(_name(part) for part in parts.values())


def _reordered(before: Mapping[str, Part], after: Mapping[str, Part]) -> bool:
    return [key for key in before if key in after] != [key for key in after if key in before]


def _unequal(prefix: str, old: Facts, new: Facts) -> Iterator[Difference]:
    for name in old | new:
        if old.get(name, "") != new.get(name, ""):
            yield Difference(prefix + name, old.get(name, ""), new.get(name, ""))


def _whole(title: str, facts: Facts, *, added: bool) -> Iterator[Difference]:
    """A part that only one side has: its settings on one line, and its prompt apart."""
    settings = [f"{k}: {v}" for k, v in facts.items() if v and k not in ("name", "prompt")]
    texts = {title: "; ".join(settings) or "no traits"}
    if "prompt" in facts:
        texts[f"Prompt of the {title[0].lower()}{title[1:]}"] = facts["prompt"]
    for what, text in texts.items():
        if added:
            yield Difference(what, "", text)
        else:
            yield Difference(what, text, "")


def _workflow_facts(workflow: WorkflowSpec) -> Facts:
    return {"Name": workflow.name, "Key": workflow.key, "Description": workflow.description}


def _facts(workflow: WorkflowSpec, part: Part | None) -> Facts:
    if isinstance(part, ColumnSpec):
        return _column_facts(part)
    if isinstance(part, StepSpec):
        return _step_facts(workflow, part)
    return {}


def _step_facts(workflow: WorkflowSpec, step: StepSpec) -> Facts:
    runs = "always"
    if step.optional:
        runs = "optional, on by default" if step.default_on else "optional, off by default"
    return {
        "name": step.name,
        "column": _name(workflow.column(step.column)),
        "runs": runs,
        "action": step.action,
        "needs": ", ".join(step.needs.splitlines()),
        "prompt": step.prompt,
    }


def _column_facts(column: ColumnSpec) -> Facts:
    facts = {"name": column.name, "traits": ", ".join(sorted(column.trait_names))}
    if column.hold:
        facts["tasks wait for"] = RELEASES[column.hold.release]
    if column.hold and column.hold.release is Release.TIMER:
        facts["after"] = _duration(column.hold.wait)
        if column.hold.deadlineAt:
            facts["or at"] = f"{column.hold.deadlineAt:%Y-%m-%d %H:%M:%S} UTC"
    facts["limit"] = str(column.limit or "")
    facts["warn after"] = _duration(column.stall_after)
    return facts | _other_settings(column)


def _other_settings(column: ColumnSpec) -> Facts:
    """The settings that are kept but not acted on, as the file had them."""
    if not column.settings:
        return {"damaged traits": json.dumps(column.traits)} if column.traits else {}
    facts = {}
    for entry in column.traits:
        for name, value in (entry.get("config") or {}).items():
            if name not in _SHOWN_SETTINGS.get(entry["trait"], ()):
                facts[f"{entry['trait']} {name}"] = json.dumps(value, ensure_ascii=False)
    return facts


def _duration(length: timedelta | None) -> str:
    if length is None:
        return ""
    return in_units(length / timedelta(milliseconds=1))
