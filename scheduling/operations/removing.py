"""Deleting a project."""

from scheduling.models import Event, Lease
from workflows.locks import locked_project
from workflows.models import Dependency, Project, Task, TaskWorkflowSelection


def delete_project(project: Project) -> None:
    """Delete the project and all that it has, without reading its tasks into memory."""
    with locked_project(project.pk) as project:
        Lease.objects.filter(project=project).delete()
        Event.objects.filter(task__project=project).delete()
        Dependency.objects.filter(task__project=project).delete()
        Dependency.objects.filter(depends_on__project=project).delete()
        # `delete()` would load every row of these two, to announce it to a project that is going.
        for model in (TaskWorkflowSelection, Task):
            rows = model.objects.filter(project=project)
            rows._raw_delete(rows.db)
        project.delete()
