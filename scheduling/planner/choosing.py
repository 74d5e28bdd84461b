"""Which rule a task matches. `takeover.py` says when that changes its selection."""

from collections.abc import Sequence
from functools import cache, cached_property
from hashlib import blake2b
from typing import Protocol

from scheduling.planner.globs import Globs, covers
from workflows.records import Selection
from workflows.rules import EVERY_TASK, PRIORITIES, RuleSpec


class Facts(Protocol):
    """What rules look at, as a task's row has it. A Task will do, saved or not."""

    @property
    def key(self) -> str: ...
    @property
    def labels(self) -> str: ...
    @property
    def priority(self) -> int: ...
    @property
    def files(self) -> str: ...


class Chooser:
    """One project's rules, in the order in which they are tried. Make one per pass of work."""

    def __init__(self, rules: Sequence[RuleSpec], project_key: str) -> None:
        self.rules = rules
        self.project_key = project_key
        self._has_globs = any(rule.files for rule in rules)
        # Many tasks have the same labels and priority. These caches go when the chooser does.
        self._candidates = cache(self._find_candidates)
        self._globs_of = cache(lambda texts: Globs([texts]))
        self._by_labels = cache(self._rules_for_labels)
        self._labels = cache(_folded_lines)

    def rule_for(self, task: Facts) -> RuleSpec | None:
        """The first rule that matches."""
        by_files: tuple[int, ...] = ()
        if task.files and self._has_globs:
            by_files = self._rules_matching(str(task.files))
        for rule in self._candidates(task.labels, task.priority, by_files):
            if self.in_share(rule, task):
                return rule
        return None

    def selection_for(self, task: Facts) -> Selection | None:
        """The selection of a task that has not started, unless a person chooses."""
        rule = self.rule_for(task)
        if rule is None:
            return None
        return rule.selection

    def meets_conditions(self, rule: RuleSpec, task: Facts) -> bool:
        """Whether its labels, priority and files match, whatever the share."""
        if rule.priorities and PRIORITIES[task.priority] not in rule.priorities:
            return False
        if rule.labels and self._labels(task.labels).isdisjoint(fold_labels(rule.labels)):
            return False
        return not rule.files or bool(self._file_for(rule, task))

    def in_share(self, rule: RuleSpec, task: Facts) -> bool:
        """Each task draws one number for a rule's name, so raising the share only adds tasks."""
        if rule.share == EVERY_TASK:
            return True
        drawn = blake2b(f"{rule.name}/{self.project_key}/{task.key}".encode(), digest_size=8)
        return int.from_bytes(drawn.digest()) % EVERY_TASK < rule.share

    def reasons(self, rule: RuleSpec, task: Facts) -> list[str]:
        """How the task meets each condition of a rule that it matches."""
        reasons = []
        if rule.labels:
            ours = self._labels(task.labels)
            label = next(label for label in rule.labels if label.casefold() in ours)
            reasons.append(f"it has the label {label}")
        if rule.priorities:
            reasons.append(f"its priority is {PRIORITIES[task.priority]}")
        if rule.files:
            path = self._file_for(rule, task)
            glob = next(g for g in rule.files if self._globs_of((g,)).matching(path))
            reasons.append(f"its file {path} matches {glob}")
        if rule.share != EVERY_TASK:
            reasons.append(f"it is in the share of {rule.share}%")
        return reasons or ["the rule takes every task"]

    def _file_for(self, rule: RuleSpec, task: Facts) -> str:
        """The first of the task's files that matches, or ""."""
        return next(
            filter(self._globs_of(tuple(rule.files)).matching, str(task.files).splitlines()), ""
        )

    def _rules_matching(self, files: str) -> tuple[int, ...]:
        """The positions of the rules whose globs one of the files matches."""
        return tuple(
            position for path in files.splitlines() for position in self._globs.matching(path)
        )

    @cached_property
    def _globs(self) -> Globs:
        return Globs([rule.files for rule in self.rules])

    @cached_property
    def _wanted_labels(self) -> list[set[str]]:
        return [fold_labels(rule.labels) for rule in self.rules]

    def _rules_for_labels(self, labels: str) -> list[tuple[int, RuleSpec]]:
        ours = self._labels(labels)
        return [
            (position, rule)
            for position, rule in enumerate(self.rules)
            if not rule.labels or not self._wanted_labels[position].isdisjoint(ours)
        ]

    def _find_candidates(
        self, labels: str, priority: int, by_files: tuple[int, ...]
    ) -> list[RuleSpec]:
        """The rules that only their share can still rule out."""
        candidates = []
        for position, rule in self._by_labels(labels):
            if rule.files and position not in by_files:
                continue
            if not rule.priorities or PRIORITIES[priority] in rule.priorities:
                candidates.append(rule)
        return candidates


def fold_labels(labels: Sequence[str]) -> set[str]:
    return {label.strip().casefold() for label in labels}


def _folded_lines(labels: str) -> set[str]:
    return fold_labels(str(labels).splitlines())


def shadowed_by(rule: RuleSpec, earlier: Sequence[RuleSpec]) -> RuleSpec | None:
    """The first earlier rule that takes every task that this one would."""
    return next((other for other in earlier if _shadows(other, rule)), None)


def _shadows(first: RuleSpec, second: RuleSpec) -> bool:
    same_draw = first.name == second.name and first.share >= second.share
    if first.share != EVERY_TASK and not same_draw:
        return False
    if first.priorities and not set(second.priorities or PRIORITIES) <= set(first.priorities):
        return False
    if first.labels and not second.labels:
        return False
    if first.labels and not fold_labels(second.labels) <= fold_labels(first.labels):
        return False
    if not first.files:
        return True
    return bool(second.files) and covers(first.files, second.files)
