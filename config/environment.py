"""The environment that the `tickboard` command, and the processes that it starts, run in."""

import os
import subprocess
import sys

from scheduling.hosting import INSTALLED_IN

SETTINGS = "config.settings"
# -P keeps the current folder, which may have a `config` of its own, off the import path.
PYTHON = [sys.executable, "-P"]

_INSTALLS_TICKBOARD = """
import importlib, sys
apps = importlib.import_module(sys.argv[1]).INSTALLED_APPS
if not any(app.partition(".")[0] == "scheduling" for app in apps):
    sys.exit("it does not install Tickboard's apps")
"""


def with_our_packages_first() -> dict[str, str]:
    path = [str(INSTALLED_IN), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}


def choose_settings() -> str:
    """Use DJANGO_SETTINGS_MODULE only if it is meant for Tickboard, and not another project's."""
    asked = os.environ.get("DJANGO_SETTINGS_MODULE") or SETTINGS
    if asked != SETTINGS:
        objection = _objection_to(asked)
        if objection:
            print(
                f"tickboard: ignoring DJANGO_SETTINGS_MODULE={asked}: {objection}", file=sys.stderr
            )
            asked = SETTINGS
    os.environ["DJANGO_SETTINGS_MODULE"] = asked
    return asked


def _objection_to(module: str) -> str:
    """Asked of another process, as a project's settings may set DATABASE_URL when they load."""
    asked = subprocess.run(
        [*PYTHON, "-c", _INSTALLS_TICKBOARD, module],
        env=with_our_packages_first(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if asked.returncode == 0:
        return ""
    return asked.stderr.strip().rpartition("\n")[2] or "it cannot be imported"
