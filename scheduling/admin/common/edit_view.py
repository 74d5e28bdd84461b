"""The one way from a page to an edit: preview, confirm, commit."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.text import capfirst

from scheduling.admin.common import previews, prices
from scheduling.admin.common.pages import actor, carry, link, page, url
from scheduling.edits import Edit, Preview, commit, preview
from scheduling.edits.fingerprints import Outdated
from scheduling.teams import visible_to
from workflows.exceptions import Refused
from workflows.models import Change

MAX_OFFERED = 300  # changes in one link; servers refuse a longer URL
UNDO_PERMISSIONS: dict[str, list[str]] = {
    Change.Subject.SELECTION: ["workflows.change_taskworkflowselection"],
    Change.Subject.RULES: ["workflows.change_rule"],
    Change.Subject.CONFIG: ["workflows.change_projectconfig"],
    Change.Subject.BUDGET: ["workflows.change_projectconfig"],
    Change.Subject.WORKFLOW: [f"workflows.{verb}_workflow" for verb in ("add", "change", "delete")],
}


class EditView:
    """One request. A subclass gives `edit`, `done` and `context`.

    Its template includes `scheduling/pending.html` inside its form.
    """

    template: str
    title: str
    back: str  # where it leads afterwards
    always_asks = True  # if not, a harmless edit is made at once

    def __init__(self, request: HttpRequest, permission: str, *more: str) -> None:
        """The edit is made only in projects in which the user has these permissions."""
        self.request = request
        self.access = visible_to(request.user, permission, *more)
        self.confirmed = "confirm" in request.POST
        self.fingerprint: str | None = request.POST.get("confirm")
        self.refusals: list[str] = []
        self.shown: Preview | None = None

    def edit(self) -> Edit | None:
        """What the form asks for. None while it is unsent or has faults of its own to show."""
        raise NotImplementedError

    def done(self, changes: list[Change]) -> str:
        """A sentence on what was changed."""
        return f"Saved: {'; '.join(map(str, changes))}."

    def context(self) -> dict[str, Any]:
        raise NotImplementedError

    def asks(self, shown: Preview) -> bool:
        """Whether the edit has to be confirmed. One with a consequence always has."""
        return self.always_asks or not shown.harmless

    def respond(self) -> HttpResponse:
        try:
            edit = self.edit()
            if edit and "forecast" in self.request.POST:
                edit.scope().check(self.access)
                return prices.respond(self.request, edit)
            if edit and "cancel" not in self.request.POST:
                changes = self._commit_or_preview(edit)
                if changes is not None:
                    return self.leave(changes)
        except Refused as error:
            self.refusals.append(str(error))
        context = self.context()
        if self.shown:
            context["preview"] = previews.context(self.request, self.shown)
        refusals = [capfirst(text) for text in self.refusals]
        return page(
            self.request, self.template, self.title, back=self.back, refusals=refusals, **context
        )

    def leave(self, changes: list[Change]) -> HttpResponse:
        if changes:
            offer_undo(self.request, self.done(changes), changes)
        else:
            messages.info(self.request, "Nothing was changed.")
        return HttpResponseRedirect(self.back)

    def _commit_or_preview(self, edit: Edit) -> list[Change] | None:
        edit.scope().check(self.access)  # as a preview tells of all the projects in it
        if not self.confirmed:
            shown = preview(edit)
            if shown.consequences or self.asks(shown) or "preview_page" in self.request.POST:
                self.shown = shown
                return None
            self.fingerprint = str(shown.fingerprint)
        try:
            return commit(
                edit, actor=actor(self.request), within=self.access, confirmed=self.fingerprint
            )
        except Outdated as error:
            self.shown = preview(edit)
            if self.shown.harmless and not self.shown.differences:
                return []  # somebody was quicker
            self.refusals.append(f"{error}.")
            return None


def may_undo(request: HttpRequest, change: Change) -> bool:
    access = visible_to(request.user, *UNDO_PERMISSIONS[change.subject])
    return access.is_site or (access.covers(change) and not change.reserved)


def offer_undo(request: HttpRequest, sentence: str, changes: Sequence[Change]) -> None:
    ids = [change.pk for change in changes if change.undo and not change.is_undo]
    if not all(may_undo(request, change) for change in changes):
        ids = []
    href = url("workflows_change_undo", ids=carry(ids))
    if len(ids) > MAX_OFFERED:
        href = url("workflows_change_changelist")
    messages.success(
        request, format_html("{} {}", sentence, link("Undo", href)) if ids else sentence
    )
