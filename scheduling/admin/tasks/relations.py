"""The part of a task's page that tells of its parent, its children and its links."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from scheduling.admin.common.pages import Head
from scheduling.models import Branch
from scheduling.readers.relations import count_children
from scheduling.teams import ProjectAccess
from workflows.models import Task

MAX_LINKED = 30


def describe(task: Task, access: ProjectAccess) -> dict[str, Any]:
    """Another project's task is listed only if that project is within `access`."""
    if access.ids is not None:
        access = ProjectAccess(access.ids | {task.project_id})
    links = {}
    if task.parent_id:
        links["Part of"] = _head(Task.objects.filter(pk=task.parent_id))
    elif task.proposed_by:
        links["Proposed while working on"] = _head(task.project.tasks.filter(key=task.proposed_by))
    dependencies = Task.objects.filter(dependents__task=task)
    links["Depends on"] = _head(access.narrow(dependencies))
    links["Needed by"] = _head(access.narrow(Task.objects.filter(dependencies__depends_on=task)))
    context: dict[str, Any] = {"links": links}
    if access.ids is not None:
        context["hidden_dependency"] = dependencies.exclude(project__in=access.ids).exists()
    if progress := count_children([task.pk]).get(task.pk):
        context |= {"progress": progress, "children": _head(task.children.all())}
    held = task.absent_blockers.splitlines()
    context["unplaced"] = [(issue, issue in held) for issue in task.unplaced_links.splitlines()]
    return context


def _head(tasks: QuerySet[Task]) -> Head:
    shown = tasks.select_related("column", "project").only(
        "key", "title", "column", "finished", "cancelled_at", "project__key"
    )
    shown = shown.annotate(unmerged=Exists(Branch.unmerged().filter(task=OuterRef("pk"))))
    return Head.of(shown.order_by("finished", "id"), MAX_LINKED)
