"""A rule as a value: the tasks that it takes, and the workflow that it gives them.

A rule with no workflow is a requirement. A requirement with `auto_merge` is a waiver.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from workflows.records import Selection

EVERY_TASK = 100  # as a share
PRIORITIES = ("urgent", "high", "normal", "low")  # by the number in a task's row
URGENT = PRIORITIES.index("urgent")

# The fields that a row keeps as lines of text.
LISTS = ("labels", "not_labels", "priorities", "files", "except_files", "only_files", "needs")


class Requirement(NamedTuple):
    """One that applies to a task, as the task's row keeps it."""

    name: str
    approval: bool
    steps: Sequence[str]
    needs: Sequence[str]
    site: bool  # the site's rule, not a project's
    kept: bool = False  # it no longer matches, but still applies
    approvers: str = ""
    auto_merge: bool = False

    @property
    def identity(self) -> tuple[bool, str]:
        """Its list and name, so that no edit of its conditions frees a task."""
        return self.site, self.name

    def demands(self) -> str:
        """What it asks for, in words."""
        words = [f'the step "{key}"' for key in self.steps]
        if self.needs:
            words.append("an agent that has " + ", ".join(f'"{need}"' for need in self.needs))
        if self.approvers:
            words.append(f"the approval of a member of {self.approvers}")
        elif self.approval:
            words.append("a person's approval")
        return " and ".join(words)


def read_requirements(required: str) -> list[Requirement]:
    """Those in a task's `required`."""
    if not required:
        return []
    return [Requirement(*each) for each in json.loads(required)]


def write_requirements(requirements: Sequence[Requirement]) -> str:
    return json.dumps(requirements) if requirements else ""


def required_steps(required: str) -> list[str]:
    return [key for requirement in read_requirements(required) for key in requirement.steps]


def approvers_in(required: str) -> list[str]:
    return list(dict.fromkeys(r.approvers for r in read_requirements(required) if r.approvers))


@dataclass(frozen=True)
class RuleSpec:
    """A condition that is empty holds for every task."""

    name: str
    workflow: str = ""  # its key
    labels: Sequence[str] = ()
    priorities: Sequence[str] = ()
    files: Sequence[str] = ()
    share: int = EVERY_TASK
    steps: Sequence[str] | None = None  # the optional steps switched on; None: the defaults
    site: bool = field(default=False, compare=False)  # the site's rule, not a project's
    workflow_id: int = field(default=0, compare=False)
    not_labels: Sequence[str] = ()
    except_files: Sequence[str] = ()
    only_files: Sequence[str] = ()
    approval: bool = False
    needs: Sequence[str] = ()
    approvers: str = ""  # a group's name
    auto_merge: bool = False

    @cached_property
    def selection(self) -> Selection:
        """The row that a task gets from this rule."""
        if self.steps is None:
            return Selection(self.workflow_id, None, self.name, self.site)
        return Selection(self.workflow_id, list(self.steps), self.name, self.site)

    @cached_property
    def requirement(self) -> Requirement:
        """What a task gets from this rule, if it has no workflow."""
        return Requirement(
            self.name,
            self.approval or bool(self.approvers),
            list(self.steps or ()),
            list(self.needs),
            self.site,
            approvers=self.approvers,
            auto_merge=self.auto_merge,
        )

    def chose(self, selection: Selection) -> bool:
        return (self.name, self.site) == (selection.rule, selection.site_rule)

    def conditions(self) -> list[str]:
        """Each condition in words."""
        lists = {
            "label": self.labels,
            "no label": self.not_labels,
            "priority": self.priorities,
            "files": self.files,
            "not counting": self.except_files,
            "only files": self.only_files,
        }
        words = [f"{name} {' or '.join(texts)}" for name, texts in lists.items() if texts]
        if self.share != EVERY_TASK:
            words.append(f"a share of {self.share}%")
        return words

    def __str__(self) -> str:
        conditions = " and ".join(self.conditions()) or "every task"
        if self.auto_merge:
            return f"{conditions} → may be merged without approval"
        if not self.workflow:
            return f"{conditions} → requires {self.requirement.demands()}"
        if self.steps is None:
            return f"{conditions} → {self.workflow}"
        return f"{conditions} → {self.workflow} (optional steps: {', '.join(self.steps) or 'none'})"
