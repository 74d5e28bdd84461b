from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from scheduling.admin.common.base import BaseAdmin
from scheduling.models import Target
from scheduling.notifications import targets
from scheduling.teams import SITE, ProjectAccess
from scheduling.texts import counted
from workflows.exceptions import Conflict

_ABOUT_URLS = (
    "An Apprise URL, such as slack://TOKEN/TOKEN/TOKEN, ntfys://HOST/TOPIC or jsons://HOST/PATH. "
    "It is a secret, and is not shown again."
)


class TargetForm(forms.ModelForm[Target]):
    # Not the model's own field, so that no form is ever drawn with its value.
    new_url = forms.CharField(
        label="URL",
        help_text=_ABOUT_URLS,
        widget=forms.PasswordInput({"class": "vLargeTextField", "autocomplete": "new-password"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            field = self.fields["new_url"]
            field.label = "New URL"
            field.required = False
            field.help_text = "Leave it empty to keep the stored URL."


class TargetAdmin(BaseAdmin[Target]):
    """For superusers alone: a target is sent tasks' titles, and has the server call any address."""

    form = TargetForm
    autocomplete_fields = ["project"]
    list_display = ["__str__", "service", "hears_of", "state", "waiting", "last_sent"]
    list_select_related = ["project"]
    ordering = ["id"]
    actions = ["send_test", "delete_selected"]

    def has_view_permission(self, request: HttpRequest, obj: Target | None = None) -> bool:
        return request.user.is_superuser

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def access(self, request: HttpRequest, verb: str) -> ProjectAccess:
        return SITE  # the methods above refuse all but superusers

    def get_queryset(self, request: HttpRequest) -> QuerySet[Target]:
        return super().get_queryset(request).annotate(notice_count=Count("notices"))

    def get_fields(self, request: HttpRequest, obj: Target | None = None) -> Any:
        if obj is None:
            return ["new_url", "name", "project"]
        return [*self.get_readonly_fields(request, obj), "name", "new_url"]

    def get_readonly_fields(self, request: HttpRequest, obj: Target | None = None) -> list[str]:
        if obj is None:
            return []
        return ["service", "hears_of", "state", "waiting", "last_sent"]

    @admin.display(description="Hears of")
    def hears_of(self, target: Target) -> str:
        return str(target.project or "every project")

    @admin.display
    def state(self, target: Target) -> str:
        if target.failing_since:
            return format_html(
                '<span class="tb-tag bad">failing</span> {} '
                '<span class="tb-quiet">It first failed {}.</span>',
                target.last_error,
                naturaltime(target.failing_since),
            )
        if target.last_sent_at:
            return format_html('<span class="tb-tag good">{}</span>', "working")
        return format_html('<span class="tb-tag">{}</span>', "not tried yet")

    @admin.display(description="Notices waiting")
    def waiting(self, target: Any) -> str:
        return f"{target.notice_count:,}"

    @admin.display(description="Last message")
    def last_sent(self, target: Target) -> str:
        if target.last_sent_at is None:
            return "never"
        return naturaltime(target.last_sent_at)

    @admin.action(permissions=["change"], description="Send a test to selected targets")
    def send_test(self, request: HttpRequest, queryset: QuerySet[Target]) -> None:
        for target in queryset:
            targets.queue_test(target)
        sent = counted(len(queryset), "test")
        messages.success(request, f"Queued {sent}. Reload in a few seconds to see how it went.")

    def save_model(self, request: HttpRequest, obj: Target, form: Any, change: bool) -> None:
        url = form.cleaned_data["new_url"]
        if change:
            targets.edit_target(obj, name=obj.name, url=url)
            return
        target, created = targets.add_target(url, obj.project, obj.name)
        if not created:
            raise Conflict(f"{target} has that URL already")
        obj.pk, obj.service = target.pk, target.service

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every unsent notice, and load them all to do it."""
        named = [
            f"{target}, with {counted(target.notices.count(), 'unsent notice')}" for target in objs
        ]
        return named, {self.opts.verbose_name_plural: len(named)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Target) -> None:
        targets.remove_targets([obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Target]) -> None:
        targets.remove_targets(list(queryset))
