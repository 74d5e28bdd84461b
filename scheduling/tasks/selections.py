"""Changing which workflow one project's tasks follow. Whoever writes holds its lock."""

from collections.abc import Sequence
from typing import NamedTuple

from scheduling.models import Wake
from scheduling.planner.takeover import Reselection, RuleBook
from scheduling.tasks.rules import chooser_for
from scheduling.tick.rules import SelectionNames, note_facts, store_selections, write_reselections
from scheduling.tick.snapshot import open_column_ids
from scheduling.tick.wakes import wake
from workflows.exceptions import Invalid
from workflows.lookup import find_workflow
from workflows.models import Change, Project, Task
from workflows.records import Selection
from workflows.selection import SelectionCache

Choices = Sequence[tuple[Task, Selection | None]]

MAX_SUMMARISED = 3  # different selections in one change's summary


class TaskSwitch(NamedTuple):
    """One task's selection, as it is and as it is to be."""

    task: Task
    old: Selection | None
    new: Selection | None


def plan_switch(
    project: Project,
    tasks: Sequence[Task],
    workflow: str | None,
    *,
    step_ids: Sequence[str] | None = None,
    keep_steps: bool = False,
) -> list[TaskSwitch]:
    """The switches to the workflow of this key or name, or with None, to what the rules choose.

    `step_ids` are the optional steps to switch on. With None they are the workflow's defaults, or
    with `keep_steps`, each task's own as far as the workflow has them.
    """
    selections = SelectionCache()
    if workflow is None:
        if step_ids is not None:
            raise Invalid("optional steps can only be chosen together with a workflow")
        return _switches(project, [(task, None) for task in tasks], selections)
    spec = find_workflow(selections.workflows().values(), workflow)
    chosen = spec.optional_steps(step_ids)
    current = selections.selections([task.pk for task in tasks])
    choices = []
    for task in tasks:
        steps = None
        if chosen is not None:
            steps = list(chosen)
        elif keep_steps and (old := current[task.pk]):
            steps = spec.steps_carried_from(selections.workflows()[old.workflow_id], old.step_ids)
        choices.append((task, Selection(spec.id, steps)))
    return _switches(project, choices, selections)


def change_selections(
    project: Project, choices: Choices, selections: SelectionCache, *, actor: str
) -> Change | None:
    """Write the choices that differ from what is stored, log them, and wake. Needs the lock."""
    if not choices:
        return None
    return write_switches(project, _switches(project, choices, selections), actor)


def write_first_selections(choices: Choices) -> None:
    """The first selections of one project's new tasks."""
    if choices:
        finished = {task.pk for task, _ in choices if task.finished}
        store_selections(choices[0][0].project_id, {t.pk: new for t, new in choices}, finished)


def _switches(project: Project, choices: Choices, selections: SelectionCache) -> list[TaskSwitch]:
    """The choices that change something, with what the rules choose in the place of each None."""
    current = selections.selections([task.pk for task, _ in choices])
    book = chooser_for(project, selections)
    unfinished = set(open_column_ids(book.workflows))
    switches = []
    for task, new in choices:
        old = current[task.pk]
        if new is None and not by_a_person(old):
            continue
        if new is None and task.column_id in unfinished:
            new = book.after_change(task, None)
        if new != old:
            switches.append(TaskSwitch(task, old, new))
    return switches


def write_switches(project: Project, switches: Sequence[TaskSwitch], actor: str) -> Change | None:
    if not switches:
        return None
    book = chooser_for(project, SelectionCache())
    summary = _summary(switches, book)
    changes = [Reselection(task.pk, old, new) for task, old, new in switches]
    change = Change.objects.create(
        subject=Change.Subject.SELECTION,
        project=project,
        actor=actor,
        summary=summary,
        undo=changes,
    )
    tasks = [switch.task for switch in switches]
    finished = {task.pk for task in tasks if task.finished}
    write_reselections(
        project.pk, changes, book.workflows, actor=actor, change=change, finished=finished
    )
    unfinished = [task for task in tasks if not task.finished]
    note_facts(book.facts_to_note(unfinished, {each.task_id: each.new for each in changes}))
    if len(tasks) == 1:
        wake(project, Wake.Kind.EDITED, [tasks[0].pk])  # a window can answer this
    else:
        wake(project, Wake.Kind.EDITED)
    return change


def _summary(switches: Sequence[TaskSwitch], book: RuleBook) -> str:
    names = SelectionNames(book.workflows)
    targets = list(dict.fromkeys(names.of(switch.new) for switch in switches))
    if len(targets) > MAX_SUMMARISED:
        targets[MAX_SUMMARISED:] = ["..."]
    who = switches[0].task.key if len(switches) == 1 else f"{len(switches):,} tasks"
    return f"{who} set to {'; '.join(targets)}"


def by_a_person(selection: Selection | None) -> Selection | None:
    if selection and not selection.rule:
        return selection
    return None
