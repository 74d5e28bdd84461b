"""What `migrate` leaves in place besides tables: the sweep's Schedule and the two groups."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django_q.models import Schedule

from workflows.starters import schema_is_current

_OURS = ["scheduling", "workflows"]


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
    for label in _OURS:
        create_permissions(apps.get_app_config(label), verbosity=0)
    permissions = Permission.objects.filter(content_type__app_label__in=_OURS)
    _make_group("Operator", list(permissions))
    _make_group("Viewer", list(permissions.filter(codename__startswith="view_")))


def _make_group(name: str, permissions: list[Permission]) -> None:
    """A group that exists is left as its administrators have shaped it."""
    group, created = Group.objects.get_or_create(name=name)
    if created:
        group.permissions.set(permissions)
