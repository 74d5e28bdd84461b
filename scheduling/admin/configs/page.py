"""Editing a project's config. A new default workflow is previewed before it is saved."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404

from scheduling.admin.changes.undo import offer_undo
from scheduling.admin.common import previews
from scheduling.admin.common.base import refuse
from scheduling.admin.common.missed import saved_since
from scheduling.admin.common.pages import actor, carried_ids, carry, may, page, require, url
from scheduling.admin.configs.form import ConfigForm
from scheduling.edits import differences
from scheduling.edits.config_edits import configure_all, preview_configs
from scheduling.edits.configs import configure
from workflows.exceptions import Refused, Stale
from workflows.models import Change, Project, ProjectConfig

PERMISSION = "workflows.change_projectconfig"
LATEST_CHANGES = 5
MAX_MISSED = 50  # saves whose values a stale form is shown


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, PERMISSION if request.method == "POST" else "workflows.view_projectconfig")
    project = get_object_or_404(Project, pk=pk)
    config = ProjectConfig.objects.filter(project=project).first()
    if config is None:
        return HttpResponseRedirect(url("workflows_projectconfig_add", project=pk))
    form = ConfigForm(request.POST or None, config, also=carried_ids(request))
    if not form.is_bound:
        return _page(request, form)
    if form.saves_missed() or form.homeless():
        return _page(request, form.caught_up(), **_missed(form))
    try:
        if form.is_valid():
            return _save(request, form)
    except Refused as error:
        refuse(form, error)
    return _page(request, form)


def _save(request: HttpRequest, form: ConfigForm) -> HttpResponse:
    project, wanted = form.config.project, form.edit()
    if wanted.default_workflow is not None and "confirm" not in request.POST:
        return _previewed(request, form)
    try:
        if wanted.default_workflow is None:
            change = configure(project, wanted, actor=actor(request), version=form.config.version)
            changes = [change] if change else []
        else:
            seen = request.POST.get("confirm", "")
            changes = configure_all([project.pk], wanted, actor=actor(request), confirmed=seen)
    except Stale as error:
        if wanted.default_workflow is None:
            # Somebody was quicker by a moment. From the top, this is any other stale form.
            return edit(request, project.pk)
        refuse(form, error)
        return _previewed(request, form)
    announce(request, f"Saved: {'; '.join(map(str, changes))}.", changes)
    return HttpResponseRedirect(request.path)


def _previewed(request: HttpRequest, form: ConfigForm) -> HttpResponse:
    preview = preview_configs([form.config.pk], form.edit())
    return _page(request, form, preview=previews.context(request, preview.tasks))


def _missed(form: ConfigForm) -> dict[str, Any]:
    saves = _changes(form.config)[: form.saves_missed()]
    values = list(saves.values_list("values", flat=True)[:MAX_MISSED])
    return {
        "missed": saved_since(list(saves.values_list("actor", "summary"))),
        "stale": form.saves_missed() > 0,
        "theirs": [each for stored in reversed(values) for each in differences.stored(stored)],
        "homeless": form.homeless(),
    }


def _changes(config: ProjectConfig) -> QuerySet[Change]:
    return Change.objects.filter(subject=Change.Subject.CONFIG, project=config.pk)


def _page(request: HttpRequest, form: ConfigForm, **context: Any) -> HttpResponse:
    shown = [section["workflow"].pk for section in form.sections]
    if may(request, "workflows.view_change"):
        context["changes"] = _changes(form.config)[:LATEST_CHANGES]
    kept = form.config.kept_overrides.select_related("workflow").defer("workflow__source")
    return page(
        request,
        "scheduling/config.html",
        "Config",
        tab="config",
        project=form.config.project,
        form=form,
        ids=carry(shown),
        others={pk: title for pk, title in form.titles.items() if pk not in shown},
        kept=kept.order_by("id"),
        editable=may(request, PERMISSION),
        **context,
    )


def announce(request: HttpRequest, sentence: str, changes: Sequence[Change]) -> None:
    undoable = [change for change in changes if change.undo]
    if undoable:
        offer_undo(request, sentence, undoable)
    elif changes:
        messages.success(request, sentence)
    else:
        messages.info(request, "Nothing was changed.")
