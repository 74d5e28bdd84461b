"""Settings, backups, and the `tickboard` command among other projects."""

import json
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from tests.installation import Installation

SCRIPT = [sys.executable, "-P", "-c", "from scheduling.hosting.launcher import main; main()"]


def test_a_secret_may_start_with_a_dollar(tmp_path):
    names = ["TICKBOARD_SECRET_KEY", "TICKBOARD_METRICS_TOKEN", "GITHUB_TOKEN"]
    site = Installation(tmp_path)
    site.env |= dict.fromkeys(names, "$HOME")
    shown = site.python(
        "from django.conf import settings as s\n"
        "print(s.SECRET_KEY, s.TICKBOARD_METRICS_TOKEN, s.GITHUB_TOKEN)"
    )
    assert shown == "$HOME $HOME $HOME"
    for name in ("DATABASE_URL", "GITHUB_API_URL", "TICKBOARD_DEBUG"):
        assert site.attempt("workflows", **{name: "$X"}).stderr.startswith(
            f"tickboard: {name} must"
        )


@pytest.mark.sqlite
def test_a_backup_has_all_that_is_committed_and_only_a_sound_one_replaces_it(site):
    live, copy = site.folder / "home/tickboard.sqlite3", site.folder / "copy.sqlite3"
    with closing(sqlite3.connect(live)) as server:
        server.execute("SELECT 1 FROM auth_user")  # so that what follows stays in the log
        site.run("project", "shop")
        site.import_tasks("shop", [{"key": "A"}])
        assert "Tasks: 1" in site.run("backup", copy)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    good = copy.read_bytes()

    elsewhere = {"TICKBOARD_HOME": str(site.folder / "elsewhere")}
    refusals = [
        (site.attempt("backup", copy, **elsewhere), "there is no database"),
        (site.attempt("backup", live), "the database itself"),
        (site.attempt("backup", "no/folder"), "cannot write"),
    ]
    doctor = site.attempt("doctor", "--url", site.url, **elsewhere)
    assert f"Database: {site.folder}/elsewhere/tickboard.sqlite3" in doctor.stdout
    refusals.append((site.attempt("backup", copy, **elsewhere), "holds no installation"))
    live.write_bytes(good[:8_192] + bytes(len(good) - 8_192))
    refusals.append((site.attempt("backup", copy), str(live)))
    for refused, said in refusals:
        assert (refused.returncode, said in refused.stderr) == (1, True)
    assert copy.read_bytes() == good

    copy.replace(live)
    assert list(site.tasks("shop")) == ["A"]


def test_the_command_works_inside_another_project_whose_package_is_config(site):
    (site.folder / "config").mkdir()
    for name in ("__init__", "settings"):
        (site.folder / f"config/{name}.py").write_text("raise SystemExit('theirs was imported')")
    (site.folder / "theirs.py").write_text(
        "import os; os.environ['DATABASE_URL'] = 'theirs'; INSTALLED_APPS = []"
    )
    (site.folder / "ours.py").write_text("from config.settings import *; TIME_ZONE = 'Asia/Tokyo'")
    site.command = SCRIPT
    site.env["PYTHONPATH"] = "."
    for module in ("theirs", "config.settings.local"):
        done = site.attempt("workflows", "--json", DJANGO_SETTINGS_MODULE=module)
        assert json.loads(done.stdout)
        assert f"ignoring DJANGO_SETTINGS_MODULE={module}" in done.stderr
    runner = site.attempt("agent", "--", "true", DJANGO_SETTINGS_MODULE="config.settings.local")
    assert (runner.stderr.count("\n"), "set TICKBOARD_TOKEN" in runner.stderr) == (1, True)
    assert "Asia/Tokyo" in site.run("diffsettings", DJANGO_SETTINGS_MODULE="ours")
    assert f"{site.folder}/config/__init__.py collides" in site.attempt("check").stderr
    site.up(DJANGO_SETTINGS_MODULE="theirs")


def test_commands_write_utf_8_under_any_locale(site):
    site.run("project", "shop", "--name", "Café")
    site.import_tasks("shop", [{"key": "A", "title": "Café"}])
    for command in (["dump"], ["tasks", "shop"]):
        assert "Café" in site.run(*command, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
