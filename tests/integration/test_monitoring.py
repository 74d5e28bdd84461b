import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from scheduling import jobs
from tests.conftest import missing
from tests.factories import add, drain

pytestmark = pytest.mark.django_db


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_metrics_total_the_ticks_and_survive_a_projects_deletion(client, project):
    add(project, "A", "B", "C")
    drain()
    project.delete()
    values = scrape(client)
    expected = {
        "ticks_total": 1,
        "moves_total": 2,
        "selection_reads_total": 3,
        "tick_seconds_count": 1,
    }
    assert {name: values[f"tickboard_{name}"] for name in expected} == expected
    assert "django_http_requests_before_middlewares_total" in values


def test_metrics_are_not_open_to_the_world(client, settings):
    assert client.get("/metrics", REMOTE_ADDR="192.0.2.1").status_code == 403
    assert client.get("/metrics", headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403
    settings.TICKBOARD_URL = "https://tickboard.example"
    assert client.get("/metrics").status_code == 403
    settings.TICKBOARD_METRICS_TOKEN = "open-sesame"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 403
    assert (
        client.get("/metrics", headers={"Authorization": "Bearer open-sesame"}).status_code == 200
    )


def test_healthz_reports_an_overdue_sweep_in_one_query(client, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert client.get("/healthz").json()["sweep"] == "overdue"
    jobs.sweep()
    drain()
    assert client.get("/healthz").json()["status"] == "ok"


def test_logins_are_throttled(client, admin_user):
    def log_in(password):
        return client.post("/admin/login/", {"username": "admin", "password": password}).status_code

    assert [log_in("wrong") for _ in range(5)] == [200] * 4 + [429]
    assert log_in("password") == 429


def test_promtool_accepts_the_alert_rules():
    if not shutil.which("promtool"):
        missing("promtool")
    rules = Path(__file__).parents[2] / "docs/alerts.yml"
    checked = subprocess.run(["promtool", "check", "rules", rules], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
