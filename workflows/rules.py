"""A rule as a value: the tasks that it takes, and the workflow that it gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from workflows.records import Selection

EVERY_TASK = 100  # as a share
PRIORITIES = ("urgent", "high", "normal", "low")  # by the number in a task's row

LISTS = ("labels", "priorities", "files")  # the fields that a row keeps as lines of text


@dataclass(frozen=True)
class RuleSpec:
    """A condition that is empty holds for every task."""

    name: str
    workflow: str  # its key
    labels: Sequence[str] = ()
    priorities: Sequence[str] = ()
    files: Sequence[str] = ()
    share: int = EVERY_TASK
    steps: Sequence[str] | None = None  # the optional steps switched on; None: the defaults
    site: bool = field(default=False, compare=False)  # the site's rule, not a project's
    workflow_id: int = field(default=0, compare=False)

    @cached_property
    def selection(self) -> Selection:
        """The row that a task gets from this rule."""
        if self.steps is None:
            return Selection(self.workflow_id, None, self.name, self.site)
        return Selection(self.workflow_id, list(self.steps), self.name, self.site)

    def chose(self, selection: Selection) -> bool:
        return (self.name, self.site) == (selection.rule, selection.site_rule)

    def conditions(self) -> list[str]:
        """Each condition in words."""
        words = []
        if self.labels:
            words.append("label " + " or ".join(self.labels))
        if self.priorities:
            words.append("priority " + " or ".join(self.priorities))
        if self.files:
            words.append("files " + " or ".join(self.files))
        if self.share != EVERY_TASK:
            words.append(f"a share of {self.share}%")
        return words

    def __str__(self) -> str:
        text = f"{' and '.join(self.conditions()) or 'every task'} → {self.workflow}"
        if self.steps is None:
            return text
        return f"{text} (optional steps: {', '.join(self.steps) or 'none'})"
