"""When rules change a task's selection. docs/selecting.md states what they promise.

A task that has not started follows the rules as they are. One that has started is looked at again
only when its own facts change. To tell that from a change of rules, whoever makes it, the task's
row keeps a digest of the facts that the rules last saw.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple, Protocol

from scheduling.planner.choosing import Chooser, Facts, fold_labels
from scheduling.planner.progress import may_deadlock, reviews_on_the_way, stage, waiting_room
from scheduling.planner.state import Snapshot
from workflows.definition import WorkflowSpec, first_of, locate
from workflows.records import Selection
from workflows.rules import RuleSpec, read_requirements, write_requirements

Selections = Mapping[int, Selection | None]


class OpenTask(Facts, Protocol):
    """A TaskState, or a Task."""

    @property
    def id(self) -> int: ...
    @property
    def column_id(self) -> int: ...
    @property
    def started(self) -> bool: ...
    @property
    def cleared(self) -> bool: ...
    @property
    def rule_inputs_hash(self) -> str: ...
    @property
    def required(self) -> str: ...
    @property
    def code_state(self) -> str: ...


class Reselection(NamedTuple):
    task_id: int
    old: Selection | None
    new: Selection | None


class RuleBook(Chooser):
    """A project's rules, applied to the tasks that it has."""

    def __init__(
        self, rules: Sequence[RuleSpec], project_key: str, workflows: Mapping[int, WorkflowSpec]
    ) -> None:
        super().__init__(rules, project_key)
        self.workflows = workflows
        self._active = {c.id for w in workflows.values() for c in w.columns if c.active}

    @classmethod
    def of(cls, snapshot: Snapshot) -> "RuleBook":
        return cls(snapshot.rules, snapshot.project_key, snapshot.workflows)

    def has_started(self, task: OpenTask) -> bool:
        # Raw SQL may have put it in its column without setting the flag.
        return task.started or task.column_id in self._active

    def reselect(self, tasks: Iterable[OpenTask], selections: Selections) -> list[Reselection]:
        """What the rules change, for tasks of which nobody has said what happened to them."""
        changes: list[Reselection] = []
        if not self.rules and not any(each.rule for each in filter(None, selections.values())):
            return changes
        for task in tasks:
            current = selections[task.id]
            if current and not current.rule:
                continue
            if not self.has_started(task):
                wanted = self.selection_for(task)
            elif task.rule_inputs_hash and task.rule_inputs_hash != digest(task, current):
                wanted = self.after_change(task, current)
            else:
                continue
            if wanted != current:
                changes.append(Reselection(task.id, current, wanted))
        return changes

    def after_change(
        self, task: OpenTask, current: Selection | None, *, by_agent: bool = False
    ) -> Selection | None:
        """The selection of a task whose own facts have changed, or whose selection was removed."""
        if current and not current.rule:
            return current
        if not self.has_started(task):
            return self.selection_for(task)
        rule = self.rule_for(task)
        if rule is None:
            return current
        chosen_by = self.rule_behind(current)
        if chosen_by and self._position(rule) >= self._position(chosen_by):
            return current
        # Nobody can say whether a rule stands above one that has been deleted.
        keep_reviews = by_agent or (current is not None and chosen_by is None)
        if self._can_take_over(rule, task, current, keep_reviews):
            return rule.selection
        return current

    def required_of(self, task: OpenTask, before_report: Facts | None = None) -> str:
        """The task's requirements, as its row keeps them.

        Once it has started, one that has matched stays for as long as its rule does. So does one
        that matched `before_report`: no agent sheds a requirement. A waiver never stays.
        """
        matches = self.matches(task)
        waivers = self.waivers_for(task.changed_files) if task.code_state else []
        if before_report is None and not waivers and task.required in ("", matches.required):
            return matches.required
        started = self.has_started(task)
        now = {rule.requirement.identity for rule in (*matches.requirements, *waivers)}
        stored = [each for each in read_requirements(task.required) if not each.auto_merge]
        kept = {e.identity for e in stored if e.kept or (started and e.identity not in now)}
        if before_report:
            kept |= {r.requirement.identity for r in self.matches(before_report).requirements} - now
        kept -= {rule.requirement.identity for rule in self.waivers}
        every = [rule.requirement for rule in self.requirements]
        return write_requirements(
            [e._replace(kept=e.identity in kept) for e in every if e.identity in now | kept]
        )

    def requirements_to_note(self, tasks: Iterable[OpenTask]) -> dict[int, str]:
        """By task, those that differ from what its row has."""
        if not self.requirements:
            return {task.id: "" for task in tasks if task.required}
        return {t.id: new for t in tasks if (new := self.required_of(t)) != t.required}

    def rule_behind(self, selection: Selection | None) -> RuleSpec | None:
        """The rule that made this selection, if it still exists."""
        return next((rule for rule in self.rules if selection and rule.chose(selection)), None)

    def facts_to_note(self, tasks: Iterable[OpenTask], selections: Selections) -> dict[int, str]:
        """The digests to store, by task. Without rules, a task needs no first one."""
        stale = {}
        for task in tasks:
            if task.rule_inputs_hash or (self.rules and self.has_started(task)):
                current = digest(task, selections[task.id])
                if current != task.rule_inputs_hash:
                    stale[task.id] = current
        return stale

    def _position(self, rule: RuleSpec) -> int:
        return next(n for n, each in enumerate(self.rules) if each is rule)

    def _can_take_over(
        self, rule: RuleSpec, task: OpenTask, current: Selection | None, keep_reviews: bool
    ) -> bool:
        old, here = locate(self.workflows, task.column_id)
        new = self.workflows[rule.workflow_id]
        if new.fault or not first_of(here.kind, new.columns):
            return False
        home = new.home_for(here)
        if stage(new, home) < stage(old, here):
            return False
        there = new.following(home)
        if there and may_deadlock(old, here, new, there) and not waiting_room(new, there):
            return False
        if not keep_reviews:
            return True
        if current and current.workflow_id != old.id:
            # An earlier take-over is still waiting for room. Its reviews are the ones at stake.
            old = self.workflows[current.workflow_id]
            if old.fault:
                return False
            here = old.home_for(here)
        left = reviews_on_the_way(new, home, task.cleared)
        return len(left) >= len(reviews_on_the_way(old, here, task.cleared))


