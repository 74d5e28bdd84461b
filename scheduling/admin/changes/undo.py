"""Taking back changes of selections, rules or a default workflow, with a preview first."""

from collections.abc import Iterator, Sequence

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from scheduling.admin.common import previews
from scheduling.admin.common.pages import (
    actor,
    carried_ids,
    carry,
    counted,
    link,
    page,
    require,
    url,
)
from scheduling.admin.submissions import repeats
from scheduling.edits import differences
from scheduling.edits.undo import preview_undo, undo_changes
from scheduling.tasks.selections import Undone
from workflows.exceptions import Conflict, Stale
from workflows.models import Change

PERMISSIONS: dict[str, str] = {
    Change.Subject.SELECTION: "workflows.change_taskworkflowselection",
    Change.Subject.RULES: "workflows.change_rule",
    Change.Subject.CONFIG: "workflows.change_projectconfig",
}
UNDOABLE = Q(subject__in=PERMISSIONS, undo__isnull=False, undone_at=None)
MAX_OFFERED = 300  # changes in one link; servers refuse a longer URL
MAX_NAMED = 10


def may_undo(request: HttpRequest) -> bool:
    return any(request.user.has_perm(permission) for permission in PERMISSIONS.values())


def offer_undo(request: HttpRequest, sentence: str, changes: Sequence[Change]) -> None:
    href = url("workflows_change_undo", ids=carry([change.pk for change in changes]))
    if len(changes) > MAX_OFFERED:
        href = url("workflows_change_changelist")
    messages.success(request, format_html("{} {}", sentence, link("Undo", href)))


def undo_page(request: HttpRequest) -> HttpResponse:
    confirmed = request.method == "POST" and "preview_page" not in request.POST
    try:
        return take_back(request, carried_ids(request), confirmed=confirmed)
    except Conflict as error:
        messages.error(request, str(error))
        return HttpResponseRedirect(url("workflows_change_changelist"))


def take_back(request: HttpRequest, ids: list[int], *, confirmed: bool) -> HttpResponse:
    if not may_undo(request):
        raise PermissionDenied
    changes = list(Change.objects.filter(UNDOABLE, pk__in=ids).select_related("project"))
    if not changes:
        raise Conflict("there is nothing left to undo")
    require(request, *{PERMISSIONS[change.subject] for change in changes})
    back, refusal = _afterwards(changes), ""
    if confirmed:
        try:
            seen = request.POST.get("seen")
            results = undo_changes(changes, actor=actor(request), previewed=seen)
        except Stale as error:
            refusal = str(error)
        else:
            messages.success(request, " ".join(_done(changes, results)))
            for caveat in _caveats(results):
                messages.warning(request, caveat)
            repeats.answer_repeats_with(request, back, "Undone. There is nothing left to undo.")
            return HttpResponseRedirect(back)
    preview, results = preview_undo(changes)
    return page(
        request,
        "scheduling/undo.html",
        f"Undo {counted(len(changes), 'change')}?",
        opts=Change._meta,
        changes=[(change, _reversed_values(change)) for change in changes],
        ids=carry([change.pk for change in changes]),
        back=back,
        refusal=refusal,
        preview=previews.context(request, preview) | {"caveats": list(_caveats(results))},
    )


def _reversed_values(change: Change) -> list[differences.Difference]:
    if change.subject != Change.Subject.RULES:
        return []
    return differences.stored([(what, new, old) for what, old, new in change.values])


def _afterwards(changes: list[Change]) -> str:
    projects = {change.project for change in changes}
    if len(projects) > 1:
        return url("workflows_change_changelist")
    [project] = projects
    if project is None:
        return url("workflows_rule_changelist")
    if changes[0].subject == Change.Subject.RULES:
        return url("workflows_rule_changelist", project=project.key)
    return url("workflows_project_board", project.pk)


def _done(changes: list[Change], results: list[Undone]) -> Iterator[str]:
    for subject, project in dict.fromkeys((change.subject, change.project) for change in changes):
        if subject == Change.Subject.CONFIG:
            yield f"Restored the default workflow of {project}."
        elif subject == Change.Subject.RULES:
            yield f"Restored the rules of {project or 'the site'}."
    if results:
        restored = {switch.task.pk for result in results for switch in result.switches}
        yield f"Restored the selection of {counted(len(restored), 'task')}."


def _caveats(results: list[Undone]) -> Iterator[str]:
    changed = [key for result in results for key in result.changed_since]
    if changed:
        yield f"Left alone, because somebody has changed the selection since: {_some(changed)}."
    moved = [key for result in results for key in result.moved_since]
    if moved:
        yield (
            "Moves and work are not taken back. These have moved since, and are re-homed from "
            f"where they stand, unless they are finished: {_some(moved)}."
        )
    gone = sum(result.gone for result in results)
    if gone:
        yield f"Not restored, because the task or its old workflow is deleted: {gone:,}."


def _some(keys: list[str]) -> str:
    named = ", ".join(keys[:MAX_NAMED])
    if len(keys) > MAX_NAMED:
        return f"{named} and {len(keys) - MAX_NAMED:,} more"
    return named
