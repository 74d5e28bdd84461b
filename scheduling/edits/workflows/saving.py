"""Creating a workflow or rewriting one, as a new revision."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from django.db import IntegrityError

from scheduling.edits.base import Differences, Edit, EditScope, Proposal, Subject
from scheduling.edits.differences import NOTHING, Difference, compare, summarize
from scheduling.edits.workflows import overrides, relocating, revisions
from scheduling.planner.state import Snapshot, TaskState
from scheduling.tick.wakes import on_change
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Conflict, Stale
from workflows.models import Change, Column, Step, Task, Workflow
from workflows.usage import projects_affected, projects_using
from workflows.validation import check_workflow


@dataclass
class SaveWorkflow(Edit):
    """Columns and steps are matched by key."""

    spec: WorkflowSpec
    replacing: Workflow | None = None  # at the version that the edit's author saw
    source: str | None = field(default=None, repr=False)  # the file that it came from
    # By the key of each displaced column (see `relocating`), the key of the one for its tasks.
    destinations: Mapping[str, str] = field(default_factory=dict)
    note: str = ""  # opens the summary
    revives: bool = False  # it is the deleted workflow of that key, with its history and overrides

    @classmethod
    def restoring(cls, key: str, number: int) -> "SaveWorkflow":
        """An earlier revision, as a new one. The key stays, as scripts and files name it."""
        return cls(
            replace(revisions.find_revision(key, number).spec(), key=key),
            Workflow.objects.filter(key=key).first(),
            source=revisions.source_at(key, number),
            note=f"restored revision {number}",
            revives=True,
        )

    def scope(self) -> EditScope:
        return scope_of([self.replacing] if self.replacing else [])

    def differences(self, proposal: Proposal) -> Differences:
        check_workflow(self.spec)
        check_key_is_free(self.spec.key, self.replacing)
        self._old = old = latest(self.replacing).spec() if self.replacing else None
        self._new = new = _with_ids(as_stored(self.spec), old or NOTHING, proposal.unsaved_ids)
        self._routes = relocating.after_edit(old, new, self.destinations) if old else []
        proposal.workflows[new.id] = new
        self._returning_limits = {}
        if old or self.revives:
            self._returning_limits = overrides.returning_limits(old, new)
            proposal.returning += overrides.returning(old, new)
        if old:
            proposal.leaving += overrides.leaving(old, new)
            if _as_planned(old) != _as_planned(new):
                proposal.planned.update(projects_using([old.id]))
        return {Subject("Workflow", new.key): compare(old or NOTHING, new)}

    def alter(self, snapshot: Snapshot) -> Snapshot:
        returning = self._returning_limits.get(snapshot.project_id, {})
        limits = {**returning, **snapshot.config.column_limits}
        newly_timed = {c.id for c in self._new.columns if c.timed} & _untimed(self._old)
        saved = replace(
            snapshot,
            tasks=_with_times(snapshot, newly_timed),
            workflows={**snapshot.workflows, self._new.id: self._new},
            config=replace(snapshot.config, column_limits=limits),
        )
        return relocating.relocated(saved, self._routes)

    def write(self, actor: str) -> list[Change]:
        old, new = self._old, self._new
        if old or not self.revives:
            revisions.make_way(new.key)
        if self.replacing and old:
            workflow = latest(self.replacing)
            before = revisions.current(workflow, old).pk
            summary, differences = summarize(old, new), compare(old, new)
        else:
            workflow, before = Workflow(version=revisions.last_number(new.key)), None
            summary, differences = "created", []
        new_source = old is None or self.source not in (None, workflow.source)
        _write(workflow, new, self.source)
        if old:
            _settle(old, new, workflow, self.destinations, actor)
        else:
            revisions.adopt(workflow)
            overrides.bring_back(workflow, new)
        if self.note:
            summary = f"{self.note}: {summary}"
        after = revisions.record(workflow, new, actor=actor, summary=summary, new_source=new_source)
        return [log(workflow, actor, summary, differences, before=before, after=after.pk)]


def scope_of(workflows: Sequence[Workflow]) -> EditScope:
    ids = [workflow.pk for workflow in workflows]
    return EditScope(frozenset(projects_affected(ids)), frozenset(ids), reserved=True)


def log(
    workflow: Workflow, actor: str, summary: str, differences: list[Difference], **undo: int | None
) -> Change:
    """`undo` has the ids of the revisions `before` and `after`. None: there was no workflow."""
    return Change.objects.create(
        subject=Change.Subject.WORKFLOW,
        workflow=workflow,
        actor=actor,
        summary=f"{workflow.name}: {summary}",
        values=differences,
        undo=undo,
    )


def as_stored(spec: WorkflowSpec) -> WorkflowSpec:
    """A column without a name is stored under its key."""
    return replace(spec, columns=tuple(replace(c, name=c.name or c.key) for c in spec.columns))


def check_key_is_free(key: str, replacing: Workflow | None) -> None:
    others = Workflow.objects.filter(key=key)
    if replacing:
        others = others.exclude(pk=replacing.pk)
    if others.exists():
        raise _key_taken(key)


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


def _with_ids(new: WorkflowSpec, old: WorkflowSpec, unsaved_ids: Iterator[int]) -> WorkflowSpec:
    ids = {column.key: column.id for column in old.columns}
    columns = tuple(replace(c, id=ids.get(c.key) or next(unsaved_ids)) for c in new.columns)
    return replace(new, columns=columns, id=old.id or next(unsaved_ids), revision=old.revision + 1)


def _as_planned(workflow: WorkflowSpec) -> object:
    """All that the planner reads of a workflow. Names and prompts move no task."""
    columns = [(column.key, column.traits) for column in workflow.columns]
    return columns, [replace(step, name="", prompt="") for step in workflow.steps]


def _untimed(workflow: WorkflowSpec | None) -> set[int]:
    if workflow is None:
        return set()
    return {column.id for column in workflow.columns if not column.timed}


def _with_times(snapshot: Snapshot, column_ids: set[int]) -> Sequence[TaskState]:
    """A snapshot knows when a task came only if its column was timed before the edit."""
    if not column_ids:
        return snapshot.tasks
    standing = Task.objects.filter(project=snapshot.project_id, column__in=column_ids)
    came = dict(standing.values_list("id", "entered_at"))
    return [task._replace(entered_at=came.get(task.id, task.entered_at)) for task in snapshot.tasks]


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
        update_fields=["position", *(each.name for each in fields(StepSpec) if each.name != "key")],
    )


def _settle(
    old: WorkflowSpec,
    new: WorkflowSpec,
    workflow: Workflow,
    destinations: Mapping[str, str],
    actor: str,
) -> None:
    """Empty the displaced columns, remove the parts that are gone, and wake the projects."""
    ids = dict(workflow.columns.values_list("key", "id"))
    new = replace(new, columns=tuple(replace(column, id=ids[column.key]) for column in new.columns))
    arrivals = relocating.relocate(relocating.after_edit(old, new, destinations), actor=actor)
    overrides.set_aside(workflow, new)
    workflow.steps.exclude(key__in=[step.key for step in new.steps]).delete()
    workflow.columns.exclude(key__in=[column.key for column in new.columns]).delete()
    overrides.bring_back(workflow, new)  # before the arrivals are held to the limits
    relocating.admit(arrivals)
    on_change(projects_using([workflow.pk]))
