"""The one way from a page to an edit of workflows: preview, confirm, make."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest

from scheduling.admin.common import previews
from scheduling.admin.common.pages import actor
from scheduling.edits.workflows.edits import WorkflowPreview, edit_workflows, preview_workflows
from scheduling.edits.workflows.overrides import Override
from scheduling.edits.workflows.proposals import Proposal
from workflows.exceptions import Stale

Shown = dict[str, Any]  # for scheduling/workflows/pending.html, as `pending`


def make_or_preview(request: HttpRequest, proposal: Proposal) -> Shown | None:
    """Make the edit if it is confirmed or harmless. Otherwise return what is to be confirmed."""
    confirmed = request.POST.get("confirm")
    if not confirmed:
        preview = preview_workflows([proposal])
        if not preview.harmless or "preview_page" in request.POST:
            return shown(request, preview)
        confirmed = preview.tasks.fingerprint
    try:
        edit_workflows([proposal], actor=actor(request), confirmed=confirmed)
    except Stale as error:
        # If it is the workflow that has changed, and not its tasks, this raises Stale again.
        return shown(request, preview_workflows([proposal])) | {"outdated": str(error)}
    return None


def shown(request: HttpRequest, preview: WorkflowPreview) -> Shown:
    return {
        "differences": preview.differences,
        "leaving": _with_projects(preview.leaving),
        "returning": _with_projects(preview.returning),
        "tasks": previews.context(request, preview.tasks),
    }


def _with_projects(overrides: Sequence[Override]) -> list[tuple[str, list[str]]]:
    projects = defaultdict(list)
    for project, what in overrides:
        projects[what].append(project)
    return list(projects.items())
