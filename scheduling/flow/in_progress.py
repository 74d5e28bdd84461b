"""The work that has started and not finished."""

from collections.abc import Mapping
from typing import NamedTuple

from scheduling.flow.journey import Journey
from scheduling.flow.reading import Period
from workflows.models import Task


class TaskAge(NamedTuple):
    task: Task
    seconds: float  # since its first start
    exact: bool  # False: it is at least that old


def oldest(period: Period, journeys: Mapping[int, Journey], most: int) -> tuple[list[TaskAge], int]:
    """The `most` oldest, and how many there are. `journeys` are those of the started tasks."""
    starts = []
    for task_id, entered_at in period.started_tasks().values_list("id", "entered_at"):
        journey = journeys.get(task_id)
        if journey and journey.start:
            starts.append((journey.start.at, task_id, journey.start_known))
        else:
            starts.append((entered_at.timestamp(), task_id, False))
    head = sorted(starts)[:most]
    rows = Task.objects.select_related("project", "column").defer("description")
    tasks = rows.in_bulk([task_id for _, task_id, _ in head])
    aged = [
        TaskAge(tasks[task_id], max(0.0, period.until.timestamp() - at), exact)
        for at, task_id, exact in head
    ]
    return aged, len(starts)
