from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver

_OPTIONS: dict[str, dict[str, Any]] = {
    "django.db.backends.postgresql": {"connect_timeout": 5},
    "django.db.backends.sqlite3": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL",
    },
}


def database(url: str, home: Path) -> dict[str, Any]:
    """Django's settings for DATABASE_URL, or with none, for the SQLite file in `home`."""
    config: dict[str, Any] = _parse(url) if url else {"ENGINE": "django.db.backends.sqlite3"}
    config.setdefault("NAME", str(home / "tickboard.sqlite3"))
    return config | {
        "OPTIONS": _OPTIONS[config["ENGINE"]] | config.get("OPTIONS", {}),
        # Persistent connections, not a pool: forked workers would share a pool's sockets.
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }


@receiver(connection_created)
def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL would spend seconds compiling the overview's long query, which runs in 50 ms."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")


def location() -> str:
    """Where the database in use is, without its password."""
    config = connection.settings_dict
    if connection.vendor == "sqlite":
        return str(Path(config["NAME"]).resolve())
    address = ":".join(str(part) for part in (config["HOST"], config["PORT"]) if part)
    return f"postgres://{address}/{config['NAME']}"


def _parse(url: str) -> dict[str, Any]:
    # The URL holds a password, so the message does not repeat it.
    bad = ImproperlyConfigured(
        "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME"
    )
    if not url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise bad
    try:
        config: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise bad from None
    if not config.get("NAME"):
        raise bad
    return config
