"""Pausing, resuming and resetting projects. Each asks first if it affects tasks."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.access import (
    may,
    permitted,
)
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import carried_ids, carry, url
from scheduling.edits import Batch, Edit
from scheduling.edits.configs import Configure
from scheduling.edits.settings import LIMITS, PROMPTS
from scheduling.texts import counted
from workflows.exceptions import Invalid
from workflows.models import Change, Project, ProjectConfig

_USUAL_SLOTS = ProjectConfig._meta.get_field("max_concurrent").default


class ConfigAction(NamedTuple):
    verb: str
    done: str
    of: type[Project | ProjectConfig]  # the list that offers it
    permission: str
    arguments: dict[str, Any]  # of `Configure`
    about: str = ""  # an action that needs explaining always asks


_CHANGE = "workflows.change_projectconfig"
ACTIONS = {
    "pause": ConfigAction("Pause", "Paused", Project, _CHANGE, {"values": {"paused": True}}),
    "resume": ConfigAction("Resume", "Resumed", Project, _CHANGE, {"values": {"paused": False}}),
    "reset": ConfigAction(
        "Reset",
        "Reset",
        ProjectConfig,
        "workflows.delete_projectconfig",
        {
            "values": {"max_concurrent": _USUAL_SLOTS},
            "only": (LIMITS, PROMPTS),
            "forget_kept": True,
        },
        "Every override of a prompt or a limit is removed, and max concurrent goes back to "
        f"{_USUAL_SLOTS}. The other settings, and a pause, stay. "
        "Overrides that were set aside are dropped for good.",
    ),
}


def answered(request: HttpRequest) -> HttpResponse:
    """The answer to the question that an action asked."""
    return respond(request, request.POST.get("do", "reset"), carried_ids(request))


def respond(request: HttpRequest, name: str, ids: list[int]) -> HttpResponse:
    if name not in ACTIONS:
        raise Invalid("no such action")
    ids = permitted(request, Project, ids, ACTIONS[name].permission)
    view = BulkView(request, name, ids)
    if not view.keys:
        messages.warning(request, f"That {view.opts.verbose_name} no longer exists.")
        return HttpResponseRedirect(view.back)
    return view.respond()


class BulkView(EditView):
    template = "scheduling/confirm.html"

    def __init__(self, request: HttpRequest, name: str, ids: list[int]) -> None:
        super().__init__(request, ACTIONS[name].permission)
        self.name, self.action, self.ids = name, ACTIONS[name], ids
        self.opts = self.action.of._meta
        self.keys = list(Project.objects.filter(pk__in=ids).values_list("key", flat=True))
        self.title = f"{self.action.verb} {counted(len(self.keys), str(self.opts.verbose_name))}?"
        self.always_asks = bool(self.action.about)
        self.confirmed |= "post" in request.POST and "preview_page" not in request.POST
        self.back = url("index")
        if may(request, f"workflows.view_{self.opts.model_name}"):
            self.back = url(f"workflows_{self.opts.model_name}_changelist")

    def edit(self) -> Edit:
        return Batch([Configure(key, **self.action.arguments) for key in self.keys])

    def done(self, changes: list[Change]) -> str:
        return f"{self.action.done} {counted(len(changes), str(self.opts.verbose_name))}."

    def context(self) -> dict[str, Any]:
        return {
            "opts": self.opts,
            "action": url("workflows_projectconfig_bulk_delete"),
            "ids": carry(self.ids),
            "hidden": {"do": self.name, "post": "yes"},
            "about": self.action.about,
            "verb": self.action.verb,
        }
