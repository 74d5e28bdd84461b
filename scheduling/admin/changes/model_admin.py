from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import BooleanField, ExpressionWrapper, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString

from scheduling.admin.changes import page
from scheduling.admin.changes import undo as undoing
from scheduling.admin.common.base import RecordAdmin, View
from scheduling.admin.common.edit_view import may_undo
from scheduling.admin.common.filters import ProjectFilter
from scheduling.admin.common.pages import chosen_ids, link, parse_id, url
from scheduling.edits.undo import UNDOABLE
from workflows.models import Change


class ChangeAdmin(RecordAdmin[Change]):
    list_display = ["at", "actor", "subject", "project", "summary"]
    list_display_links = ["at", "summary"]
    list_filter = [ProjectFilter, "subject"]
    list_select_related = ["project"]
    search_fields = ["actor", "summary"]
    actions = ["undo_selected"]
    change_list_template = "scheduling/list.html"

    def pages(self) -> dict[str, View]:
        return {"undo/": undoing.undo_page}

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        if request.method == "POST":
            raise PermissionDenied
        return page.show(request, parse_id(object_id))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Change]:
        undoable = ExpressionWrapper(UNDOABLE, BooleanField())
        return super().get_queryset(request).defer("undo", "values").annotate(undoable=undoable)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist = super().get_changelist_instance(request)
        for change in changelist.result_list:
            change.undoable = change.undoable and may_undo(request, change)
        return changelist

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [*self.list_display, "undoing" if self.has_undo_permission(request) else "undone_at"]

    def action_checkbox(self, change: Any) -> SafeString:
        """Only for a change that this user can undo."""
        return super().action_checkbox(change) if change.undoable else SafeString()

    @admin.display(description="Undo")
    def undoing(self, change: Any) -> str:
        if change.undone_at:
            return "undone"
        return link("Undo", url("workflows_change_undo", ids=change.pk)) if change.undoable else ""

    def has_undo_permission(self, request: HttpRequest) -> bool:
        return undoing.may_undo_any(request)

    @admin.action(permissions=["undo"], description="Undo selected changes")
    def undo_selected(self, request: HttpRequest, queryset: QuerySet[Change]) -> HttpResponse:
        return undoing.take_back(request, chosen_ids(queryset), confirmed=False)
