"""Deletion that sums up what goes. Django's own lists every row, and asks a permission for each."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.access import permitted
from scheduling.admin.common.base import BaseAdmin, M, View, refuse
from scheduling.admin.common.pages import (
    carried_ids,
    carry,
    chosen_ids,
    page,
    url,
    way_back,
)
from scheduling.texts import counted
from workflows.exceptions import Refused

MAX_NAMED_TASKS = 20


class DeletingAdmin(BaseAdmin[M]):
    actions = ["delete_selected"]

    def consequences(self, rows: QuerySet[M]) -> list[str]:
        """What the operator should know first, in sentences."""
        raise NotImplementedError

    def instead_of_deleting(self, request: HttpRequest, rows: QuerySet[M]) -> str:
        """The template of a button that offers something better, or ""."""
        return ""

    def delete_rows(self, request: HttpRequest, rows: QuerySet[M]) -> None:
        raise NotImplementedError

    def after_deleting(self, request: HttpRequest, rows: QuerySet[M]) -> str:
        """The list that the operator came from, with its filters."""
        if not self.has_view_or_change_permission(request):
            return url("index")
        filters = request.GET.get("_changelist_filters", "")
        if "action" in request.POST:
            filters = request.GET.urlencode()
        return f"{url(self.url_name('changelist'))}?{filters}".removesuffix("?")

    def pages(self) -> dict[str, View]:
        return {"bulk-delete/": lambda request: self._delete(request, carried_ids(request))}

    @admin.action(permissions=["delete"], description="Delete selected %(verbose_name_plural)s")
    def delete_selected(self, request: HttpRequest, queryset: QuerySet[M]) -> HttpResponse:
        return self._delete(request, chosen_ids(queryset))

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        row = self.get_object(request, unquote(object_id))
        return self._delete(request, [row.pk] if row else [])

    def _delete(self, request: HttpRequest, ids: list[int]) -> HttpResponse:
        ids = permitted(request, self.model, ids, self.permission("delete"))
        rows = self.get_queryset(request).filter(pk__in=ids)
        back = way_back(request, self.after_deleting(request, rows))
        if not (count := rows.count()):
            messages.warning(request, f"That {self.opts.verbose_name} no longer exists.")
            return HttpResponseRedirect(back)
        what = counted(count, str(self.opts.verbose_name))
        form = forms.Form(request.POST if "post" in request.POST else None)
        if form.is_valid():
            try:
                with transaction.atomic():
                    self.log_deletions(request, rows.all())
                    self.delete_rows(request, rows)
            except Refused as error:
                refuse(form, error)
            else:
                messages.success(request, f"Deleted {what}.")
                return HttpResponseRedirect(back)
        return page(
            request,
            "scheduling/delete.html",
            f"Delete {what}?",
            opts=self.opts,
            form=form,
            ids=carry(ids),
            action=url(self.url_name("bulk_delete")),
            back=back,
            cancel=self._before_deleting(request, ids) or back,
            named=rows[:MAX_NAMED_TASKS],
            more=max(0, count - MAX_NAMED_TASKS),
            instead=self.instead_of_deleting(request, rows),
            consequences=self.consequences(rows),
        )

    def _before_deleting(self, request: HttpRequest, ids: list[int]) -> str:
        """The row's own page, if that is where Delete was pressed."""
        from_its_page = request.method == "GET" and "next" not in request.GET and len(ids) == 1
        if from_its_page and self.has_view_or_change_permission(request):
            return url(self.url_name("change"), ids[0])
        return ""
