"""Single sign-on in Chromium, against a real provider on loopback."""

import re
import time

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.installation import PASSWORD, free_port

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the provider's

USERS = """
from django.contrib.auth.models import User
for user in User.objects.filter(identity__isnull=False).order_by("id"):
    print(user.username, user.is_superuser, *user.groups.values_list("name", flat=True))
"""


def variables(issuer):
    return {
        "TICKBOARD_OIDC_ISSUER": issuer,
        "TICKBOARD_OIDC_CLIENT_ID": "tickboard",
        "TICKBOARD_OIDC_CLIENT_SECRET": "a-secret",
    }


@pytest.fixture
def sign_on(site, shop, page):
    """Starts the site. Then it logs in whoever has this subject and these claims."""
    site.run("project", "shop", "--team", "web")
    site.run("project", "billing", "--team", "payments")
    with run_server_in_thread(require_nonce=True) as provider:
        issuer = f"http://localhost:{provider.server_port}"
        site.up(**variables(issuer), TICKBOARD_OIDC_GROUPS_CLAIM="teams")

        def sign_on(subject, path="/admin/", **claims):
            httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
            page.context.clear_cookies()
            page.goto(site.url + path)
            page.get_by_role("button", name="Use single sign-on").click()
            page.locator("input[name=sub]").fill(subject)
            page.get_by_role("button", name="Authorize").click()
            page.wait_for_url(site.url + "/**")

        # The provider's page names a style sheet on the internet.
        page.route(re.compile("^https:"), lambda route: route.abort())
        yield sign_on


def test_each_login_sets_the_groups_of_whoever_the_provider_says(site, page, sign_on):
    projects = "/admin/workflows/project/"
    sign_on("1", projects, preferred_username="admin", email="a@example.com", teams=["web", "x"])
    expect(page.locator("#result_list tbody th")).to_have_text(["shop"])
    [session] = [each for each in page.context.cookies() if each["name"] == "sessionid"]
    assert 0 < session["expires"] - time.time() < 86_400
    sign_on("1", projects, preferred_username="renamed", teams="payments")
    expect(page.locator("#result_list tbody th")).to_have_text(["billing"])
    sign_on("2", email="a@example.com", teams=["Operator"])
    assert site.python(USERS).splitlines() == [
        "admin-2 False payments",
        "a@example.com False Operator",
    ]

    page.goto(site.url + "/sso/callback?code=used&state=used")  # as the Back button would
    expect(page).to_have_url(site.url + "/admin/")

    for subject in ("1", "stranger"):
        sign_on(subject, teams=["x"])
        expect(page.get_by_role("alert")).to_contain_text(
            "You are in no group that this site knows"
        )
    assert site.python(USERS).splitlines() == ["admin-2 False", "a@example.com False Operator"]
    sign_on("stranger")
    expect(page.get_by_role("alert")).to_contain_text('The provider sent no claim "teams"')

    site.python("from django.contrib.auth.models import User; User.objects.update(is_active=False)")
    sign_on("2", teams=["web"])
    expect(page.get_by_role("alert")).to_contain_text("has been switched off")
    page.goto(site.url + "/sso/callback?code=used&state=used")
    expect(page.get_by_role("alert")).to_contain_text("That login has expired")


def test_the_local_admin_logs_in_while_the_provider_is_down(site, shop, page):
    site.up(**variables(f"http://127.0.0.1:{free_port()}"))
    page.goto(site.url)
    page.get_by_role("button", name="Use single sign-on").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("link", name="Back to the login page").click()
    page.locator("#id_username").fill("admin")
    page.locator("#id_password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("#overview")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "value"),
    [("TICKBOARD_OIDC_CLIENT_SECRET", ""), ("TICKBOARD_OIDC_ISSUER", "http://id.example.com")],
)
def test_a_wrong_variable_is_named(site, name, value):
    done = site.attempt("check", **variables("https://id.example.com") | {name: value})
    assert (done.returncode, name in done.stderr, "Traceback" in done.stderr) == (1, True, False)
