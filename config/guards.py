"""What the `tickboard` command checks of a database, as it connects."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from config.database import location

_OUR_TABLE = "workflows_projectconfig"
_MIGRATED_FIRST = ("auth_", "axes_", "config_identity", "django_")


def on_first_connection(connection: BaseDatabaseWrapper, **_: Any) -> None:
    connection_created.disconnect(on_first_connection)
    _refuse_another_applications(connection)
    if connection.vendor == "sqlite":
        _make_private(connection.settings_dict["NAME"])


def _refuse_another_applications(connection: BaseDatabaseWrapper) -> None:
    """A first `migrate` that was cut short has left only Django's tables, and no user."""
    tables = connection.introspection.table_names()
    if _OUR_TABLE in tables:
        return
    theirs = [table for table in tables if not table.startswith(_MIGRATED_FIRST)]
    if not theirs and "auth_user" in tables:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM auth_user LIMIT 1")
            theirs = ["auth_user"] if cursor.fetchone() else []
    if theirs:
        raise ImproperlyConfigured(
            f"{location()} has another application's tables, such as {theirs[0]}, and none of "
            "Tickboard's. Unset DATABASE_URL, or have it name an empty database"
        )


def _make_private(database: str) -> None:
    """It holds the passwords of notification targets. A file shared with a group stays so."""
    for ending in ("", "-wal", "-shm"):
        file = Path(database + ending)
        with suppress(FileNotFoundError, PermissionError):
            if file.stat().st_mode & stat.S_IROTH:
                file.chmod(0o600)
