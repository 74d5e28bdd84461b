"""Editing a project's config. What affects tasks is previewed before it is saved."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.access import find
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import carried_ids, carry, url
from scheduling.admin.common.stale import saved_since
from scheduling.admin.configs.form import ConfigForm
from scheduling.edits import Edit, Preview, differences
from scheduling.edits.settings import GROUPS, RESERVED
from scheduling.teams import visible_to
from workflows.models import Change, Project, ProjectConfig
from workflows.titles import titles

PERMISSION = "workflows.change_projectconfig"
LATEST_CHANGES = 5
MAX_MISSED = 50  # saves whose values a stale form is shown


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    needed = PERMISSION if request.method == "POST" else "workflows.view_projectconfig"
    project = find(request, Project.objects.all(), needed, pk=pk)
    config = ProjectConfig.objects.select_related(*GROUPS).filter(project=project).first()
    if config is None:
        return HttpResponseRedirect(url("workflows_projectconfig_add", project=pk))
    return ConfigView(request, config).respond()


class ConfigView(EditView):
    template = "scheduling/config.html"
    title = "Config"

    def __init__(self, request: HttpRequest, config: ProjectConfig) -> None:
        super().__init__(request, PERMISSION)
        self.config, self.back = config, request.path
        self.form = ConfigForm(request.POST or None, config, also=carried_ids(request))
        for name in () if self.access.is_site else RESERVED:
            self.form.fields[name].disabled = True
            self.form.fields[name].help_text += " Set by an operator of the whole site."
        for role in () if self.access.is_site else GROUPS:
            self.form.fields[f"new_{role}"].disabled = True
            field: Any = self.form.fields[role]  # which need not name the other teams
            field.choices = [(self.form.initial[role], self.form.initial[role] or "None")]
        self.changes = Change.objects.filter(subject=Change.Subject.CONFIG, project=config.pk)
        self.missed: dict[str, Any] = {}

    def edit(self) -> Edit | None:
        if not self.form.is_bound:
            return None
        if self.form.saves_missed() or self.form.stranded():
            self.missed = self._missed()
            self.form.catch_up()
            return None
        return self.form.edit() if self.form.is_valid() else None

    def asks(self, shown: Preview) -> bool:
        return not shown.harmless or "default_workflow" in self.form.changed_data

    def context(self) -> dict[str, Any]:
        shown = [section["workflow"].pk for section in self.form.sections]
        kept = self.config.kept_overrides.select_related("workflow").defer("workflow__source")
        context = {
            "tab": "config",
            "project": self.config.project,
            "form": self.form,
            "ids": carry(shown),
            "others": {pk: title for pk, title in titles().items() if pk not in shown},
            "kept": kept.order_by("id"),
            "editable": self.access.covers(self.config),
        }
        if visible_to(self.request.user, "workflows.view_change").covers(self.config):
            context["changes"] = self.changes.defer("undo", "values")[:LATEST_CHANGES]
        return context | self.missed

    def _missed(self) -> dict[str, Any]:
        saves = self.changes[: self.form.saves_missed()]
        values = list(saves.values_list("values", flat=True)[:MAX_MISSED])
        return {
            "missed": saved_since(list(saves.values_list("actor", "summary"))),
            "stale": self.form.saves_missed() > 0,
            "theirs": [each for stored in reversed(values) for each in differences.stored(stored)],
            "stranded": self.form.stranded(),
        }
