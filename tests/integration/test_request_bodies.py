"""Bodies as servers other than ours hand them over, and forms at their limits."""

from datetime import timedelta
from io import BytesIO

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from tests.factories import add
from workflows import limits

JOINED = {"wsgi.input_terminated": True}  # as gunicorn says; `runserver` leaves chunks as they are


def finish_in_chunks(api, body, **environ):
    add(api.project, "A", column="doing")
    return api.client.request(
        REQUEST_METHOD="POST",
        PATH_INFO=f"/api/v1/projects/shop/claims/{api.claim()['lease']}/finish",
        CONTENT_TYPE="application/json",
        HTTP_AUTHORIZATION=f"Bearer {api.secret}",
        HTTP_TRANSFER_ENCODING="chunked",
        **{"wsgi.input": BytesIO(body)} | environ,
    )


def test_a_chunked_body_is_read_whole(api):
    assert finish_in_chunks(api, b'{"needs_approval": true}', **JOINED).status_code == 200
    assert api.project.tasks.get().awaiting_approval


@pytest.mark.parametrize(
    ("size", "environ", "status"),
    [
        (2, {}, 411),
        (2, JOINED | {"SERVER_PROTOCOL": "HTTP/1.0"}, 411),
        (limits.BODY_BYTES + 1, JOINED, 413),
    ],
)
def test_or_else_refused(api, size, environ, status):
    response = finish_in_chunks(api, b"{}".ljust(size), **environ)
    assert (response.status_code, "error" in response.json()) == (status, True)
    assert api.project.tasks.get().leases.get().outcome == "live"


def test_a_form_past_a_limit_gets_a_page_that_says_which(admin_client):
    path = "/admin/workflows/project/add/"
    large = {"key": "large", "padding": "x" * (limits.BODY_BYTES + 1)}
    assert admin_client.post(path, large).status_code in (200, 302)
    answers = [
        (Client().post(path, large), 413, "needs a login"),
        (admin_client.post(path, CONTENT_LENGTH=str(limits.FORM_BYTES + 1)), 413, "128 MB"),
        (admin_client.post(path, {"a": [""] * (limits.FORM_FIELDS + 1)}), 400, "25,000 fields"),
    ]
    for response, status, said in answers:
        assert (response.status_code, said in response.text) == (status, True)
        assert "<h1>" in response.text


def test_an_attempt_during_a_lockout_does_not_prolong_it(client, admin_user):
    for _ in range(5):
        client.post("/admin/login/", {"username": "admin", "password": "wrong"})
    for minutes, status in ((10, 429), (6, 302)):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))
        login = client.post("/admin/login/", {"username": "admin", "password": "password"})
        assert login.status_code == status


def test_the_lockout_is_a_page_with_a_way_on(client, db):
    for _ in range(5):
        response = client.post("/admin/login/", {"username": "<b>", "password": "wrong"})
    text = " ".join(response.text.split())
    assert response.status_code == 429
    assert all(part in text for part in ("for 15 minutes", "axes_reset", "/static/admin/css/"))
