"""A workflow's history: one numbered revision for each save, kept even if it is deleted."""

from itertools import count

from django.db.models import QuerySet

from workflows import limits
from workflows.definition import WorkflowSpec
from workflows.exceptions import NotFound
from workflows.models import KeptOverride, Revision, Workflow

_OUTLIVING = (Revision, KeptOverride)


def history(key: str) -> QuerySet[Revision]:
    """The revisions of the workflow that has this key, or had it when deleted, oldest first."""
    workflow = Workflow.objects.filter(key=key).only("id").first()
    if workflow:
        return workflow.revisions.defer("value", "source")
    return deleted().filter(deleted_key=key)


def deleted() -> QuerySet[Revision]:
    """The revisions of all deleted workflows."""
    orphans = Revision.objects.filter(workflow=None).exclude(deleted_key="")
    return orphans.defer("value", "source")


def find_revision(key: str, number: int) -> Revision:
    numbers = dict(history(key).values_list("number", "id"))
    if number not in numbers:
        known = f"{min(numbers)} to {max(numbers)}" if numbers else "none"
        raise NotFound(f'no revision {number} of workflow "{key}" (it has: {known})')
    return Revision.objects.defer("source").get(pk=numbers[number])


def source_at(key: str, number: int) -> str:
    """The file that the workflow had come from, as of this revision."""
    earlier = history(key).filter(number__lte=number).exclude(source=None)
    return earlier.values_list("source", flat=True).last() or ""


def record(
    workflow: Workflow, spec: WorkflowSpec, *, actor: str, summary: str, new_source: bool
) -> Revision:
    """Store `spec` under the workflow's current version."""
    return Revision.objects.create(
        workflow=workflow,
        number=workflow.version,
        actor=actor,
        summary=summary,
        value=Revision.value_of(spec),
        source=workflow.source if new_source else None,
    )


def current(workflow: Workflow, spec: WorkflowSpec) -> Revision:
    """A workflow that was written through the models has no revision yet, and is given one."""
    stored = workflow.revisions.filter(number=workflow.version).only("workflow").first()
    return stored or record(workflow, spec, actor="", summary="as it was found", new_source=True)


def make_way(key: str) -> None:
    """Another workflow takes the key, so what a deleted workflow left gets another."""
    if not deleted().filter(deleted_key=key).exists():
        return
    spare_keys = (f"{key[: limits.KEY - 20]}-deleted-{number}" for number in count(1))
    taken = {*Workflow.objects.values_list("key"), *deleted().values_list("deleted_key")}
    spare = next(spare for spare in spare_keys if (spare,) not in taken)
    for model in _OUTLIVING:
        model.objects.filter(workflow=None, deleted_key=key).update(deleted_key=spare)


def detach(workflow: Workflow) -> None:
    """Before the workflow is deleted, file its revisions and overrides under its key."""
    make_way(workflow.key)
    for model in _OUTLIVING:
        model.objects.filter(workflow=workflow).update(workflow=None, deleted_key=workflow.key)


def adopt(workflow: Workflow) -> None:
    """Give a workflow that is made again what it left when it was deleted."""
    for model in _OUTLIVING:
        left = model.objects.filter(workflow=None, deleted_key=workflow.key)
        left.update(workflow=workflow, deleted_key="")


def last_number(key: str) -> int:
    return history(key).values_list("number", flat=True).last() or 0
