"""What an edit of a workflow does to the tasks in it. The preview and the save share this."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from scheduling import history
from scheduling.edits.workflows.relocating import Relocation, Route
from scheduling.history import Entry
from scheduling.models import Event
from scheduling.planner import planning
from scheduling.planner.state import TaskState, arrival
from scheduling.tasks.admission import check_arrivals
from scheduling.tick.apply import end_leases, update_tasks
from workflows.lookup import batches
from workflows.models import Task
from workflows.records import Selection, steps_chosen
from workflows.selection import SelectionCache

_READ = ("id", "key", "column_id", "entered_at")
_FLAGS = ("planning", "planned", "started", "cleared")


@dataclass
class Arrivals:
    """The tasks of one project that an edit moves, and what each held before."""

    had_slot: dict[int, bool] = field(default_factory=dict)
    had_files: set[int] = field(default_factory=set)

    def add(self, task_id: int, route: Route) -> None:
        self.had_slot[task_id] = route.old.takes_slot(route.origin)
        if route.origin.active:
            self.had_files.add(task_id)


def changes(
    route: Route, task: TaskState, selection: Selection | None, now: datetime
) -> dict[str, Any]:
    """The fields that change on a task. One that moves also loses its agent."""
    if not route.moves:
        if route.target.active and not task.started:
            return {"started": True}
        return {}
    plans = route.new.plans_in(route.target, steps_chosen(selection, route.new.id))
    fields = arrival(route.target, now)
    fields["cleared"] = task.cleared and route.origin.kind is route.target.kind
    return fields | dict(planning.on_rehoming(task._replace(**fields), plans))


def on_relocated(relocations: Sequence[Relocation], actor: str, **_: Any) -> None:
    """Finish the moves that a workflow's edit began, and refuse them if they pass a limit."""
    now = timezone.now()
    arrivals: dict[int, Arrivals] = defaultdict(Arrivals)
    for relocation in relocations:
        route = relocation.route
        for task_ids in batches(relocation.task_ids):
            projects = _write(route, task_ids, now)
            if not route.moves:
                continue
            end_leases(task_ids)
            moved = (route.origin, route.target)
            entries = [Entry(pk, Event.Kind.MOVED, "workflow edited", *moved) for pk in task_ids]
            history.record(entries, actor=actor, at=now)
            for task_id, project_id in projects.items():
                arrivals[project_id].add(task_id, route)
    for project_id, arrived in arrivals.items():
        check_arrivals(project_id, arrived.had_slot, arrived.had_files)


def _write(route: Route, task_ids: Sequence[int], now: datetime) -> dict[int, int]:
    """Returns the id of each task's project. Tasks that change alike share one UPDATE."""
    selections = SelectionCache().selections(task_ids)
    alike = defaultdict(list)
    projects = {}
    rows: Any = Task.objects.filter(id__in=task_ids).values("project", *_READ, *_FLAGS)
    for row in rows:
        projects[row["id"]] = row.pop("project")
        fields = changes(route, TaskState(**row), selections[row["id"]], now)
        alike[tuple(fields.items())].append(row["id"])
    for shared, ids in alike.items():
        if shared:
            update_tasks(ids, **dict(shared))
    return projects
