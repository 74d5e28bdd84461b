import json
import socket
import sqlite3
import ssl
import stat
import subprocess
from contextlib import closing

import psutil
import pytest

from tests.fake_github import fake_github
from tests.installation import Installation, eventually, gone


def test_the_demo_is_alive_stops_whole_and_starts_twice(site):
    up = site.up("--demo")
    password, family = site.password, psutil.Process(up.pid).children(recursive=True)
    claims = "from scheduling.models import Lease; print(Lease.held().exclude(log='').exists())"
    eventually(lambda: site.python(claims) == "True")
    assert "tickboard_moves_total 0.0" not in site.http.get("/metrics").text
    assert json.loads(site.run("doctor", "--json", "--seconds", 1))["checks"][3]["ok"]
    up.terminate()
    assert up.wait(60) == 0
    eventually(lambda: gone(family))
    assert "(simulated)" not in site.log.read_text()
    site.log.write_text("")
    site.up("--demo")
    assert site.password == password
    assert len(json.loads(site.run("tick", "--dry-run", "--json"))) == 22


def test_up_starts_empty_and_leaves_no_orphan_even_when_killed(empty_site):
    site = empty_site
    up = site.up()
    assert len(site.password) == 20
    assert site.run("tick", "--json") == "[]\n"
    assert stat.S_IMODE((site.folder / "home/secret-key").stat().st_mode) == 0o600
    family = psutil.Process(up.pid).children(recursive=True)
    up.kill()
    eventually(lambda: gone(family))
    doctor = site.attempt("doctor", "--seconds", 1)
    assert (doctor.returncode, "health_latency" in doctor.stderr) == (1, True)


def test_a_port_in_use_gets_one_line(site):
    with socket.create_server(("127.0.0.1", site.port)):
        refused = site.attempt("up", "--port", site.port)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "already in use" in refused.stderr


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("mysql://owner:hush@localhost/shop", "must look like postgres://"),
        ("postgres://owner:hush@127.0.0.1:port/shop", "must look like postgres://"),
        ("postgres://owner:hush@127.0.0.1:{port}/shop", "cannot use the database in DATABASE_URL"),
        ("", "run `tickboard migrate`"),
    ],
)
def test_a_bad_database_gets_one_line_without_its_password(tmp_path, url, said):
    site = Installation(tmp_path)
    refused = site.attempt("workflows", DATABASE_URL=url.format(port=site.port))
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert said in refused.stderr
    assert "hush" not in refused.stderr


def test_the_production_settings_pass_the_deployment_checks(site):
    checked = site.run(
        "check", "--deploy", "--fail-level=WARNING", TICKBOARD_URL="https://tb.example"
    )
    assert "no issues" in checked


def test_the_api_docs_work_offline(site, page):
    site.up()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{site.url}/api/v1/docs")
    page.get_by_text("Claim Anywhere").wait_for()
    assert [url for url in requests if not url.startswith((site.url, "data:"))] == []


@pytest.mark.parametrize("name", ["WORKERS", "TIME_ZONE", "LOG_LEVEL", "URL"])
def test_a_bad_variable_gets_one_line(tmp_path, name):
    refused = Installation(tmp_path).attempt("workflows", **{f"TICKBOARD_{name}": "no/where"})
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert refused.stderr.startswith(f"tickboard: TICKBOARD_{name} must be")


@pytest.mark.parametrize("table", ["orders", "auth_user"])
@pytest.mark.parametrize("command", ["up", "migrate"])
def test_another_applications_database_is_left_alone(tmp_path, command, table):
    site, file = Installation(tmp_path), tmp_path / "app.db"
    with closing(sqlite3.connect(file)) as theirs:
        theirs.executescript(f"CREATE TABLE {table} (id); INSERT INTO {table} VALUES (1)")
        port = ["--port", site.port] if command == "up" else []
        refused = site.attempt(command, *port, DATABASE_URL=f"sqlite:///{file}")
        assert theirs.execute("SELECT name FROM sqlite_master").fetchall() == [(table,)]
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert f"another application's tables, such as {table}" in refused.stderr


def test_the_database_and_its_dump_are_private_in_a_home_that_is_not(tmp_path):
    (tmp_path / "home").mkdir(mode=0o755)
    site = Installation(tmp_path)
    site.run("migrate", "auth")  # as a first one that is cut short
    site.run("migrate")
    site.run("dumpdata", "--output", tmp_path / "dump.json")
    for file in ("home/tickboard.sqlite3", "dump.json"):
        assert stat.S_IMODE((tmp_path / file).stat().st_mode) == 0o600


def test_doctor_names_a_certificate_and_trusts_ssl_cert_file(site, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    new = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*new.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with fake_github(tls) as server:
        server.forced["/healthz"] = 200, {}, {}
        doctor = ("doctor", "--json", "--seconds", 1, "--url", server.url)
        refused = json.loads(site.attempt(*doctor).stdout)["checks"][1]
        trusted = json.loads(site.attempt(*doctor, SSL_CERT_FILE=str(certificate)).stdout)
    assert "certificate is not trusted" in refused["advice"]
    assert trusted["checks"][1]["value"] is not None
