"""A throwaway PostgreSQL server. `python -m tests.postgres CMD...` runs CMD against one."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.installation import free_port


def binaries():
    """The folder of PostgreSQL's server programs, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", f"{self.folder}/log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", "-m", mode, check=False)

    def _run(self, program, *args, check=True):
        command = [binaries() / program, "-D", f"{self.folder}/data", *args]
        subprocess.run(command, user=self._user, cwd="/", stdout=subprocess.DEVNULL, check=check)


@contextmanager
def running():
    if not binaries():
        sys.exit("PostgreSQL's server is not installed (no initdb).")
    with tempfile.TemporaryDirectory(prefix="tickboard-pg-") as folder:
        server = Server(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")


if __name__ == "__main__":
    with running() as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": postgres.url}))
