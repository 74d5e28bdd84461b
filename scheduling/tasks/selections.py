"""Changing which workflow tasks follow, and undoing that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils import timezone

from scheduling.edits.rule_fields import optional_steps
from scheduling.models import Event, Wake
from scheduling.planner.takeover import Reselection, RuleBook
from scheduling.tasks.rules import chooser_for
from scheduling.tasks.versions import Versions, check_versions
from scheduling.tick.rules import SelectionNames, note_facts, store_selections, write_reselections
from scheduling.tick.snapshot import open_column_ids
from scheduling.tick.wakes import wake
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid
from workflows.locks import locked_project
from workflows.lookup import batches, find_tasks, find_workflow
from workflows.models import Change, Project, Task
from workflows.records import Selection
from workflows.selection import SelectionCache

Choices = Sequence[tuple[Task, Selection | None]]

MAX_SUMMARISED = 3  # different selections in one change's summary
UNDO_LATER_FIRST = "each of these selections has been changed again; undo the later change first"


class Switch(NamedTuple):
    """One task's selection, as it is and as it is to be."""

    task: Task
    old: Selection | None
    new: Selection | None


@dataclass(frozen=True)
class Undone:
    """What an undo does, by task key."""

    switches: list[Switch] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    left_alone: list[Switch] = field(default_factory=list)  # from and to the selection they have
    moved_since: list[str] = field(default_factory=list)  # restored, but their moves stand
    gone: int = 0  # the task, or its earlier workflow, has been deleted

    @property
    def changed_since(self) -> list[str]:
        return [switch.task.key for switch in self.left_alone]


def select(
    project: Project,
    keys: Sequence[str],
    workflow: str | None,
    *,
    actor: str,
    step_ids: Sequence[str] | None = None,
    keep_steps: bool = False,
    versions: Versions = None,
) -> Change | None:
    """Have tasks follow the workflow of this key or name, or with None, hand them to the rules.

    `step_ids` are the optional steps to switch on. With None they are the workflow's defaults, or
    with `keep_steps`, each task's own as far as the workflow has them. Returns the change, which
    `undo` can take back, or None if there was nothing to change.
    """
    with locked_project(project.pk):
        tasks = find_tasks(project, keys)
        check_versions(tasks, versions)
        switches = plan_switch(project, tasks, workflow, step_ids=step_ids, keep_steps=keep_steps)
        return _write(project, switches, actor)


def plan_switch(
    project: Project,
    tasks: Sequence[Task],
    workflow: str | None,
    *,
    step_ids: Sequence[str] | None = None,
    keep_steps: bool = False,
) -> list[Switch]:
    """What `select` would write."""
    selections = SelectionCache()
    if workflow is None:
        if step_ids is not None:
            raise Invalid("optional steps can only be chosen together with a workflow")
        return _switches(project, [(task, None) for task in tasks], selections)
    spec = find_workflow(selections.workflows().values(), workflow)
    chosen = optional_steps(spec, step_ids)
    current = _current(tasks, selections)
    choices = []
    for task in tasks:
        steps = None
        if chosen is not None:
            steps = list(chosen)
        elif keep_steps:
            steps = carried_steps(current[task.pk], selections.workflows(), spec)
        choices.append((task, Selection(spec.id, steps)))
    return _switches(project, choices, selections)


def carried_steps(
    selection: Selection | None, workflows: Mapping[int, WorkflowSpec], new: WorkflowSpec
) -> list[str] | None:
    """A task's optional steps in another workflow. One that its old one lacks keeps its default."""
    if selection is None or not isinstance(selection.step_ids, list):
        return None
    decided = {step.key for step in workflows[selection.workflow_id].steps if step.optional}
    optional = [step for step in new.steps if step.optional]
    if decided.isdisjoint(step.key for step in optional):
        return None
    return [
        step.key
        for step in optional
        if step.key in selection.step_ids or (step.key not in decided and step.default_on)
    ]


def change_selections(project: Project, choices: Choices, *, actor: str) -> Change | None:
    """Write the choices that differ from what is stored, log them, and wake. Needs the lock."""
    if not choices:
        return None
    return _write(project, _switches(project, choices, SelectionCache()), actor)


def write_selections(choices: Choices) -> None:
    """The first selections of one project's new tasks."""
    if choices:
        shelved = {task.pk for task, _ in choices if task.shelved}
        store_selections(choices[0][0].project_id, {t.pk: new for t, new in choices}, shelved)


def undo(change: Change, *, actor: str) -> Undone:
    """Restore the selections that a change replaced, except those that were changed since."""
    if change.subject != Change.Subject.SELECTION or not change.project:
        raise Invalid("this is not a change of selections")
    with locked_project(change.project.pk) as project:
        mark_undone(change)
        undone = plan_undo(project, change)
        _write(project, undone.switches, actor, is_undo=True)
    return undone


