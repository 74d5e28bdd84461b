"""What a task means to another project. A job tells it, so that no transaction takes two locks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.expressions import RawSQL

from scheduling import history
from scheduling.cluster.broker import enqueue
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner import cycles, transitions
from scheduling.tasks.loops import WaitingGraph
from scheduling.teams import NO_PROJECT
from scheduling.tick.apply import ACTOR, end_leases, update_tasks
from scheduling.tick.run import tick_now
from scheduling.tick.wakes import wake
from workflows.locks import locked_project
from workflows.models import Dependency
from workflows.prepared import Prepared


def on_recorded(entries: Sequence[Entry], **_: Any) -> None:
    """A task has finished, been cancelled or been reopened."""
    turned = [
        entry.task_id
        for entry in entries
        if entry.column and entry.target and entry.column.terminal != entry.target.terminal
    ]
    if turned:
        tell_dependents(turned)


def tell_dependents(task_ids: Collection[int]) -> None:
    dependents = defaultdict(list)
    for project_id, task_id in _dependents_elsewhere(ids=task_ids):
        dependents[project_id].append(task_id)
    for project_id, ids in dependents.items():
        enqueue("tick_dependents", project_id, ids)


def tick_dependents(project_id: int, task_ids: Sequence[int]) -> None:
    with locked_project(project_id) as project:
        tick_now(project, Wake.Kind.EDITED, task_ids)


def pause_loops(project_id: int) -> None:
    """Two edits at once, each under its own project's lock, can close a loop across projects."""
    with locked_project(project_id) as project:
        graph = WaitingGraph(project)
        graph.load()
        waiting = cycles.with_families(graph.dependencies, graph.parents)
        nodes = list(graph.numbers)
        for group in cycles.cyclic_groups(waiting):
            tasks = sorted(number for number in group if number >= 0)
            ours = [number for number in tasks if nodes[number][0] == project_id]
            if not 0 < len(ours) < len(tasks):
                continue
            task = project.tasks.get(key=nodes[ours[0]][1])
            if task.paused or task.finished:
                continue
            loop = graph.spell(cycles.some_loop(waiting, group, ours[0]), NO_PROJECT)
            cause = f"it is in a dependency cycle: {loop}"
            update_tasks([task.pk], **transitions.people.pause_because(cause))
            end_leases([task.pk])
            warning = Entry(task.pk, Event.Kind.WARNING, f"paused: {cause}", topic="paused")
            history.record([warning], actor=ACTOR)
            wake(project, Wake.Kind.EDITED, [task.pk])


@Prepared
def _dependents_elsewhere(ids: RawSQL) -> QuerySet[Any, Any]:
    links = Dependency.objects.filter(depends_on__in=ids)
    links = links.exclude(task__project=F("depends_on__project"))
    return links.values_list("task__project", "task")
