"""Tickboard outside this checkout."""

import json
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.conftest import missing
from tests.fake_target import fake_target
from tests.installation import Installation, eventually

ROOT = Path(__file__).parents[2]


def pip(*args):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *args], check=True)


@pytest.mark.installing
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_a_clean_environment(tmp_path, source):
    if source == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        missing("the git repository")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip("--python", tmp_path / "env/bin/python", "install", "-c", ROOT / "constraints.txt", package)
    (tmp_path / "config.py").write_text("raise SystemExit('the current folder was imported')")
    site = Installation(tmp_path, command=[tmp_path / "env/bin/tickboard"])
    try:
        site.up("--demo")
        site.http.get("/admin/login/")
        form = {"username": "admin", "password": site.password, "next": "/admin/"}
        form["csrfmiddlewaretoken"] = site.http.cookies["csrftoken"]
        overview = site.http.post("/admin/login/", data=form, follow_redirects=True).text
        assets = set(re.findall(r'"(/static/[^"]+)"', overview))
        assert "Storefront" in overview
        assert any(not asset.startswith("/static/admin/") for asset in assets)
        assert {site.http.get(asset).status_code for asset in assets} == {200}
    finally:
        site.stop()


def test_the_apps_work_in_somebody_elses_project(tmp_path):
    subprocess.run([sys.executable, "-m", "django", "startproject", "mysite", tmp_path], check=True)
    site = Installation(tmp_path, command=[sys.executable, "manage.py"])
    manual = (ROOT / "docs/python-api.md").read_text()
    settings, urls = (
        re.search(rf"```python\n# {name}.py\n(.*?)```", manual, re.S)[1]
        for name in ("settings", "urls")
    )

    def append(name, text):
        with (tmp_path / "mysite" / name).open("a") as file:
            file.write(f"\n{text}\n")

    append("settings.py", 'INSTALLED_APPS += ["workflows", "scheduling", "django_q"]')
    complaints = site.attempt("check").stderr
    assert all(name in complaints for name in ("Q_CLUSTER", "transaction_mode", '"ninja"'))
    append("settings.py", "del INSTALLED_APPS[-3:]\n" + settings)
    append("urls.py", urls)
    assert "no issues" in site.run("check")
    site.run("migrate")
    site.run("project", "shop")
    site.import_tasks("shop", [{"key": "A"}])
    site.start("qcluster")
    try:
        eventually(lambda: site.tasks("shop")["A"]["column"] == "doing")
        with fake_target() as hook:
            site.run("notify", hook.url)
            site.import_tasks("shop", [{"key": "B", "awaiting_approval": True}])
            assert "shop B" in eventually(lambda: hook.messages)[0]["message"]
    finally:
        site.stop()
    pages = site.python(
        "from django.contrib.auth.models import User; from django.test import Client\n"
        "client = Client(SERVER_NAME='localhost')\n"
        "client.force_login(User.objects.create_superuser('owner'))\n"
        "paths = ['/admin/', '/healthz', '/metrics', '/api/v1/docs', '/admin/django_q/schedule/']\n"
        "print(*(client.get(path).status_code for path in paths))"
    )
    assert pages == "200 200 200 200 404"

    append("settings.py", 'DATABASES["default"] |= {"ATOMIC_REQUESTS": True, "NAME": "no/where"}')
    answers = site.python(
        "from django.test import Client\n"
        "client = Client(SERVER_NAME='localhost', headers={'Authorization': 'Bearer any'})\n"
        "paths = ['/healthz', '/metrics', '/api/v1/projects/shop/tasks']\n"
        "print(*(client.get(path).status_code for path in paths))"
    )
    assert answers == "503 503 503"


def storefront(site):
    """Its tasks, with times as instants: JSON spells one with ".000" or with no fraction."""

    def with_instants(fields):
        times = {"at", "created_at", "waiting_since"}
        return {k: datetime.fromisoformat(v) if v and k in times else v for k, v in fields.items()}

    tasks = json.loads(site.run("tasks", "storefront", "--json"), object_hook=with_instants)
    return {task["key"]: task for task in tasks}


@pytest.mark.postgres
def test_the_manuals_move_from_sqlite_to_postgresql_keeps_everything(empty_site):
    site = empty_site
    new = site.env["DATABASE_URL"]
    site.env["DATABASE_URL"] = ""
    site.run("migrate")
    site.python("from scheduling.demo.boards import prepare; prepare()")
    site.run("tick")
    site.python(
        "from scheduling.models import Approval; first = Approval.objects.earliest('at')\n"
        "first.at = first.at.replace(microsecond=48); first.save()"  # the move cuts it to 0
    )
    before = storefront(site)
    manual = (ROOT / "docs/deployment.md").read_text()
    script = re.search(r"```sh\n(tickboard dumpdata.*?)```", manual, re.S)[1]
    path = f"{Path(sys.executable).parent}:{site.env['PATH']}"
    env = site.env | {"NEW": new, "PATH": path}
    subprocess.run(["sh", "-ec", script], env=env, cwd=site.folder, check=True)
    site.env["DATABASE_URL"] = new
    assert storefront(site) == before
    site.import_tasks("storefront", [{"key": "new"}])
