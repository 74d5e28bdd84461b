"""Tasks as the lines of a list: a few fields of each, at a fraction of the cost of all."""

from typing import NamedTuple

from django.db.models import QuerySet

from scheduling.planner.gates import Reason
from scheduling.readers.explain import Explanation, Json, cancellation
from workflows.models import Priority, Task
from workflows.repository import among
from workflows.selection import resolve_workflow

# Without a detail, these reasons tell nothing of the task's own row, so it need not be read.
_OF_THE_BOARD = {
    Reason.DEPENDENCY, Reason.FILES, Reason.COLUMN_FULL, Reason.PROJECT_FULL, Reason.REVIEW_FULL,
    Reason.PROJECT_PAUSED, Reason.PLANNING, Reason.MANUAL, Reason.AGENT, Reason.NEXT_TICK,
}  # fmt: skip


class TaskLine(NamedTuple):
    id: int
    project_id: int
    key: str
    title: str
    column_id: int
    priority: int
    paused: bool
    awaiting_approval: bool
    question: str
    cancelled_at: object
    cancelled_by: str
    cancel_note: str


def read_lines(tasks: QuerySet[Task]) -> list[TaskLine]:
    return list(map(TaskLine._make, tasks.values_list(*TaskLine._fields)))


def describe_lines(explanation: Explanation, lines: list[TaskLine]) -> list[Json]:
    """Of one project. Each field is as `Explanation.describe` gives it."""
    selections, priorities = explanation.selections, dict(Priority.choices)
    explainer = explanation.focus([line.id for line in lines])
    selections.prime(lines)
    particular = [
        line.id
        for line in lines
        if any(wait.detail or wait.reason not in _OF_THE_BOARD for wait in explainer.waits(line.id))
    ]
    rows = Task.objects.filter(id__in=among(particular)).defer("description").in_bulk()
    columns = {
        pk: selections.locate(explanation.project_id, pk)[1]
        for pk in {line.column_id for line in lines}
    }
    described = []
    for line in lines:
        column = columns[line.column_id]
        described.append(
            {
                "key": line.key,
                "title": line.title,
                "workflow": resolve_workflow(line, selections).workflow.key,
                "column": column.key,
                "finished": column.terminal,
                "cancelled": cancellation(line, column),
                "priority": priorities[line.priority],
                "paused": line.paused,
                "awaiting_approval": line.awaiting_approval,
                "question": line.question,
                "waiting": explanation.waiting(line.id, rows.get(line.id)),
            }
        )
    return described
