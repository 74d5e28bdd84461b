from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.access import require
from scheduling.admin.common.base import BaseAdmin
from scheduling.admin.common.pages import url
from scheduling.admin.rules import page
from workflows.models import Rule


class RuleAdmin(BaseAdmin[Rule]):
    """A rule means nothing outside its list, so the list is the only page."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return page.edit(request)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(request, page.VIEW)
        return HttpResponseRedirect(url("workflows_rule_changelist"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return False
