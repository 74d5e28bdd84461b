"""Which rules a task matches. `takeover.py` says when that changes its selection."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from hashlib import blake2b
from typing import NamedTuple, Protocol

from scheduling.planner.file_conditions import FileConditions
from scheduling.planner.globs import Globs, covers
from workflows.records import Selection
from workflows.rules import EVERY_TASK, PRIORITIES, RuleSpec, write_requirements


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
    @property
    def changed_files(self) -> str: ...


class Matches(NamedTuple):
    rules: list[RuleSpec]
    requirements: list[RuleSpec]  # but no waiver
    required: str  # the same, as a task's row has them


class Chooser:
    """One project's rules, in the order in which they are tried. Make one per pass of work."""

    def __init__(self, rules: Sequence[RuleSpec], project_key: str) -> None:
        self.rules = [rule for rule in rules if rule.workflow]
        self.requirements = [rule for rule in rules if not rule.workflow]
        self.waivers = [rule for rule in rules if rule.auto_merge]
        self._waived_files = FileConditions(self.waivers) if self.waivers else None
        self.project_key = project_key
        self._all = rules
        self._files = None
        if any(rule.files or rule.only_files for rule in rules):
            self._files = FileConditions(rules)
        self._wanted = [(fold_labels(r.labels), fold_labels(r.not_labels)) for r in rules]

    # Many tasks have the same labels and priority. These caches go when the chooser does.
    @cached_property
    def _matches(self) -> Callable[..., Matches]:
        return cache(self._find_matches)

    @cached_property
    def _matching(self) -> Callable[..., Matches]:
        return cache(self._find_matching)

    @cached_property
    def _by_labels(self) -> Callable[[str], list[tuple[int, RuleSpec]]]:
        return cache(self._rules_for_labels)

    def matches(self, task: Facts) -> Matches:
        """The rules and requirements whose conditions it meets, whatever their shares."""
        return self._matches(task.labels, task.priority, task.files, task.changed_files)

    def waivers_for(self, changed_files: str) -> list[RuleSpec]:
        """Those that cover these paths, which git reported. What a task declares never counts."""
        if self._waived_files is None:
            return []
        met = self._waived_files.met_by("", changed_files)
        return [rule for n, rule in enumerate(self.waivers) if n in met or not rule.only_files]

    def rule_for(self, task: Facts) -> RuleSpec | None:
        """The first rule that matches."""
        for rule in self.matches(task).rules:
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
        """Whether its labels, priority and files match this one of the rules, at any share."""
        return any(each is rule for each in self.matches(task).rules)

    def in_share(self, rule: RuleSpec, task: Facts) -> bool:
        """Each task draws one number for a rule's name, so raising the share only adds tasks."""
        return rule.share == EVERY_TASK or self.draw(rule, task) < rule.share

    def draw(self, rule: RuleSpec, task: Facts) -> int:
        drawn = blake2b(f"{rule.name}/{self.project_key}/{task.key}".encode(), digest_size=8)
        return int.from_bytes(drawn.digest()) % EVERY_TASK

    def reasons(self, rule: RuleSpec, task: Facts) -> list[str]:
        """How the task meets each condition of a rule that it matches."""
        reasons = []
        if rule.labels:
            ours = fold_labels(str(task.labels).splitlines())
            label = next(label for label in rule.labels if label.casefold() in ours)
            reasons.append(f"the task has the label {label}")
        if rule.not_labels:
            reasons.append(f"the task has no label {' or '.join(rule.not_labels)}")
        if rule.priorities:
            reasons.append(f"the task's priority is {PRIORITIES[task.priority]}")
        if rule.files:
            path, literal = FileConditions([rule]).first_counted(task.files, task.changed_files)
            first = Globs([[glob] for glob in rule.files]).matching(path, literal=literal)[0]
            how = "changes" if literal else "lists the file"
            reasons.append(f"the task {how} {path}, which matches {rule.files[first]}")
        if rule.only_files:
            reasons.append(f"all of the task's files match {' or '.join(rule.only_files)}")
        if rule.share != EVERY_TASK:
            reasons.append(f"the task is in the share of {rule.share}%")
        return reasons or ["the rule takes every task"]

    def _rules_for_labels(self, labels: str) -> list[tuple[int, RuleSpec]]:
        ours = fold_labels(str(labels).splitlines())
        return [
            (position, self._all[position])
            for position, (wanted, unwanted) in enumerate(self._wanted)
            if (not wanted or not wanted.isdisjoint(ours)) and unwanted.isdisjoint(ours)
        ]

    def _find_matches(self, labels: str, priority: int, files: str, changed_files: str) -> Matches:
        by_files: frozenset[int] = frozenset()
        if self._files and (files or changed_files):
            by_files = self._files.met_by(str(files), str(changed_files))
        return self._matching(labels, priority, by_files)

    def _find_matching(self, labels: str, priority: int, by_files: frozenset[int]) -> Matches:
        rules, requirements = [], []
        for position, rule in self._by_labels(labels):
            if (rule.files or rule.only_files) and position not in by_files:
                continue
            if rule.priorities and PRIORITIES[priority] not in rule.priorities:
                continue
            if rule.workflow:
                rules.append(rule)
            elif not rule.auto_merge:
                requirements.append(rule)
        required = write_requirements([rule.requirement for rule in requirements])
        return Matches(rules, requirements, required)


def fold_labels(labels: Sequence[str]) -> set[str]:
    return {label.strip().casefold() for label in labels}


def shadowed_by(rule: RuleSpec, earlier: Sequence[RuleSpec]) -> RuleSpec | None:
    """The first earlier rule that takes every task that this one would."""
    return next((other for other in earlier if _shadows(other, rule)), None)


def _shadows(first: RuleSpec, second: RuleSpec) -> bool:
    if not (first.workflow and second.workflow):
        return False  # requirements add up
    for name in ("not_labels", "except_files", "only_files"):
        if getattr(first, name) and getattr(first, name) != getattr(second, name):
            return False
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
