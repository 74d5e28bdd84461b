"""Previews of switches of selection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scheduling.edits.effects import Effect, Fate, Spot
from scheduling.edits.previewing import Alter, Preview, preview_change
from scheduling.planner.state import Snapshot
from scheduling.tasks.selections import Switch
from scheduling.tick.rules import SelectionNames
from workflows.definition import locate
from workflows.models import Project
from workflows.selection import SelectionCache

Switches = Mapping[Project, Sequence[Switch]]


def preview_switches(switches: Switches) -> Preview:
    """Its fingerprint covers each selection that would be replaced."""
    project_ids = [project.pk for project in switches]
    preview = preview_change(project_ids, with_switches(switches), about=describe(switches))
    return with_the_rest(preview, switches, Fate.RESELECTED)


def with_switches(switches: Switches) -> Alter:
    by_project = {project.pk: some for project, some in switches.items() if some}

    def alter(snapshot: Snapshot) -> Snapshot:
        if snapshot.project_id not in by_project:
            return snapshot
        new = {switch.task.pk: switch.new for switch in by_project[snapshot.project_id]}
        # The rules note these tasks' facts afresh, and so take none of them over.
        tasks = [t._replace(facts_seen="") if t.id in new else t for t in snapshot.tasks]
        return replace(snapshot, tasks=tasks, selections={**snapshot.selections, **new})

    return alter


def describe(switches: Switches) -> str:
    return repr([(task.pk, old, new) for some in switches.values() for task, old, new in some])


def with_the_rest(preview: Preview, switches: Switches, fate: Fate) -> Preview:
    """Add the switched tasks that no plan names, such as finished ones."""
    named = {effect.task_id for effect in preview.effects}
    effects = [*preview.effects, *_unmoved(switches, named, fate)]
    return replace(preview, effects=effects, of_named_tasks=True)


def _unmoved(switches: Switches, named: set[int], fate: Fate) -> Iterator[Effect]:
    workflows = SelectionCache().workflows()
    names = SelectionNames(workflows)
    for project, some in switches.items():
        for task, old, new in some:
            if task.pk not in named:
                workflow, column = locate(workflows, task.column_id)
                spot = Spot(workflow, column, names.workflow(workflow.id))
                words = names.of(old), names.of(new)
                yield Effect(project.key, task.pk, task.key, spot, spot, *words, (fate,))
