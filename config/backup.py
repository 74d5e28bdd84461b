"""A copy of the SQLite database that is consistent, even while Tickboard runs, and checked."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.db import connection

from workflows.exceptions import Refused
from workflows.models import Task


def back_up(destination: Path) -> int:
    """Returns how many tasks the copy holds. An earlier one is replaced only by a sound one."""
    source = _database_file()
    if destination.is_dir():
        raise Refused(f"{destination} is a folder; name a file in it")
    if str(destination.resolve()) in (f"{source}{ending}" for ending in ("", "-wal", "-shm")):
        raise Refused(f"{destination} is the database itself; name another file")
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".backup-") as folder:
            draft = Path(folder, "copy")
            draft.touch(mode=0o600)
            tasks = _copy(source, draft)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(destination)
    except OSError as error:
        raise Refused(f"cannot write {destination}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise Refused(f"cannot copy {source} to {destination}: {error}") from error
    return tasks


def _database_file() -> Path:
    if connection.vendor != "sqlite":
        raise Refused("this copies SQLite only; for PostgreSQL, use `pg_dump --format custom`")
    file = Path(connection.settings_dict["NAME"]).resolve()
    if not file.exists():
        raise Refused(f"there is no database at {file}; set TICKBOARD_HOME as the server has it")
    return file


def _open(source: Path) -> sqlite3.Connection:
    live = sqlite3.connect(source)
    try:
        live.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        live.close()
        if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
            raise
        # The disk has no room for the file that readers share. A sole reader needs none.
        live = sqlite3.connect(source)
        live.execute("PRAGMA locking_mode=EXCLUSIVE")
    return live


def _copy(source: Path, draft: Path) -> int:
    with closing(_open(source)) as live, closing(sqlite3.connect(draft)) as copy:
        live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # so that the copy is this one file
        [verdict] = copy.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise Refused(f"{source} is damaged, so no copy was kept: {verdict}")
        table = Task._meta.db_table
        if not copy.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            raise Refused(
                f"{source} holds no installation; set TICKBOARD_HOME as the server has it"
            )
        return int(copy.execute(f"SELECT count(*) FROM {table}").fetchone()[0])
