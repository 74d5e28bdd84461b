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
from workflows.rules import RuleSpec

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
    def facts_seen(self) -> str: ...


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
        changes = []
        for task in tasks:
            current = selections[task.id]
            if current and not current.rule:
                continue
            if not current and not self.rules:
                continue
            if not self.has_started(task):
                wanted = self.selection_for(task)
            elif task.facts_seen and task.facts_seen != digest(task, current):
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

    def rule_behind(self, selection: Selection | None) -> RuleSpec | None:
        """The rule that made this selection, if it still exists."""
        return next((rule for rule in self.rules if selection and rule.chose(selection)), None)

    def facts_to_note(self, tasks: Iterable[OpenTask], selections: Selections) -> dict[int, str]:
        """The digests to store, by task. Without rules, a task needs no first one."""
        stale = {}
        for task in tasks:
            if task.facts_seen or (self.rules and self.has_started(task)):
                current = digest(task, selections[task.id])
                if current != task.facts_seen:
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
    files = sorted(set(str(task.files).splitlines()))
    facts = ascii((labels, int(task.priority), files, selection is None))
    return blake2b(facts.encode(), digest_size=8).hexdigest()


def follow_rules(snapshot: Snapshot) -> tuple[Snapshot, list[Reselection]]:
    """The snapshot with its selections as the rules want them, and what that changes."""
    changes = RuleBook.of(snapshot).reselect(snapshot.tasks, snapshot.selections)
    if not changes:
        return snapshot, changes
    selections = {**snapshot.selections, **{change.task_id: change.new for change in changes}}
    changed = {change.task_id for change in changes}
    tasks = list(snapshot.tasks)
    for rank, task in enumerate(tasks):
        if task.id in changed:
            tasks[rank] = task._replace(version=task.version + 1)
    return replace(snapshot, tasks=tasks, selections=selections), changes
