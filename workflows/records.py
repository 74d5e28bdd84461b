"""What the repository reads of a task's selection and a project's config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

MAX_UNKNOWN_COSTS = 3  # attempts in a row, under a limit on spend


class Selection(NamedTuple):
    workflow_id: int
    step_ids: list[str] | None
    rule: str = ""  # the name of the rule that chose, or "" for a person
    site_rule: bool = False  # a project's rule and the site's may share a name


@dataclass(frozen=True)
class Config:
    default_workflow_id: int
    max_concurrent: int
    paused: bool
    column_limits: Mapping[int, int] = field(default_factory=dict)
    project_key: str = ""
    has_rules: bool = False  # its own or the site's
    budget: float | None = None
    site_budget: float | None = None
    max_task_cost: float | None = None
    max_in_review: int | None = None
    urgent_slots: int = 0
    repository: str = ""
    unknown_costs: int = 0
    team: str | None = None  # its group's name
    team_budget: float | None = None

    @property
    def paused_for_unknown_costs(self) -> bool:
        return self.paused and self.unknown_costs >= MAX_UNKNOWN_COSTS


def steps_chosen(selection: Selection | None, workflow_id: int) -> list[str] | None:
    """A selection says nothing of another workflow's optional steps: there, the defaults apply."""
    return selection.step_ids if selection and selection.workflow_id == workflow_id else None


class CodeState(StrEnum):
    """What has become of the commit that was last reported for a task."""

    NONE = ""  # no commit has been reported
    EMPTY = "empty"  # it does not differ from its base
    BUILT = "built"  # in a workflow that does not merge
    UNMERGED = "unmerged"  # in a workflow that merges
    CHECKED = "checked"  # the same, and it has passed the merge check
    MERGED = "merged"


MUST_MERGE = (CodeState.UNMERGED, CodeState.CHECKED)
HAS_CODE = (CodeState.BUILT, *MUST_MERGE)
