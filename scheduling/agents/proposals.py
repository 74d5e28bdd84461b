"""The tasks that an agent proposes. With `wait`, they are the parts of its own."""

from collections.abc import Sequence

from django.utils import timezone

from scheduling import history, texts
from scheduling.agents.reports import as_subject
from scheduling.history import Entry
from scheduling.models import Event
from scheduling.planner import transitions
from scheduling.planner.obligations import Obligations
from scheduling.readers.relations import dependency_names
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.teams import NO_PROJECT
from scheduling.texts import task_named
from scheduling.tick.apply import update_tasks
from workflows.exceptions import Conflict, Invalid
from workflows.models import Priority, Project, Task


def propose(project: Project, origin: Task, edits: Sequence[TaskEdit], *, actor: str) -> list[str]:
    """Make the tasks, and return their keys. Nothing is spent on one until a person approves."""
    if not edits:
        return []
    waiting = [_as_proposal(edit, number) for number, edit in enumerate(edits, 1)]
    keys = save_tasks(project, waiting, actor=actor, create=True).created
    why = f"proposed by the agent that worked on {origin.key}"
    made = project.tasks.filter(key__in=keys)
    made.update(proposed_by=origin.key)
    entries = [Entry(pk, Event.Kind.EDITED, why) for pk in made.values_list("id", flat=True)]
    entries.append(Entry(origin.pk, Event.Kind.EDITED, f"its agent proposed {', '.join(keys)}"))
    history.record(entries, actor=actor)
    return keys


def split(
    project: Project, parent: Task, standing: Obligations, edits: Sequence[TaskEdit], *, actor: str
) -> None:
    """Propose the parts, and have the parent queue for its column until they are finished."""
    if not edits:
        raise Invalid("wait needs tasks to wait for")
    here = standing.column
    if not here.parking:  # in a queue already, its planning waits for them
        queue = standing.workflow.queue_before(here)
        if queue is None or not here.active:
            raise Conflict(
                f'{task_named(parent.key)} cannot wait: "{here.name}" has no queue to go back to'
            )
        update_tasks([parent.pk], **transitions.columns.queue_for(here, queue, timezone.now()))
        moved = Entry(parent.pk, Event.Kind.MOVED, "waits for its parts", here, queue)
        history.record([moved], actor=actor)
    keys = propose(project, parent, [_as_part(edit, parent) for edit in edits], actor=actor)
    earlier = dependency_names([parent.pk], NO_PROJECT)[parent.pk]
    waiting = TaskEdit(key=parent.key, depends_on=[*earlier, *keys])
    save_tasks(project, [waiting], actor=actor, create=False)


def _as_proposal(edit: TaskEdit, number: int) -> TaskEdit:
    return edit._replace(
        title=edit.title and as_subject(edit.title),
        description=edit.description and texts.fit(edit.description),
        awaiting_approval=True,
        where=f"proposed task {number}",
    )


def _as_part(edit: TaskEdit, parent: Task) -> TaskEdit:
    return edit._replace(
        parent=parent.key,
        priority=edit.priority or str(Priority(parent.priority).label),
        labels=[*parent.labels.splitlines(), *(edit.labels or ())],
        needs=[*parent.needs.splitlines(), *(edit.needs or ())],
    )
