"""An editor that was opened before the workflow's latest save, or before its deletion."""

import re
from dataclasses import dataclass

from django.http import QueryDict

from scheduling.admin.common.stale import saved_since
from scheduling.edits.differences import NOTHING, Difference, compare
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.merging import merge
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, Stale
from workflows.models import Change, Workflow
from workflows.validation import check_key, check_workflow


@dataclass(frozen=True)
class Missed:
    saves: str  # who saved since, in words
    theirs: list[Difference]
    offered: WorkflowSpec  # what the form holds now
    mine: list[Difference]  # what saving that would change
    merged: bool  # if not, `offered` is only what was typed


def as_opened(data: QueryDict, key: str) -> WorkflowSpec:
    """The workflow as the form in `data` showed it. Failing that as it is now, or `NOTHING`."""
    try:
        check_key("the workflow's key", key)
    except Invalid:
        return NOTHING
    workflow = Workflow.objects.filter(key=key).defer("source").first()
    version = data.get("version", "")
    outdated = workflow is None or version != str(workflow.version)
    if outdated and re.fullmatch(r"[0-9]{1,9}", version):
        revision = revisions.history(key).filter(number=int(version)).first()
        if revision:
            return revision.spec()
    return workflow.spec() if workflow else NOTHING


def missed(version: int, opened: WorkflowSpec, mine: WorkflowSpec, theirs: WorkflowSpec) -> Missed:
    since = revisions.history(theirs.key).filter(number__gt=version).reverse()
    saves = [
        (actor, f"{name}: {summary}")
        for actor, name, summary in since.values_list("actor", "value__name", "summary")
    ]
    both = merge(opened, mine, theirs)
    merged = opened.revision == version and _is_valid(both)
    offered = both if merged else mine
    return Missed(
        saved_since(saves), compare(opened, theirs), offered, compare(theirs, offered), merged
    )


def deleted(opened: WorkflowSpec) -> Stale:
    last = revisions.history(opened.key).values_list("id", flat=True).last()
    deletions = Change.objects.filter(subject=Change.Subject.WORKFLOW, undo__before=last or 0)
    actor = deletions.values_list("actor", flat=True).first() or "somebody"
    return Stale(
        f"“{opened.name}” was deleted by {actor} after you opened it, so nothing was saved. "
        "What you typed is still here. Save it to make the workflow again, with no task in it."
    )


def _is_valid(workflow: WorkflowSpec) -> bool:
    try:
        check_workflow(workflow)
    except Invalid:
        return False
    return True
