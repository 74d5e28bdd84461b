"""Saving and deleting workflows. Each locks the projects that it can affect, and no others."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from django.db import IntegrityError, transaction

from scheduling.edits.differences import Difference, compare, summarize
from scheduling.edits.workflows import overrides, relocating, revisions
from scheduling.edits.workflows.handover import hand_over
from workflows import signals
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Stale
from workflows.locks import locked_projects
from workflows.models import Change, Column, Step, Workflow
from workflows.usage import projects_affected, projects_using, rules_naming
from workflows.validation import check_workflow

MAX_NAMED_RULES = 5


@contextmanager
def locked_workflows(
    workflow_ids: Collection[int], project_ids: Collection[int] = ()
) -> Iterator[None]:
    """Open a transaction that holds the workflows, each project that they affect, and these.

    A workflow's lock keeps any other project from taking it up. One may have done so just before,
    and then the locking begins again.
    """
    workflows = Workflow.objects.filter(pk__in=workflow_ids).order_by("id")
    while True:
        affected = projects_affected(workflow_ids)
        with locked_projects(affected.union(project_ids)):
            list(workflows.select_for_update().values_list("id"))
            if projects_affected(workflow_ids) <= affected:
                yield
                return
            transaction.set_rollback(True)


def save_workflow(
    spec: WorkflowSpec,
    *,
    actor: str,
    replacing: Workflow | None = None,
    source: str | None = None,
    destinations: Mapping[str, str] | None = None,
    note: str = "",
) -> Workflow:
    """Create a workflow, or rewrite `replacing`, provided that its version is still the latest.

    Columns and steps are matched by key. `destinations` maps the key of each displaced column
    (see `relocating`) to the key of the column where its tasks go. `note` opens the summary.
    """
    check_workflow(spec)
    spec = as_stored(spec)
    with locked_workflows([replacing.pk] if replacing else []):
        check_key_is_free(spec.key, replacing)
        if replacing:
            workflow = latest(replacing)
            old = workflow.spec()
            revisions.keep_current(workflow, old)
            summary, differences = summarize(old, spec), compare(old, spec)
        else:
            workflow, old = Workflow(version=revisions.last_number(spec.key)), None
            summary, differences = "created", []
        new_source = old is None or source not in (None, workflow.source)
        _write(workflow, spec, source)
        if old:
            _settle(old, spec, workflow, destinations or {}, actor)
        else:
            revisions.adopt(workflow)
            overrides.bring_back(workflow, spec)
        if note:
            summary = f"{note}: {summary}"
        revisions.record(workflow, spec, actor=actor, summary=summary, new_source=new_source)
        _log(workflow, actor, summary, differences)
    return workflow


def delete_workflows(
    workflows: Collection[Workflow], *, actor: str, successor: Workflow | None = None
) -> None:
    """Delete workflows, and hand their tasks, selections and projects to `successor`."""
    ids = [workflow.pk for workflow in workflows]
    with locked_workflows([*ids, successor.pk] if successor else ids):
        workflows = [latest(workflow) for workflow in workflows]
        projects = projects_using(ids)
        check_deletable(ids, successor, in_use=bool(projects))
        summary = "deleted"
        for workflow in workflows:
            revisions.keep_current(workflow, workflow.spec())
            overrides.set_aside(workflow, None)
            revisions.detach(workflow)
        if successor and projects:
            deleted = [old.spec() for old in workflows]
            relocations = hand_over(deleted, latest(successor).spec(), actor=actor)
            signals.relocated.send(Workflow, relocations=relocations, actor=actor)
            signals.changed.send(Workflow, project_ids=projects)
            summary = f"deleted; {successor} took over"
        for workflow in workflows:
            _log(workflow, actor, summary, [])
        Workflow.objects.filter(pk__in=ids).delete()


def as_stored(spec: WorkflowSpec) -> WorkflowSpec:
    """A column without a name is stored under its key."""
    return replace(spec, columns=tuple(replace(c, name=c.name or c.key) for c in spec.columns))


def check_key_is_free(key: str, replacing: Workflow | None) -> None:
    others = Workflow.objects.filter(key=key)
    if replacing:
        others = others.exclude(pk=replacing.pk)
    if others.exists():
        raise _key_taken(key)


def check_deletable(ids: Collection[int], successor: Workflow | None, *, in_use: bool) -> None:
    rules = rules_naming(ids)
    if rules:
        named = ", ".join(rules[:MAX_NAMED_RULES])
        if len(rules) > MAX_NAMED_RULES:
            named += f" and {len(rules) - MAX_NAMED_RULES:,} more"
        raise Conflict(f"a workflow that a rule names cannot be deleted; first change {named}")
    if in_use and (successor is None or successor.pk in ids):
        raise Conflict("the workflow is in use; choose another one to take its tasks")


def latest(seen: Workflow) -> Workflow:
    """The stored workflow, provided that it is still at the version that was seen."""
    workflow = Workflow.objects.filter(pk=seen.pk).first()
    if workflow is None:
        raise Stale(f'somebody deleted the workflow "{seen}" after you opened it')
    if workflow.version != seen.version:
        raise Stale(f'somebody else changed the workflow "{seen}" after you opened it')
    return workflow


def _key_taken(key: str) -> Conflict:
    return Conflict(f'a workflow with the key "{key}" exists; replace it, or rename')


def _write(workflow: Workflow, spec: WorkflowSpec, source: str | None) -> None:
    """Add and update columns and steps in place, so that tasks and overrides keep theirs."""
    workflow.key, workflow.name, workflow.description = spec.key, spec.name, spec.description
    if source is not None:
        workflow.source = source
    workflow.version += 1
    try:
        workflow.save()
    except IntegrityError as error:
        raise _key_taken(spec.key) from error
    Column.objects.bulk_create(
        [
            Column(workflow=workflow, key=c.key, name=c.name, traits=c.traits, position=n)
            for n, c in enumerate(spec.columns)
        ],
        update_conflicts=True,
        unique_fields=["workflow", "key"],
        update_fields=["name", "traits", "position"],
    )
    column_ids = dict(workflow.columns.values_list("key", "id"))
    Step.objects.bulk_create(
        [
            Step(
                **vars(s) | {"column": Column(column_ids[s.column])}, workflow=workflow, position=n
            )
            for n, s in enumerate(spec.steps)
        ],
        update_conflicts=True,
        unique_fields=["workflow", "key"],
        update_fields=["column", "name", "prompt", "optional", "default_on", "action", "position"],
    )


def _settle(
    old: WorkflowSpec,
    new: WorkflowSpec,
    workflow: Workflow,
    destinations: Mapping[str, str],
    actor: str,
) -> None:
    """Empty the displaced columns, remove the parts that are gone, and announce the edit."""
    ids = dict(workflow.columns.values_list("key", "id"))
    columns = tuple(replace(column, id=ids[column.key]) for column in new.columns)
    new = replace(new, columns=columns, id=workflow.pk)
    relocations = relocating.relocate(relocating.after_edit(old, new, destinations))
    overrides.set_aside(workflow, new)
    workflow.steps.exclude(key__in=[step.key for step in new.steps]).delete()
    workflow.columns.exclude(key__in=[column.key for column in new.columns]).delete()
    overrides.bring_back(workflow, new)  # before the arrivals are held to the limits
    signals.relocated.send(Workflow, relocations=relocations, actor=actor)
    signals.changed.send(Workflow, project_ids=projects_using([workflow.pk]))


def _log(workflow: Workflow, actor: str, summary: str, differences: list[Difference]) -> None:
    Change.objects.create(
        subject=Change.Subject.WORKFLOW,
        workflow=workflow,
        actor=actor,
        summary=f"{workflow.name}: {summary}",
        values=differences,
    )