def digest(task: Facts, selection: Selection | None) -> str:
    """Of the facts, in any order and letter case of labels, and of whether it has a selection."""
    labels = sorted(fold_labels(str(task.labels).splitlines()))
    files = sorted({*str(task.files).splitlines(), *str(task.changed_files).splitlines()})
    facts = ascii((labels, int(task.priority), files, selection is None))
    return blake2b(facts.encode(), digest_size=8).hexdigest()


class Followed(NamedTuple):
    snapshot: Snapshot  # with its selections and requirements as the rules want them
    reselected: list[Reselection]
    required: dict[int, str]  # by task, those that have changed


def follow_rules(snapshot: Snapshot) -> Followed:
    book = RuleBook.of(snapshot)
    changes = book.reselect(snapshot.tasks, snapshot.selections)
    required = book.requirements_to_note(snapshot.tasks)
    for stand_in in snapshot.stand_ins:
        required.pop(stand_in, None)
    if not changes and not required:
        return Followed(snapshot, changes, required)
    selections = {**snapshot.selections, **{change.task_id: change.new for change in changes}}
    changed = {change.task_id for change in changes}
    tasks = []
    for task in snapshot.tasks:
        if task.id in changed:
            task = task._replace(version=task.version + 1)
        if task.id in required:
            task = task._replace(required=required[task.id])
        tasks.append(task)
    return Followed(replace(snapshot, tasks=tasks, selections=selections), changes, required)
