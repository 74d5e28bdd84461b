"""Saving, restoring, replacing and deleting workflows: first what that would do, then doing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from scheduling.edits.differences import NOTHING, Difference, compare
from scheduling.edits.previewing import Alter, Preview, chain, preview_change
from scheduling.edits.workflows import alters, overrides
from scheduling.edits.workflows.overrides import Override
from scheduling.edits.workflows.proposals import Deletion, Proposal, Save
from scheduling.edits.workflows.saving import (
    as_stored,
    check_deletable,
    check_key_is_free,
    latest,
    locked_workflows,
)
from workflows.definition import WorkflowSpec
from workflows.models import Revision
from workflows.usage import projects_using
from workflows.validation import check_workflow


@dataclass(frozen=True)
class Prepared:
    """One proposal, checked and worked out, but not yet put to the planner."""

    alter: Alter
    project_ids: list[int]  # those whose plans it may change
    differences: list[Difference]
    leaving: list[Override]
    returning: list[Override]
    about: object  # all that its author is asked to confirm, besides the tasks


@dataclass(frozen=True)
class WorkflowPreview:
    differences: list[Difference]
    leaving: list[Override]  # the overrides that would be set aside
    returning: list[Override]
    tasks: Preview

    @property
    def harmless(self) -> bool:
        """It affects no task and no override, and so needs no confirming."""
        return not (self.tasks or self.leaving or self.returning)


def preview_workflows(proposals: Sequence[Proposal]) -> WorkflowPreview:
    """What the proposals would do together, or raise Refused. It takes no lock."""
    prepared = prepare(proposals)
    tasks = preview_change(
        {pk for each in prepared for pk in each.project_ids},
        chain(*(each.alter for each in prepared)),
        about=repr([(each.about, each.leaving, each.returning) for each in prepared]),
    )
    return WorkflowPreview(
        [difference for each in prepared for difference in each.differences],
        [override for each in prepared for override in each.leaving],
        [override for each in prepared for override in each.returning],
        tasks,
    )


def edit_workflows(
    proposals: Sequence[Proposal], *, actor: str, confirmed: str | None = None
) -> None:
    """Make all the proposals or none. With a preview's fingerprint, only if that still holds."""
    with locked_workflows([w.pk for proposal in proposals for w in proposal.workflows]):
        if confirmed is not None:
            preview_workflows(proposals).tasks.confirm(confirmed)
        for proposal in proposals:
            proposal.make(actor=actor)


def prepare(proposals: Sequence[Proposal]) -> list[Prepared]:
    unsaved_ids = count(-1, -1)
    prepared = []
    for proposal in proposals:
        if isinstance(proposal, Save):
            prepared.append(_prepare_save(proposal, unsaved_ids))
        else:
            prepared.append(_prepare_deletion(proposal))
    return prepared


def _prepare_save(save: Save, unsaved_ids: Iterator[int]) -> Prepared:
    check_workflow(save.spec)
    check_key_is_free(save.spec.key, save.replacing)
    old = latest(save.replacing).spec() if save.replacing else None
    new = _with_ids(as_stored(save.spec), old or NOTHING, unsaved_ids)
    projects, leaving = [], []
    if old:
        leaving = overrides.leaving(old, new)
        if _as_planned(old) != _as_planned(new):
            projects = projects_using([old.id])
    return Prepared(
        alters.saving(old, new, save.destinations),
        projects,
        compare(old or NOTHING, new),
        leaving,
        overrides.returning(old, new),
        about=(Revision.value_of(new), new.revision, sorted(save.destinations.items())),
    )


def _prepare_deletion(deletion: Deletion) -> Prepared:
    deleted = [latest(workflow).spec() for workflow in deletion.deleted]
    ids = [workflow.id for workflow in deleted]
    projects = projects_using(ids)
    check_deletable(ids, deletion.successor, in_use=bool(projects))
    alter = chain()
    if deletion.successor and projects:
        alter = alters.deleting(deleted, latest(deletion.successor).spec())
    return Prepared(
        alter,
        projects,
        differences=[],
        leaving=[override for old in deleted for override in overrides.leaving(old, None)],
        returning=[],
        about=[(workflow.pk, workflow.version) for workflow in deletion.workflows],
    )


def _with_ids(new: WorkflowSpec, old: WorkflowSpec, unsaved_ids: Iterator[int]) -> WorkflowSpec:
    ids = {column.key: column.id for column in old.columns}
    columns = tuple(replace(c, id=ids.get(c.key) or next(unsaved_ids)) for c in new.columns)
    return replace(new, columns=columns, id=old.id or next(unsaved_ids), revision=old.revision + 1)


def _as_planned(workflow: WorkflowSpec) -> object:
    """All that the planner reads of a workflow. Names and prompts move no task."""
    columns = [(column.key, column.traits) for column in workflow.columns]
    return columns, [(s.key, s.column, s.optional, s.default_on) for s in workflow.steps]
