"""What the repository reads of a task's selection and a project's config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Selection(NamedTuple):
    workflow_id: int
    step_ids: list[str] | None


@dataclass(frozen=True)
class Config:
    default_workflow_id: int
    max_concurrent: int
    paused: bool
    column_limits: Mapping[int, int] = field(default_factory=dict)
