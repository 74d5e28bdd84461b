"""Where the `tickboard` script starts.

It cannot start in `config`: many Django projects have a package of that name, and with PYTHONPATH
set theirs would be found first.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

from scheduling.hosting import INSTALLED_IN


def main() -> None:
    spec = PathFinder.find_spec("config", [str(INSTALLED_IN)])
    if not (spec and spec.loader and (INSTALLED_IN / "config/cli.py").exists()):
        sys.exit("tickboard: its package `config` is missing or overwritten; install it again")
    sys.modules["config"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["config"])
    import_module("config.cli").main()
