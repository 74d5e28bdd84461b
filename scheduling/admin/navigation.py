"""The bar above every page: daily work first, and the rest behind a menu."""

from typing import Any, NamedTuple

from django.http import HttpRequest

from scheduling.admin.common.access import may
from scheduling.admin.common.pages import url
from scheduling.models import Sweep

OUR_APPS = ("workflows", "scheduling")


class MenuItem(NamedTuple):
    label: str
    url_name: str
    permission: str


DAILY = (
    MenuItem("Needs a person", "index", "workflows.view_task"),
    MenuItem("Boards", "workflows_project_changelist", "workflows.view_project"),
    MenuItem("Rules", "workflows_rule_changelist", "workflows.view_rule"),
    MenuItem("Workflows", "workflows_workflow_changelist", "workflows.view_workflow"),
    MenuItem("Flow", "workflows_project_site_flow", "workflows.view_task"),
    MenuItem("All tasks", "workflows_task_changelist", "workflows.view_task"),
)


def frame(request: HttpRequest, apps: list[dict[str, Any]]) -> dict[str, Any]:
    """What the base template adds to a page. `apps` are those that the admin lists for the user."""
    daily = {url(place.url_name): place.label for place in DAILY if may(request, place.permission)}
    context: dict[str, Any] = {
        # An app's index is a list of links itself.
        "links": _url_name(request) != "app_list",
        "daily": daily,
        "more": _the_rest(apps, daily),
        "can_search": may(request, "workflows.view_task"),
    }
    if is_ours(request):
        context["sweep"] = Sweep.get()
    return context


def is_ours(request: HttpRequest) -> bool:
    """Whether the page is Tickboard's, and not another app's in the same admin."""
    name = _url_name(request)
    return name == "index" or name.partition("_")[0] in OUR_APPS


def _url_name(request: HttpRequest) -> str:
    if request.resolver_match is None:
        return ""
    return request.resolver_match.url_name or ""


def _the_rest(apps: list[dict[str, Any]], daily: dict[str, str]) -> list[list[dict[str, Any]]]:
    """The lists that the bar has no link to: Tickboard's own, and then each other app's."""
    ours: list[dict[str, Any]] = []
    groups = [ours]
    for app in apps:
        listed = [m for m in app["models"] if m["admin_url"] and m["admin_url"] not in daily]
        if app["app_label"] in OUR_APPS:
            ours += listed
        else:
            groups.append(listed)
    ours.sort(key=lambda model: str(model["name"]))
    return [group for group in groups if group]
