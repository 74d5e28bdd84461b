"""The `tickboard` command: manage.py, with one-line messages for a bad set-up."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, find_commands, load_command_class

from config.usage import usage

CLIENTS = ("agent", "task", "mcp")


def main() -> None:
    _collect_garbage_less_often()
    _print_any_character()
    # httpx would import its own command line, with rich and click: a fifth of a client's start.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    argv = ["tickboard", *sys.argv[1:]]
    try:
        if argv[1:] in ([], ["--help"], ["-h"], ["help"]):
            print(usage())
        elif argv[1] in CLIENTS:
            _run_client(argv)
        else:
            _run_on_the_site(argv)
    except BrokenPipeError:  # as in `tickboard tasks shop | head`
        os._exit(141)


def _run_client(argv: list[str]) -> None:
    """It only speaks HTTP, so it starts with no settings, apps, home folder or database.

    DJANGO_SETTINGS_MODULE is left as it is, for the commands that a runner runs.
    """
    settings.configure()
    load_command_class("scheduling", argv[1]).run_from_argv(argv)


def _run_on_the_site(argv: list[str]) -> None:
    from django.db import OperationalError, ProgrammingError
    from django.db.backends.signals import connection_created

    from config import environment, guards
    from scheduling import management

    try:
        chosen = environment.choose_settings()
        import_module(chosen)
        if chosen == environment.SETTINGS:  # a site of your own shares its database on purpose
            connection_created.connect(guards.on_first_connection)
            if argv[1] != "qcluster" and argv[1] in find_commands(management.__path__[0]):
                os.environ["DJANGO_SETTINGS_MODULE"] = "config.command_settings"
                gc.set_threshold(500_000)  # it soon ends, so its garbage can wait
        if argv[1] == "dumpdata":
            os.umask(0o077)  # a dump has all that the database has
        execute_from_command_line(argv)
    except ImproperlyConfigured as error:
        sys.exit(f"tickboard: {error}")
    except (OperationalError, ProgrammingError) as error:
        if "--traceback" in argv:
            raise
        sys.exit(f"tickboard: {_database_trouble(error)}")


def _print_any_character() -> None:
    """Whatever the locale: a file or a pipe gets UTF-8, and a terminal what it can show."""
    if isinstance(sys.stdout, TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")


def _collect_garbage_less_often() -> None:
    """Walking all that is imported, again and again and once more at exit, is 40% of a command."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _database_trouble(error: Exception) -> str:
    from psycopg.errors import UndefinedColumn, UndefinedTable  # slow, and the runner needs none

    cause = str(error).strip().partition("\n")[0]
    sqlite_code = getattr(error.__cause__, "sqlite_errorname", "")
    if sqlite_code == "SQLITE_ERROR" or isinstance(
        error.__cause__, UndefinedTable | UndefinedColumn
    ):
        return f"the database is not up to date ({cause}); run `tickboard migrate`"
    where = "DATABASE_URL" if os.environ.get("DATABASE_URL") else "TICKBOARD_HOME"
    return f"cannot use the database in {where}: {cause}"
