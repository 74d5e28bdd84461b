"""What an agent does with its lease. Repeating a call is harmless; a lost lease changes no task."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import TextField, Value
from django.db.models.functions import Concat, Right
from django.utils import timezone

from scheduling import history, texts
from scheduling.agents import proposals, reports, server_heartbeat, spending
from scheduling.agents.reports import Code, Report
from scheduling.agents.work import handed_out
from scheduling.history import Entry
from scheduling.models import Event, Lease, Wake
from scheduling.planner import transitions
from scheduling.planner.state import TaskState
from scheduling.readers.obligations import obligations_of
from scheduling.tasks import moves
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.rules import apply_report
from scheduling.tick import tick_now
from scheduling.tick.apply import update_tasks
from scheduling.tick.wakes import wake
from workflows.columns import ColumnSpec
from workflows.exceptions import LeaseLost
from workflows.locks import locked_project
from workflows.models import Task
from workflows.selection import SelectionCache

Outcome = Lease.Outcome


@dataclass(frozen=True)
class Extras:
    """What may come with any ending."""

    log: str = ""
    cost: float | None = None
    tasks: Sequence[TaskEdit] = ()
    cost_unknown: bool = False


_NO_EXTRAS = Extras()
_NO_REPORT = Report()
_NO_CODE = Code()


def heartbeat(lease: Lease, log: str = "") -> Lease:
    """Renew the lease for its first duration. This is the one edit that takes no lock."""
    lease.expires_at = timezone.now() + timedelta(seconds=lease.seconds)
    if not _update_if_held(lease, expires_at=lease.expires_at, **_appending(log)):
        raise _lost(lease)
    return lease


def require_held(lease: Lease) -> None:
    if not _update_if_held(lease, outcome=Outcome.LIVE):
        raise _lost(Lease.objects.filter(pk=lease.pk).first() or lease)


@contextmanager
def reporting(lease: Lease, extras: Extras, actor: str) -> Iterator[None]:
    """Hold the project's lock for a report. If the lease is lost, its cost alone is kept."""
    try:
        with locked_project(lease.project_id) as lease.project:
            yield
    except LeaseLost:
        if extras.cost or extras.cost_unknown:
            with locked_project(lease.project_id) as lease.project:
                spending.charge_lost(lease, extras.cost, actor=actor, unknown=extras.cost_unknown)
        raise


def finish(
    lease: Lease, report: Report = _NO_REPORT, extras: Extras = _NO_EXTRAS, *, actor: str
) -> bool:
    """End the column's work, or ask about it, and tick at once. False if this is a repeat."""
    with reporting(lease, extras, actor):
        kind = record_finish(lease, report, extras, actor=actor)
        if kind is None:
            return False
        assert lease.task_id is not None
        tick_now(lease.project, kind, [lease.task_id])
    return True


def record_finish(lease: Lease, report: Report, extras: Extras, *, actor: str) -> Wake.Kind | None:
    """The caller holds the lock, and owes the task the wake that this returns. None: a repeat."""
    output = texts.fit(report.output)
    task = _end(lease, Outcome.FINISHED, extras.log, output)
    if task is None:
        return None
    obligations = obligations_of(task, SelectionCache())
    column, done = obligations.column, handed_out(lease, obligations)
    fields = reports.changes_to(task, obligations, done, report)
    # What a merge brings in is no work of the task's.
    if not transitions.agents.is_merge_alone(done):
        fields = reports.store_code(task, obligations, report.code, report.files) | fields
    update_tasks([task.pk], **fields)
    entries = _said(task, column, output, fields.get("question", ""))
    entries[-1] = entries[-1]._replace(cost=extras.cost)
    if "files" in fields and not task.started:  # a trial goes by the files that it had before
        entries[-1] = entries[-1]._replace(values={"files": (task.files, fields["files"])})
    history.record(entries, actor=actor)
    _show_the_rules(lease, task, fields, actor)
    if report.wait:
        proposals.split(lease.project, task, obligations, extras.tasks, actor=actor)
    else:
        proposals.propose(lease.project, task, extras.tasks, actor=actor)
    spending.charge(lease, extras.cost, actor=actor, unknown=extras.cost_unknown)
    return Wake.Kind.MOVED if report.wait else _wake_kind(column, fields)


def _show_the_rules(lease: Lease, before: Task, fields: dict[str, Any], actor: str) -> None:
    if not fields.keys().isdisjoint({"files", "changed_files", "code_state"}):
        apply_report(lease.project, before, actor=actor)


