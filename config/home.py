"""The folder for the SQLite file, the secret key and run-time files."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path


def make_home() -> Path:
    home = Path(os.environ.get("TICKBOARD_HOME") or user_data_path("tickboard")).expanduser()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"TICKBOARD_HOME: {home}: {error.strerror}") from error
    return home.resolve()


def secret_key(home: Path) -> str:
    """The installation's key, generated on first use and readable by its owner alone."""
    path = home / "secret-key"
    try:
        if not path.exists():
            # Linking a finished file means that processes starting together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                path.hardlink_to(draft.name)
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"TICKBOARD_HOME: {path}: {error.strerror}") from error
