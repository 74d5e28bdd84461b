"""The writes that the tick and the operations share. The caller holds the project's lock."""

from collections.abc import Sequence
from typing import Any

from scheduling.models import Lease
from workflows.lookup import batches
from workflows.models import Task, TaskWorkflowSelection


def update_tasks(task_ids: Sequence[int], **fields: Any) -> None:
    for some in batches(task_ids):
        Task.objects.filter(id__in=some).update(**fields)
    if "shelved" in fields:
        shelve_selections(task_ids, fields["shelved"])


def shelve_selections(task_ids: Sequence[int], shelved: bool) -> None:
    for some in batches(task_ids):
        TaskWorkflowSelection.objects.filter(task__in=some).update(shelved=shelved)


def end_leases(task_ids: Sequence[int], outcome: Lease.Outcome = Lease.Outcome.REVOKED) -> None:
    for some in batches(task_ids):
        Lease.objects.filter(task__in=some, outcome=Lease.Outcome.LIVE).update(outcome=outcome)