def fail(
    lease: Lease,
    *,
    actor: str,
    error: str = "",
    retry_after: int | None = None,
    needs_person: bool = False,
    extras: Extras = _NO_EXTRAS,
    code: Code = _NO_CODE,
) -> None:
    """Give the task up. With `retry_after` seconds it is deferred, which is no failure."""
    error = texts.fit(error).strip()
    with reporting(lease, extras, actor):
        task = _end(lease, Outcome.FAILED, extras.log, error)
        if task is None:
            return
        now = timezone.now()
        if retry_after is None:
            kind, fields = Event.Kind.FAILED, transitions.agents.fail(TaskState.of(task), now)
            error = error or "the agent failed"
        else:
            kind = Event.Kind.DEFERRED
            fields = transitions.agents.defer(now + timedelta(seconds=retry_after))
            error = error or "the agent asked to retry later"
        fields |= reports.store_code(task, obligations_of(task, SelectionCache()), code)
        fields |= transitions.agents.note_error(error, in_environment=needs_person)
        update_tasks([task.pk], **fields)
        entry = Entry(task.pk, kind, error, task.column.spec(), cost=extras.cost)
        if needs_person and not (task.environment_error and task.last_error):
            entry = entry._replace(topic="held up")  # once, and not at each retry
        history.record([entry], actor=actor)
        _show_the_rules(lease, task, fields, actor)
        spending.charge(lease, extras.cost, actor=actor, unknown=extras.cost_unknown)
        wake(lease.project, Wake.Kind.AGENT_LOST, [task.pk])


def send_back(
    lease: Lease, *, actor: str, note: str, extras: Extras = _NO_EXTRAS, code: Code = _NO_CODE
) -> None:
    note = texts.fit(note)
    with reporting(lease, extras, actor):
        task = _end(lease, Outcome.SENT_BACK, extras.log, note)
        if task is None:
            return
        fields = reports.store_code(task, obligations_of(task, SelectionCache()), code)
        if task.last_error:  # of an earlier attempt, which this one has got past
            fields |= transitions.agents.succeed()
        Task.objects.filter(pk=task.pk).update(**fields)
        moves.send_back(lease.project, task.key, note, actor=actor, by_agent=True, cost=extras.cost)
        proposals.propose(lease.project, task, extras.tasks, actor=actor)
        _show_the_rules(lease, task, fields, actor)
        spending.charge(lease, extras.cost, actor=actor, unknown=extras.cost_unknown)


def _end(lease: Lease, outcome: Outcome, log: str, last_words: str) -> Task | None:
    """End a live lease, under the lock, and return its task; or None, if it already ended so.

    For an agent that sends no log, its `last_words` are the log.
    """
    current = Lease.objects.filter(pk=lease.pk).select_related("task__column").first()
    if current is None:
        raise _lost(lease)
    if current.outcome == outcome:
        return None
    lease.steps = current.steps
    whole_log = (current.log + log) or last_words
    if not _update_if_held(lease, outcome=outcome, log=_as_log(whole_log)):
        raise _lost(current)
    return current.task


def _update_if_held(lease: Lease, **fields: Any) -> bool:
    def update() -> bool:
        return bool(Lease.held().filter(pk=lease.pk).exclude(task=None).update(**fields))

    if update():
        return True
    # This may be the first request that the server hears after a sleep or a restart.
    server_heartbeat.give_time_back(timezone.now())
    return update()


def _appending(log: str) -> dict[str, Any]:
    if not log:
        return {}
    whole = Concat("log", Value(_as_log(log)), output_field=TextField())
    return {"log": Right(whole, texts.MAX_LOG)}


def _as_log(text: str) -> str:
    return texts.fit_end(texts.without_colours(text), texts.MAX_LOG)


def _said(task: Task, column: ColumnSpec, output: str, question: str) -> list[Entry]:
    entries = []
    if output or not question:
        entries.append(Entry(task.pk, Event.Kind.OUTPUT, output, column))
    if question:
        entries.append(Entry(task.pk, Event.Kind.QUESTION, question, column))
    return entries


def _wake_kind(column: ColumnSpec, fields: dict[str, Any]) -> Wake.Kind:
    if "files" in fields:
        return Wake.Kind.EDITED  # which may have freed some for another task
    if column.parking:
        return Wake.Kind.PLANNED
    return Wake.Kind.CLEARED


def _lost(lease: Lease) -> LeaseLost:
    if lease.outcome == Outcome.REVOKED or lease.task_id is None:
        return LeaseLost(
            "the lease is lost: its task was paused, moved or deleted, "
            "or its token no longer serves the project"
        )
    if lease.outcome in (Outcome.LIVE, Outcome.EXPIRED):
        return LeaseLost("the lease is lost: it ran out")
    return LeaseLost(f"the lease has already ended, as {lease.outcome}")
