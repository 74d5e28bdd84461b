"""Switching tasks to another workflow, and switching them back."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from scheduling.edits.base import Differences, Edit, EditScope, Inverse, Proposal
from scheduling.edits.effects import Effect, Impact, NamedColumn
from scheduling.models import Event
from scheduling.planner.state import Snapshot
from scheduling.tasks.rules import chooser_for
from scheduling.tasks.selections import (
    TaskSwitch,
    by_a_person,
    plan_switch,
    write_switches,
)
from scheduling.tasks.versions import Versions, check_versions
from scheduling.texts import counted, first_few, task_named
from scheduling.tick.rules import SelectionNames
from workflows.exceptions import Conflict
from workflows.lookup import batches, find_tasks
from workflows.models import Change, Project
from workflows.records import Selection
from workflows.selection import SelectionCache

MAX_NAMED = 10

Switches = Mapping[Project, Sequence[TaskSwitch]]


class _Switching(Edit):
    """It lists no differences: its preview has each task, with the old and the new selection."""

    @abstractmethod
    def switches(self) -> Switches: ...

    def differences(self, proposal: Proposal) -> Differences:
        self._switches = {project: some for project, some in self.switches().items() if some}
        proposal.planned.update(project.pk for project in self._switches)
        proposal.named += _where_they_stand(self._switches, Impact.RESELECTED, proposal)
        return {}

    def alter(self, snapshot: Snapshot) -> Snapshot:
        switches = self._switches.get(Project(pk=snapshot.project_id))
        if not switches:
            return snapshot
        new = {switch.task.pk: switch.new for switch in switches}
        # The rules note these tasks' facts afresh, and so take none of them over.
        tasks = [t._replace(rule_inputs_hash="") if t.id in new else t for t in snapshot.tasks]
        return replace(snapshot, tasks=tasks, selections={**snapshot.selections, **new})

    def write(self, actor: str) -> list[Change]:
        made = [write_switches(project, some, actor) for project, some in self._switches.items()]
        return [change for change in made if change]


@dataclass
class Switch(_Switching):
    """Have tasks follow a workflow, or with None, hand them to the rules. See `plan_switch`."""

    keys: Mapping[Project, Sequence[str]]
    workflow: str | None
    step_ids: Sequence[str] | None = None
    keep_steps: bool = False
    versions: Versions = field(default=None, repr=False)

    exact = True

    def scope(self) -> EditScope:
        return EditScope(frozenset(project.pk for project in self.keys))

    def switches(self) -> Switches:
        switches = {}
        for project, keys in self.keys.items():
            tasks = find_tasks(project, keys)
            check_versions(tasks, self.versions)
            switches[project] = plan_switch(
                project, tasks, self.workflow, step_ids=self.step_ids, keep_steps=self.keep_steps
            )
        return switches


@dataclass
class _SwitchBack(_Switching):
    project: Project
    back: Sequence[TaskSwitch]

    def scope(self) -> EditScope:
        return EditScope(frozenset([self.project.pk]))

    def switches(self) -> Switches:
        return {self.project: self.back}


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    """Restore the selections that one project's changes replaced, but for those changed since."""
    project = changes[0].project
    assert project
    selections = SelectionCache()
    book = chooser_for(project, selections)
    ids = list({task_id for change in changes for task_id, _, _ in change.undo})
    tasks = {t.pk: t for some in batches(ids) for t in project.tasks.filter(id__in=some)}
    current = selections.selections(list(tasks))
    restored: dict[int, Selection | None] = {}
    left_alone, taken_back, gone = set(), set(), 0
    for change in changes:
        touched = _touched_since(change, ignoring=[other.pk for other in changes])
        for task_id, old, new in ((pk, _load(old), _load(new)) for pk, old, new in change.undo):
            task, has = tasks.get(task_id), restored.get(task_id, current.get(task_id))
            if task and (task_id in touched or by_a_person(has) != by_a_person(new)):
                left_alone.add(task_id)
                continue
            taken_back.add(change)
            if task is None or (old and old.workflow_id not in proposal.workflows):
                gone += 1
            elif by_a_person(old) or book.has_started(task) or task.finished:
                restored[task_id] = old
            else:
                restored[task_id] = book.selection_for(task)  # the rules may have changed since

    kept = [TaskSwitch(tasks[pk], current[pk], current[pk]) for pk in sorted(left_alone)]
    proposal.named += _where_they_stand({project: kept}, Impact.LEFT_ALONE, proposal)
    changed = first_few([task_named(switch.task.key) for switch in kept], MAX_NAMED)
    if not taken_back:
        raise Conflict(
            f"the selection of {changed} has been changed again; undo the later change first"
        )
    back = [TaskSwitch(tasks[pk], current[pk], restored[pk]) for pk in sorted(restored)]
    worked_on = [task for task, _, _ in back if task.started or task.finished]
    moved = [task_named(task.key) for task in worked_on if task.entered_at > changes[-1].at]
    proposal.notes += _caveats(changed, first_few(moved, MAX_NAMED), gone)
    return Inverse(
        _SwitchBack(project, [each for each in back if each.new != each.old]), taken_back
    )


def _caveats(changed: str, moved: str, gone: int) -> Iterator[str]:
    if changed:
        yield f"Left alone, because somebody has changed the selection since: {changed}."
    if moved:
        yield (
            f"Work on {moved} has gone on since that change. The undo restores the workflow, "
            "and does not take that work back."
        )
    if gone:
        yield (
            "Not restored, because the task or its old workflow is deleted: "
            f"{counted(gone, 'task')}."
        )


def _where_they_stand(switches: Switches, impact: Impact, proposal: Proposal) -> Iterator[Effect]:
    """For the tasks that no plan names, such as finished ones."""
    names = SelectionNames(proposal.workflows)
    stored = SelectionCache()
    for project, some in switches.items():
        for task, old, new in some:
            workflow, column = stored.locate(project.pk, task.column_id)
            named = NamedColumn(workflow, column)
            choices = names.of(old), names.of(new)
            yield Effect(project.key, task.pk, task.key, named, named, *choices, (impact,))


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
