"""One edit of several projects' configs: first what it would do, then doing it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from scheduling.edits.configs import ConfigEdit, config_differences, configure
from scheduling.edits.differences import Difference
from scheduling.edits.previewing import Alter, Preview, preview_change
from scheduling.planner.state import Snapshot
from workflows.locks import locked_projects
from workflows.lookup import find_workflow
from workflows.models import Change, Project, ProjectConfig


@dataclass(frozen=True)
class ConfigPreview:
    differences: dict[Project, list[Difference]]  # of the projects that would change
    tasks: Preview


def preview_configs(project_ids: Collection[int], edit: ConfigEdit) -> ConfigPreview:
    """What the edit would do in each of these projects, or raise Refused. It takes no lock."""
    configs = ProjectConfig.objects.filter(project__in=project_ids).select_related("project")
    differences = {}
    for config in configs.order_by("project__key"):
        found = config_differences(config, edit)
        if found:
            differences[config.project] = found
    about = repr([(project.key, found) for project, found in differences.items()])
    planned = [project.pk for project in differences] if _moves_tasks(edit) else []
    return ConfigPreview(differences, preview_change(planned, configuring(edit), about=about))


def configure_all(
    project_ids: Collection[int], edit: ConfigEdit, *, actor: str, confirmed: str
) -> list[Change]:
    """Apply the edit to all the projects or none, if the preview that was seen still holds."""
    with locked_projects(project_ids):
        preview = preview_configs(project_ids, edit)
        preview.tasks.confirm(confirmed)
        changes = [configure(project, edit, actor=actor) for project in preview.differences]
    return [change for change in changes if change]


def configuring(edit: ConfigEdit) -> Alter:
    """What `configure` writes, done to a snapshot in memory."""

    def alter(snapshot: Snapshot) -> Snapshot:
        config = snapshot.config
        if edit.default_workflow is not None:
            workflow = find_workflow(snapshot.workflows.values(), edit.default_workflow)
            config = replace(config, default_workflow_id=workflow.id)
        if edit.max_concurrent is not None:
            config = replace(config, max_concurrent=edit.max_concurrent)
        if edit.paused is not None:
            config = replace(config, paused=edit.paused)
        wanted = {**config.column_limits, **edit.column_limits}
        limits = {pk: limit for pk, limit in wanted.items() if limit is not None}
        return replace(snapshot, config=replace(config, column_limits=limits))

    return alter


def _moves_tasks(edit: ConfigEdit) -> bool:
    settings = (edit.default_workflow, edit.max_concurrent, edit.paused)
    return bool(edit.column_limits) or any(value is not None for value in settings)
