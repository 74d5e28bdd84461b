"""A ModelAdmin whose writes are operations, and so can be refused."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.options import IS_POPUP_VAR
from django.contrib.admin.utils import unquote
from django.contrib.admin.views.main import ChangeList
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils.text import capfirst

from scheduling.admin.common.access import NoAccess
from scheduling.admin.common.choices import RawIdWidget, WorkflowChoiceField
from scheduling.admin.common.lists import CheckedList
from scheduling.admin.common.outcome import outcome_of
from scheduling.admin.common.pages import is_id, url, way_back
from scheduling.admin.common.stale import MergingForm
from scheduling.admin.submissions import repeats, unsent
from scheduling.teams import ProjectAccess, only_views, visible_to
from workflows.exceptions import NotFound, Refused, Stale
from workflows.locks import refusing_lost_references
from workflows.models import Change, Workflow

M = TypeVar("M", bound=Model)
View = Callable[..., HttpResponse]


class _AdminView(Protocol):
    model_admin: "admin.ModelAdmin[Any]"  # Django marks its own views so


class BaseAdmin(admin.ModelAdmin[M]):
    list_per_page = 50
    # Each of these would count a table that can hold millions of rows.
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    class Media:
        css = {"all": ["scheduling/admin.css"]}
        js = [forms.Script("scheduling/forms.js", defer=True)]

    def pages(self) -> dict[str, View]:
        """More views, by route. The route's last word ends the name of the URL."""
        return {}

    def url_name(self, suffix: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{suffix}"

    def get_urls(self) -> list[URLPattern]:
        ours = [
            path(route, view, name=self.url_name(route.split("/")[-2].replace("-", "_")))
            for route, view in self.pages().items()
        ]
        patterns = ours + super().get_urls()
        for pattern in patterns:
            pattern.callback = self._guard(pattern.callback)
        return patterns

    def _guard(self, view: View) -> View:
        guarded = view
        if view not in repeats.READ_ONLY_VIEWS:
            guarded = repeats.once(view, self.state_token)
        guarded = unsent.keeping_typing(self.admin_site, _showing_refusals(guarded))
        cast(_AdminView, guarded).model_admin = self
        return guarded

    def state_token(self, request: HttpRequest) -> str:
        """A text that changes once things have moved on from the form that `request` sends.

        Until then the same form is a repeat. One that adds something always is.
        """
        if self._is_adding(request):
            return ""
        return str(Change.objects.values_list("id", flat=True).first())

    def permission(self, verb: str) -> str:
        return f"{self.opts.app_label}.{verb}_{self.opts.model_name}"

    def access(self, request: HttpRequest, verb: str) -> ProjectAccess:
        return visible_to(request.user, self.permission(verb))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return super().has_module_permission(request) or self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return bool(self.access(request, "view"))  # `get_queryset` gives no row beyond that

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(self.access(request, "add"))

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self._may(request, "change", obj)

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self._may(request, "delete", obj)

    def _may(self, request: HttpRequest, verb: str, row: M | None) -> bool:
        access = self.access(request, verb)
        if row is None or access == self.access(request, "view"):
            return bool(access)
        return access.covers(row)

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        access = self.access(request, "view") or self.access(request, "delete")
        return access.narrow(super().get_queryset(request))

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """None in the list of a project that a team's member only views."""
        key = request.GET.get("project")
        if key and only_views(request.user, key) and not self.access(request, "change").is_site:
            return {}
        return super().get_actions(request)

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return CheckedList

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> M | None:
        if from_field is None and not is_id(str(object_id)):
            return None
        row = super().get_object(request, object_id, from_field)
        if row is None and self.access(request, "view").ids:
            raise NoAccess
        return row

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """The address of an add page may name rows, which its form then looks up."""
        initial: dict[str, Any] = super().get_changeform_initial_data(request)
        for field in self.opts.get_fields():
            ids = request.GET.get(field.name, "").split(",")
            if field.is_relation and not all(map(is_id, ids)):
                initial.pop(field.name, None)
        return initial

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = (
            {}
            if IS_POPUP_VAR in request.GET
            else {"title": capfirst(self.opts.verbose_name_plural)}
        )
        return super().changelist_view(request, title | (extra_context or {}))

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().response_action(request, *args, **kwargs)
        except Refused as error:
            messages.error(request, str(error))
            return HttpResponseRedirect(way_back(request, request.get_full_path()))

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Django has no way for a save to fail, so a refused form is bound again, to show why."""
        try:
            return self._existing_form(request, object_id, *args, **kwargs)
        except Refused as error:
            outcome_of(request).refusal = error
            return self._existing_form(request, object_id, *args, **kwargs)

    def _existing_form(
        self, request: HttpRequest, object_id: str | None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Django would answer the form of a deleted row with a redirect, and lose the typing."""
        if request.method != "POST":
            return super().changeform_view(request, object_id, *args, **kwargs)
        with refusing_lost_references(), transaction.atomic():
            row = self.get_object(request, unquote(object_id)) if object_id else None
            if row:
                self.lock(row)
            elif object_id and repeats.came_from_a_page(request):
                raise Http404
            return super().changeform_view(request, object_id, *args, **kwargs)

    def lock(self, row: M) -> None:
        """Keep the row as it is from when its form is merged until that is saved."""
        list(type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk).values("pk"))

    def formfield_for_dbfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        """No popups beside a choice: the editor and the deletion page do not answer as popups."""
        field = super().formfield_for_dbfield(*args, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget
        return field

    def formfield_for_foreignkey(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if db_field.related_model is Workflow:
            kwargs.setdefault("form_class", WorkflowChoiceField)
        else:
            kwargs["queryset"] = self._choices(request, db_field)
        if db_field.name in self.raw_id_fields:
            kwargs["widget"] = RawIdWidget(db_field, self.admin_site, kwargs["queryset"])
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def formfield_for_manytomany(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        kwargs["queryset"] = self._choices(request, db_field)
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def _choices(self, request: HttpRequest, db_field: Any) -> QuerySet[Any]:
        access = self.access(request, "add" if self._is_adding(request) else "change")
        return access.narrow(db_field.related_model.objects.all())

    def _is_adding(self, request: HttpRequest) -> bool:
        match = request.resolver_match
        return match is not None and match.url_name == self.url_name("add")

    def get_form(
        self, request: HttpRequest, obj: M | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        form = super().get_form(request, obj, *args, **kwargs)
        refusal = outcome_of(request).refusal

        def clean(bound: Any) -> None:
            assert refusal
            refuse(bound, refusal)
            if obj and isinstance(refusal, Stale):
                bound.catch_up()

        members = {"clean": clean} if refusal else {}
        return type(form.__name__, (MergingForm, form) if obj else (form,), members)


class RecordAdmin(BaseAdmin[M]):
    """A record of what happened, which nobody edits."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


def refuse(form: forms.BaseForm, error: Refused) -> None:
    text = str(error)
    form.add_error(None, forms.ValidationError(text[:1].upper() + text[1:], code=error.code))


def _showing_refusals(view: View) -> View:
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, **kwargs)
        except Refused as error:
            if isinstance(error, NotFound) and unsent.typed(request):
                return unsent.deleted(request, f"{error}, so nothing was saved.")
            messages.error(request, str(error))
            return HttpResponseRedirect(way_back(request, url("index")))

    return guarded
