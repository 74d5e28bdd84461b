"""Making an edit: lock, check, write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max

from scheduling.edits.base import Edit, EditScope, Proposal
from scheduling.edits.previewing import Planned, Preview, preview
from scheduling.edits.trials import update_trials
from scheduling.models import Event
from scheduling.teams import SITE, ProjectAccess
from workflows.locks import locked_projects
from workflows.models import Change, Column, Workflow

MAX_PLANNED_UNDER_LOCK = 20  # projects
MAX_ROUNDS_AHEAD = 3


def commit(
    edit: Edit,
    *,
    actor: str,
    within: ProjectAccess = SITE,
    confirmed: str | None = None,
    report: Callable[[Preview], object] | None = None,
) -> list[Change]:
    """Make the edit, or raise Refused and change nothing.

    It raises PermissionDenied for an edit that goes beyond `within`.
    With the fingerprint of a preview as `confirmed`, it raises Outdated unless that still holds.
    `report` is given the preview as it stands under the locks.
    """
    scope = edit.scope()
    scope.check(within)
    needs_preview = confirmed is not None or report is not None
    ahead = None
    if needs_preview and scope.site:
        ahead = _plan_ahead(edit)
    with _locked(edit, scope):
        proposal = Proposal()
        if needs_preview:
            shown = preview(edit, ahead.still_true() if ahead else None, proposal)
            if confirmed is not None:
                shown.fingerprint.check(confirmed)
            if report:
                report(shown)
        else:
            edit.differences(proposal)
        choices = proposal.choices
        affects_trials = bool(choices.rules or choices.defaults)
        if affects_trials:  # first as things stand, which raw SQL may have changed
            update_trials(None if scope.site else scope.projects)
        changes = edit.write(actor)
        if affects_trials:
            update_trials(None if scope.site else _projects(scope, changes), choices.undoes_since)
    edit.follow_up()
    return changes


def _projects(scope: EditScope, changes: list[Change]) -> frozenset[int]:
    """With any that the edit has made."""
    return scope.projects.union(change.project_id for change in changes if change.project_id)


@contextmanager
def _locked(edit: Edit, scope: EditScope) -> Iterator[None]:
    """A workflow's lock keeps any other project from taking it up.

    One may have done so just before, and then the locking begins again.
    """
    while True:
        workflows = Workflow.objects.filter(pk__in=scope.workflows)
        columns = Column.objects.filter(workflow__in=scope.workflows)
        rows = [workflows, columns] if scope.workflows else []
        with locked_projects(None if scope.site else scope.projects, also=rows):
            wider = EditScope.joining([scope, edit.scope()])
            if wider == scope:
                yield
                return
            transaction.set_rollback(True)
        scope = wider


class _Ahead(NamedTuple):
    """Projects as they were planned without their locks, and how far history had got by then."""

    last_event: int
    last_change: int
    planned: dict[int, Planned]

    def still_true(self) -> dict[int, Planned]:
        changes = Change.objects.filter(pk__gt=self.last_change)
        touched: set[tuple[int | None]] = set(
            changes.exclude(subject=Change.Subject.TOKEN).values_list("project")
        )
        if (None,) in touched:
            return {}
        touched |= set(Event.objects.filter(pk__gt=self.last_event).values_list("task__project"))
        return {pk: each for pk, each in self.planned.items() if (pk,) not in touched}


def _plan_ahead(edit: Edit) -> _Ahead:
    """Planning every project takes too long to hold their locks for.

    So it is done first, and under the locks again only for those in which something has happened.
    """
    known: dict[int, Planned] = {}
    ahead = None
    for _ in range(MAX_ROUNDS_AHEAD):
        with locked_projects():  # so that no lower id is still to be committed
            last_event = Event.objects.aggregate(last=Max("id", default=0))["last"]
            last_change = Change.objects.aggregate(last=Max("id", default=0))["last"]
        if ahead:
            known = ahead.still_true()
        ahead = _Ahead(last_event, last_change, preview(edit, known).planned)
        if len(ahead.planned) - len(ahead.still_true()) <= MAX_PLANNED_UNDER_LOCK:
            break
    assert ahead
    return ahead
