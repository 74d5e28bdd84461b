"""A ModelAdmin whose writes are operations, and so can be refused."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.options import IS_POPUP_VAR
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils.text import capfirst

from workflows.admin.pages import url, way_back
from workflows.exceptions import Refused

M = TypeVar("M", bound=Model)
View = Callable[..., HttpResponse]


class BaseAdmin(admin.ModelAdmin[M]):
    list_per_page = 50
    # Each of these would count a table that can hold millions of rows.
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    class Media:
        css = {"all": ["workflows/admin.css"]}

    def pages(self) -> dict[str, View]:
        """More views, by route. The route's last word ends the name of the URL."""
        return {}

    def url_name(self, suffix: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{suffix}"

    def get_urls(self) -> list[URLPattern]:
        ours = [
            path(
                route,
                self.admin_site.admin_view(_showing_refusals(view)),
                name=self.url_name(route.split("/")[-2].replace("-", "_")),
            )
            for route, view in self.pages().items()
        ]
        return ours + super().get_urls()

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

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Django has no way for a save to fail, so a refused form is bound again, to show why."""
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refused as error:
            vars(request)["refusal"] = error
            return super().changeform_view(request, *args, **kwargs)

    def formfield_for_dbfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        """No popups beside a choice: the editor and the deletion page do not answer as popups."""
        field = super().formfield_for_dbfield(*args, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget
        return field

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        if not (refusal := vars(request).get("refusal")):
            return form
        return type(form.__name__, (form,), {"clean": lambda bound: refuse(bound, refusal)})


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
            messages.error(request, str(error))
            return HttpResponseRedirect(way_back(request, url("index")))

    return guarded