def plan_undo(
    project: Project,
    change: Change,
    *,
    after: Sequence[Switch] = (),
    undone_too: Collection[int] = (),
) -> Undone:
    """What `undo` would do, once the later changes `undone_too` have made the switches `after`."""
    selections = SelectionCache()
    rows = {task_id: (_load(old), _load(new)) for task_id, old, new in change.undo or []}
    tasks = [t for some in batches(list(rows)) for t in project.tasks.filter(id__in=some)]
    current = _current(tasks, selections) | {switch.task.pk: switch.new for switch in after}
    touched = _touched_since(change, undone_too)
    book = chooser_for(project, selections)
    switches, left_alone = [], []
    for task in sorted(tasks, key=lambda task: task.pk):
        old, new = rows[task.pk]
        if task.pk in touched or _by_person(current[task.pk]) != _by_person(new):
            left_alone.append(Switch(task, current[task.pk], current[task.pk]))
        elif old is None or old.workflow_id in book.workflows:
            if not _by_person(old) and not book.has_started(task) and not task.shelved:
                old = book.selection_for(task)  # the rules may have changed meanwhile
            switches.append(Switch(task, current[task.pk], old))
    if left_alone and not switches:
        raise Conflict(UNDO_LATER_FIRST)
    return Undone(
        switches=[switch for switch in switches if switch.new != switch.old],
        restored=[task.key for task, *_ in switches],
        left_alone=left_alone,
        moved_since=[task.key for task, *_ in switches if task.entered_at > change.at],
        gone=len(rows) - len(switches) - len(left_alone),
    )


def mark_undone(change: Change) -> None:
    if not Change.objects.filter(pk=change.pk, undone_at=None).update(undone_at=timezone.now()):
        raise Conflict("this change has already been undone")


def _switches(project: Project, choices: Choices, selections: SelectionCache) -> list[Switch]:
    """The choices that change something, with what the rules choose in the place of each None."""
    current = _current([task for task, _ in choices], selections)
    book = chooser_for(project, selections)
    unfinished = set(open_column_ids(book.workflows))
    switches = []
    for task, new in choices:
        old = current[task.pk]
        if new is None and not _by_person(old):
            continue
        if new is None and task.column_id in unfinished:
            new = book.after_change(task, None)
        if new != old:
            switches.append(Switch(task, old, new))
    return switches


def _write(
    project: Project, switches: Sequence[Switch], actor: str, *, is_undo: bool = False
) -> Change | None:
    if not switches:
        return None
    book = chooser_for(project, SelectionCache())
    summary = _summary(switches, book)
    changes = [Reselection(task.pk, old, new) for task, old, new in switches]
    change = Change.objects.create(
        subject=Change.Subject.SELECTION,
        project=project,
        actor=actor,
        summary=f"undo: {summary}" if is_undo else summary,
        undo=changes,
        is_undo=is_undo,
    )
    tasks = [switch.task for switch in switches]
    shelved = {task.pk for task in tasks if task.shelved}
    write_reselections(
        project.pk, changes, book.workflows, actor=actor, change=change, shelved=shelved
    )
    unfinished = [task for task in tasks if not task.shelved]
    note_facts(book.facts_to_note(unfinished, {each.task_id: each.new for each in changes}))
    if len(tasks) == 1:
        wake(project, Wake.Kind.EDITED, [tasks[0].pk])  # a window can answer this
    else:
        wake(project, Wake.Kind.EDITED)
    return change


def _summary(switches: Sequence[Switch], book: RuleBook) -> str:
    names = SelectionNames(book.workflows)
    targets = list(dict.fromkeys(names.of(switch.new) for switch in switches))
    if len(targets) > MAX_SUMMARISED:
        targets[MAX_SUMMARISED:] = ["..."]
    who = switches[0].task.key if len(switches) == 1 else f"{len(switches):,} tasks"
    return f"{who} to {'; '.join(targets)}"


def _current(tasks: Sequence[Task], selections: SelectionCache) -> dict[int, Selection | None]:
    current: dict[int, Selection | None] = {}
    for some in batches([task.pk for task in tasks]):
        current |= selections.selections(some)
    return current


def _by_person(selection: Selection | None) -> Selection | None:
    if selection and not selection.rule:
        return selection
    return None


def _touched_since(change: Change, ignoring: Collection[int]) -> set[int]:
    """The tasks of later switches that still stand. A switch and its undo cancel out."""
    later = Change.objects.filter(
        subject=Change.Subject.SELECTION,
        project=change.project_id,
        pk__gt=change.pk,
        undone_at=None,
        is_undo=False,
    ).exclude(pk__in=ignoring)
    return set(Event.objects.filter(change__in=later).values_list("task", flat=True))


def _load(stored: Sequence[Any] | None) -> Selection | None:
    return Selection(*stored) if stored else None
