"""Taking back the saves and the deletion of one workflow, by its revisions."""

from collections.abc import Sequence
from dataclasses import replace

from scheduling.edits.base import Inverse, Proposal
from scheduling.edits.workflows import relocating, revisions
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.edits.workflows.saving import SaveWorkflow
from workflows.exceptions import Conflict
from workflows.models import Change, Revision, Workflow
from workflows.usage import projects_using, rules_naming


def present_key(change: Change) -> str:
    """The key under which the history of the change's workflow is found now."""
    revision = Revision.objects.filter(pk=change.undo["after"] or change.undo["before"])
    key, deleted_key = revision.values_list("workflow__key", "deleted_key").get()
    return str(key or deleted_key)


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    """Tasks of a column that goes are put in the most similar one."""
    key = present_key(changes[0])
    workflow = Workflow.objects.filter(key=key).first()
    wanted = stored = workflow.spec() if workflow else None
    for change in changes:
        before, after = (_revision(change.undo[name]) for name in ("before", "after"))
        if wanted != (after.spec() if after else None):
            raise Conflict(f'"{key}" has been changed again since; undo the later change first')
        wanted = before.spec() if before else None
    if wanted is None or before is None:
        made = [workflow] if workflow else []
        ids = [each.pk for each in made]
        if projects_using(ids) or rules_naming(ids):
            raise Conflict(f'the new workflow "{key}" is in use; undo its creation once it is not')
        return Inverse(DeleteWorkflows(made), changes)
    if workflow is None:
        proposal.notes.append(f'Tasks that another workflow took over do not come back to "{key}".')
    displaced = relocating.displaced_columns(stored, wanted) if stored else {}
    save = SaveWorkflow(
        wanted if workflow else replace(wanted, key=key),
        workflow,
        source=revisions.source_at(key, before.number),
        destinations={column.key: wanted.home_for(column).key for column in displaced},
        note=f"restored revision {before.number}",
        revives=True,
    )
    return Inverse(save, changes)


def _revision(pk: int | None) -> Revision | None:
    return Revision.objects.defer("source").filter(pk=pk).first() if pk else None
