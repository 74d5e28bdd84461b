"""A task's history. Every event is written here, and nowhere else."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.expressions import RawSQL
from django.dispatch import Signal
from django.utils import timezone

from scheduling.bulk import insert_rows, row_like
from scheduling.models import Event, Lease
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec
from workflows.models import Change, Rule, Task, TaskWorkflowSelection
from workflows.prepared import Prepared
from workflows.records import Selection

# Sent with the saved `entries`, inside the transaction that wrote them and under its locks.
recorded = Signal()


class Entry(NamedTuple):
    """What happened to one task."""

    task_id: int
    kind: Event.Kind
    text: str = ""
    column: ColumnSpec | None = None  # where it stood
    target: ColumnSpec | None = None  # where it went
    values: Mapping[str, tuple[str, str]] | None = None  # by field, its old and new value
    cost: float | None = None
    imported: bool = False  # a file put it in this column
    topic: str = ""  # such as "stalled"; for listeners, and not stored


class Stamp(NamedTuple):
    """How a task stands after an event."""

    version: int
    workflow: str  # the key of the one that it stands in
    revision: int
    rule: str
    at_work: bool | None = None  # whether it has a live lease

    @classmethod
    def of(
        cls, version: int, workflow: WorkflowSpec, selection: Selection | None, *, at_work: bool
    ) -> "Stamp":
        rule = selection.rule if selection else ""
        return cls(version, workflow.key, workflow.revision, rule, at_work)


def record(
    entries: Iterable[Entry],
    *,
    actor: str,
    at: datetime | None = None,
    change: Change | None = None,
    stamps: Mapping[int, Stamp] | None = None,
) -> None:
    """Add the entries to their tasks' histories. Call it after writing the tasks and their leases.

    A caller that knows the tasks' `stamps`, as the tick does, saves the query that reads them.
    """
    entries = list(entries)
    if not entries:
        return
    at = at or timezone.now()
    if stamps is None:
        stamps = _read_stamps(list({entry.task_id for entry in entries}))
    blank = Event(actor=actor, at=at, change_id=change.pk if change else None)
    events = [
        row_like(
            blank,
            task_id=entry.task_id,
            kind=entry.kind,
            text=entry.text,
            column=_key(entry.column),
            target=_key(entry.target),
            column_kind=_kind(entry.target or entry.column),
            imported=entry.imported,
            values=entry.values,
            cost=entry.cost,
            **stamps[entry.task_id]._asdict(),
        )
        for entry in entries
    ]
    insert_rows(events)
    recorded.send(sender=Event, entries=entries)


def _read_stamps(task_ids: list[int]) -> dict[int, Stamp]:
    return {
        task_id: Stamp(version, workflow, revision, rule or "", at_work)
        for task_id, version, workflow, revision, rule, at_work in _stamp_rows(ids=task_ids)
    }


@Prepared
def _stamp_rows(ids: RawSQL) -> QuerySet[Any, Any]:
    leased = Exists(Lease.objects.filter(task=OuterRef("pk"), outcome=Lease.Outcome.LIVE))
    # With no rule, and none that saw the task at work, its selection names none and is not read.
    ruled = Exists(Rule.objects.all()) | ~Q(rule_inputs_hash="")
    selection = TaskWorkflowSelection.objects.filter(task=OuterRef("pk"))
    rule = Case(When(ruled, then=Subquery(selection.values("rule"))))
    return Task.objects.filter(id__in=ids).values_list(
        "id", "version", "column__workflow__key", "column__workflow__version", rule, leased
    )


def _key(column: ColumnSpec | None) -> str:
    if column is None:
        return ""
    return column.key


def _kind(column: ColumnSpec | None) -> str:
    if column is None:
        return ""
    return column.kind.value
