"""System checks for the settings that Tickboard needs in somebody else's project."""

import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands

from scheduling.cluster import Q_CLUSTER
from scheduling.hosting import INSTALLED_IN

_COPY = "Put `from scheduling.cluster import Q_CLUSTER` in your settings."


def require_apps() -> None:
    """Without these the models cannot be imported, so a system check would come too late."""
    for app in ("workflows", "django_q"):
        if not apps.is_installed(app):
            raise ImproperlyConfigured(f'"scheduling" needs "{app}" in INSTALLED_APPS.')


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    return [*_apps(), *_cluster(), *_database(), *_config_package()]


def _apps() -> Iterator[checks.CheckMessage]:
    for app in ("django.contrib.humanize", "ninja"):
        if not apps.is_installed(app):
            yield checks.Error(f'"{app}" is missing from INSTALLED_APPS.', id="scheduling.E001")
    order = [config.name for config in apps.get_app_configs()]
    if "django.contrib.admin" in order[: order.index("scheduling")]:
        yield checks.Warning(
            '"scheduling" comes after "django.contrib.admin" in INSTALLED_APPS.',
            hint="Put it first, to have the overview as the admin's front page.",
            id="scheduling.W001",
        )
    if get_commands().get("qcluster") == "django_q":
        yield checks.Warning(
            '"scheduling" comes after "django_q" in INSTALLED_APPS.',
            hint="Put it first, or `qcluster` will send no notifications.",
            id="scheduling.W003",
        )
    if not settings.USE_TZ:
        yield checks.Error("USE_TZ must be True.", id="scheduling.E002")


def _cluster() -> Iterator[checks.CheckMessage]:
    cluster = getattr(settings, "Q_CLUSTER", None)
    if cluster is None:
        yield checks.Error("The Q_CLUSTER setting is missing.", hint=_COPY, id="scheduling.E003")
        return
    for key in ("orm", "broker_class", "catch_up", "ack_failures"):
        if cluster.get(key) != Q_CLUSTER[key]:
            message = f'Q_CLUSTER["{key}"] must be {Q_CLUSTER[key]!r}.'
            yield checks.Error(message, hint=_COPY, id="scheduling.E004")


def _database() -> Iterator[checks.CheckMessage]:
    database: dict[str, Any] = settings.DATABASES["default"]
    options = database.get("OPTIONS", {})
    if "sqlite" in database["ENGINE"] and options.get("transaction_mode") != "IMMEDIATE":
        yield checks.Error(
            'DATABASES["default"]["OPTIONS"]["transaction_mode"] must be "IMMEDIATE".',
            hint="On SQLite, that is the project lock.",
            id="scheduling.E005",
        )
    if options.get("pool"):
        yield checks.Error(
            'DATABASES["default"]["OPTIONS"]["pool"] must be off.',
            hint="The cluster's forked workers would share its sockets. Use CONN_MAX_AGE.",
            id="scheduling.E006",
        )
    if "postgresql" in database["ENGINE"] and database.get("CONN_MAX_AGE", 0) == 0:
        yield checks.Warning(
            'DATABASES["default"]["CONN_MAX_AGE"] is 0, so every job opens a connection.',
            hint="Set it to 600, with CONN_HEALTH_CHECKS.",
            id="scheduling.W002",
        )


def _config_package() -> Iterator[checks.CheckMessage]:
    for folder in dict.fromkeys(Path(entry).resolve() for entry in sys.path):
        spec = PathFinder.find_spec("config", [str(folder)])
        if spec and spec.origin and folder != INSTALLED_IN:
            yield checks.Warning(
                f'{spec.origin} collides with Tickboard\'s own package "config".',
                hint="The apps and the `tickboard` command still work, but whichever comes first "
                "on the path hides the other. Never install both into one environment.",
                id="scheduling.W004",
            )
    for other in metadata.distributions(path=[str(INSTALLED_IN)]):
        files = (other.read_text("RECORD") or "").splitlines()
        if any(file.startswith("config/") for file in files) and other.name != "tickboard":
            yield checks.Warning(
                f'The package "config" of {other.name} collides with Tickboard\'s: they were '
                "installed into one folder, and have overwritten each other.",
                hint="Install Tickboard in an environment of its own, or rename that package.",
                id="scheduling.W005",
            )
