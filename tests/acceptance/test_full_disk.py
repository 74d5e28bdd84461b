"""The home folder is a file system of 8 MB, which only the server's processes have mounted."""

import errno
import subprocess
import time
from pathlib import Path

import pytest

from tests.installation import PASSWORD, TICKBOARD, eventually

PRIVATELY = ["unshare", "--map-root-user", "--mount"]
ON_A_SMALL_DISK = (
    'mount -t tmpfs -o size=8m small "$TICKBOARD_HOME" && cp seed/* "$TICKBOARD_HOME" && exec "$@"'
)
LARGE = b"{}".ljust(3_000_000)


def fill(file):
    with file.open("wb", buffering=0) as filler, pytest.raises(OSError) as full:
        for _ in range(2_100):
            filler.write(bytes(4_096))
    assert full.value.errno == errno.ENOSPC


@pytest.fixture
def home(site):
    """Each command of the site then finds its home on a small disk."""
    if subprocess.run(["sh", "-c", " ".join([*PRIVATELY, "true"])], capture_output=True).returncode:
        pytest.skip("this system has no private mounts")
    home = site.folder / "home"
    home.rename(site.folder / "seed")
    home.mkdir()
    site.command = [*PRIVATELY, "sh", "-c", ON_A_SMALL_DISK, "sh", *TICKBOARD]
    return home


@pytest.fixture
def filler(site, home):
    """Starts the server. The file with which to fill its disk."""
    up = site.up(TMPDIR=str(home))
    return Path(f"/proc/{up.pid}/root{home}/filler")


def write_until_refused(shop):
    """SQLite's log may have room left from before."""
    task = {"title": "t", "description": "x" * 99_000, "paused": True}
    writes = (shop.post("/tasks", json=task) for _ in range(99))
    return next(response for response in writes if response.status_code != 201)


@pytest.mark.sqlite
def test_reads_work_writes_say_why_not_and_all_recovers(site, shop, filler):
    site.http.get("/admin/login/")
    login = {"username": "admin", "password": PASSWORD, "next": "/admin/"}
    token = {"csrfmiddlewaretoken": site.http.cookies["csrftoken"]}
    site.http.post("/admin/login/", data=login | token)

    shop.post("/tasks", content=LARGE)  # or Python would find another folder for temporary files
    fill(filler)
    refused = write_until_refused(shop)
    assert (refused.status_code, "disk is full" in refused.text) == (503, True)
    refused = shop.post("/tasks", content=LARGE)
    assert (refused.status_code, "disk is full" in refused.text) == (503, True)
    form = {"key": "new", "name": "New", "csrfmiddlewaretoken": site.http.cookies["csrftoken"]}
    writes = (site.http.post("/admin/auth/group/add/", data=form | {"name": n}) for n in range(99))
    refused = next(response for response in writes if response.status_code != 302)
    assert (refused.status_code, "disk is full" in refused.text) == (503, True)
    for path in ["/healthz", "/metrics", "/admin/", "/admin/workflows/task/"] * 3:
        assert site.http.get(path).status_code == 200
    assert shop.get("/tasks").status_code == 200
    assert shop.get(f"{site.url}/api/v1/events").status_code == 200

    filler.unlink()
    assert shop.post("/tasks", json={"key": "A", "title": "t", "column": "doing"}).is_success
    shop.post("/tasks/A/clear")
    eventually(lambda: shop.get("/tasks/A").json()["column"] == "done")
    assert "SIGBUS" not in site.log.read_text()


@pytest.mark.sqlite
def test_an_agent_keeps_its_lease_and_the_site_is_degraded(site, shop, filler):
    shop.post("/tasks", json={"key": "A", "title": "t", "column": "doing"})
    lease = shop.post("/claims", json={"lease_seconds": 5}).json()["lease"]
    time.sleep(1.2)  # in which the server notes that it listens
    fill(filler)
    write_until_refused(shop)
    for _ in range(16):  # the reports are too large for what room is left; a bare note is not
        refused = shop.post(f"/claims/{lease}/finish", json={"output": "x" * 199_000})
        assert refused.status_code == 503
        time.sleep(0.5)
    health = site.http.get("/healthz").json()
    filler.unlink()
    assert shop.post(f"/claims/{lease}/finish").status_code == 200
    assert (health["status"], health["database"]) == ("degraded", "disk-full")


@pytest.mark.sqlite
def test_a_stopped_site_on_a_full_disk_can_be_backed_up(site, shop, home):
    filled = 'cat /dev/zero > "$TICKBOARD_HOME/filler"; exec "$@"'
    site.command[-len(TICKBOARD) : -len(TICKBOARD)] = ["sh", "-c", filled, "sh"]
    site.run("backup", site.folder / "copy.sqlite3")
    assert (site.folder / "copy.sqlite3").stat().st_size
