"""What `migrate` leaves in place besides tables: the sweep's Schedule and the two groups."""

import sys
from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group
from django.db import DEFAULT_DB_ALIAS
from django_q.models import Schedule

from scheduling.edits.workflows.starters import schema_is_current
from scheduling.planner import waivers
from workflows.models import ProjectConfig, Rule, TaskWorkflowSelection
from workflows.selection import SelectionCache

_OURS = ["scheduling", "workflows"]
_GROUPS = {"Operator": "", "Viewer": "view_"}  # each has the permissions whose names begin so


def install(using: str, **_: Any) -> None:
    if not schema_is_current(using):
        return
    Schedule.objects.update_or_create(
        name="tickboard-sweep",
        defaults={
            "func": "scheduling.jobs.sweep",
            "schedule_type": Schedule.MINUTES,
            "minutes": 1,
            "repeats": -1,
        },
    )
    for name, prefix in _GROUPS.items():
        group, created = Group.objects.get_or_create(name=name)
        if created:
            _create_permissions(installed_apps)
            group.permissions.set(_permissions(installed_apps, prefix))


def name_unwaived_merges(
    using: str, verbosity: int = 1, stdout: Any = None, plan: Any = None, **_: Any
) -> None:
    """Say which workflows in use will ask for approval before each merge."""
    if not (verbosity or plan) or not schema_is_current(using):
        return
    workflows = SelectionCache().workflows()
    selected = TaskWorkflowSelection.objects.filter(finished=False).order_by()
    configs = ProjectConfig.objects.order_by("project__key")
    for pk, key, default in configs.values_list("project", "project__key", "default_workflow"):
        followed = selected.filter(project=pk).values_list("workflow", flat=True).distinct()
        rules = Rule.objects.tried_in(pk).specs()
        for workflow in waivers.wanting_a_waiver(workflows, {default, *followed}, rules):
            (stdout or sys.stdout).write(waivers.advice(key, workflow) + "\n")


class NewPermissions:
    """Gives groups that exist the permissions that a `migrate` creates, and no others, so that
    what an administrator has taken away stays away."""

    def __init__(self) -> None:
        self._earlier: set[int] | None = None

    def before_migrate(self, using: str, apps: Apps, **_: Any) -> None:
        self._earlier = None
        if using == DEFAULT_DB_ALIAS and apps.is_installed("auth"):
            self._earlier = set(_permissions(apps, ""))

    def after_migrate(self, apps: Apps | None = None, **_: Any) -> None:
        earlier, self._earlier = self._earlier, None
        if earlier is None or apps is None or not apps.is_installed("auth"):
            return
        _create_permissions(apps)
        for group in apps.get_model("auth.Group").objects.filter(name__in=_GROUPS):
            group.permissions.add(*set(_permissions(apps, _GROUPS[group.name])) - earlier)


def _create_permissions(apps: Apps) -> None:
    """Django does this too, but perhaps only after our turn."""
    for label in _OURS:
        create_permissions(installed_apps.get_app_config(label), verbosity=0, apps=apps)


def _permissions(apps: Apps, prefix: str) -> list[int]:
    permissions = apps.get_model("auth.Permission").objects.order_by()
    ours = permissions.filter(content_type__app_label__in=_OURS, codename__startswith=prefix)
    return list(ours.values_list("id", flat=True))
