"""Taking changes back, with a preview first."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import capfirst

from scheduling.admin.common.edit_view import UNDO_PERMISSIONS, EditView, may_undo
from scheduling.admin.common.pages import carried_ids, carry, url
from scheduling.admin.submissions import repeats
from scheduling.edits import Edit
from scheduling.edits.undo import UNDOABLE, inverse
from scheduling.teams import SITE, ProjectAccess, visible_to
from scheduling.texts import counted
from workflows.models import Change


def may_undo_any(request: HttpRequest) -> bool:
    return any(visible_to(request.user, *permissions) for permissions in UNDO_PERMISSIONS.values())


def undo_page(request: HttpRequest) -> HttpResponse:
    confirmed = request.method == "POST" and "preview_page" not in request.POST
    return take_back(request, carried_ids(request), confirmed=confirmed)


def take_back(request: HttpRequest, ids: list[int], *, confirmed: bool) -> HttpResponse:
    if not may_undo_any(request):
        raise PermissionDenied
    rows = Change.objects.filter(UNDOABLE, pk__in=ids).select_related("project")
    changes = list(_seen(request).narrow(rows).defer("undo", "values"))
    if not changes:
        messages.error(request, "there is nothing left to undo")
        return HttpResponseRedirect(url("workflows_change_changelist"))
    if not all(may_undo(request, change) for change in changes):
        raise PermissionDenied("that is not for you to undo")
    return UndoView(request, changes, confirmed).respond()


def _seen(request: HttpRequest) -> ProjectAccess:
    """Whoever may undo a kind of change everywhere needs no permission to view it."""
    if any(request.user.has_perms(permissions) for permissions in UNDO_PERMISSIONS.values()):
        return SITE
    return visible_to(request.user, "workflows.view_change")


class UndoView(EditView):
    template = "scheduling/confirm.html"

    def __init__(self, request: HttpRequest, changes: list[Change], confirmed: bool) -> None:
        needed = {name for change in changes for name in UNDO_PERMISSIONS[change.subject]}
        super().__init__(request, *needed)
        self.changes, self.confirmed = changes, confirmed
        self.fingerprint = request.POST.get("seen")
        self.undo = inverse(*changes)
        self.title = f"Undo {counted(len(changes), 'change')}?"
        self.back = _afterwards(changes)

    def edit(self) -> Edit:
        return self.undo

    def context(self) -> dict[str, Any]:
        return {
            "opts": Change._meta,
            "action": url("workflows_change_undo"),
            "ids": carry(list(self.undo.change_ids)),
            "hidden": {"seen": self.shown.fingerprint} if self.shown else {},
            "changes": self.changes,
            "verb": "Undo",
        }

    def done(self, changes: list[Change]) -> str:
        sentences, tasks = [], 0
        for change in changes:
            if change.subject == Change.Subject.SELECTION:
                tasks += len(change.undo)
            elif change.subject == Change.Subject.WORKFLOW:
                sentences.append(f"{capfirst(change.summary)}.")
            elif change.subject == Change.Subject.BUDGET:
                sentences.append(f"Restored the budget ({change.summary.removeprefix('undo: ')}).")
            else:
                sentences.append(
                    f"Restored the {change.subject} of {change.project or 'the site'}."
                )
        if tasks:
            sentences.append(f"Restored the earlier workflow of {counted(tasks, 'task')}.")
        return " ".join(dict.fromkeys(sentences))

    def leave(self, changes: list[Change]) -> HttpResponse:
        response = super().leave(changes)
        for note in self.undo.notes:
            messages.warning(self.request, note)
        repeats.answer_repeats_with(
            self.request, self.back, "Undone. There is nothing left to undo."
        )
        return response


def _afterwards(changes: list[Change]) -> str:
    projects = {change.project for change in changes}
    if changes[0].subject == Change.Subject.WORKFLOW:
        return url("workflows_workflow_changelist")
    if len(projects) > 1 or changes[0].subject == Change.Subject.BUDGET:
        return url("workflows_change_changelist")
    [project] = projects
    if project is None:
        return url("workflows_rule_changelist")
    if changes[0].subject == Change.Subject.RULES:
        return url("workflows_rule_changelist", project=project.key)
    return url("workflows_project_board", project.pk)
