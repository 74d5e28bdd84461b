"""Two teams from the set-up file, and a lead's day in Chromium."""

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import card, follow, log_in, press  # noqa: F401

SETUP = """
projects:
  shop: {team: web, viewers: support, budget: 300}
  billing: {team: payments}
"""
LEAD = """
from django.contrib.auth.models import Group, User
password = User.objects.get(username="admin").password
Group.objects.get(name="web").user_set.create(username="lead", password=password, is_staff=True)
"""


def test_a_lead_does_a_days_work_with_no_trace_of_another_team(site, page, log_in):  # noqa: F811
    (site.folder / "setup.yaml").write_text(SETUP)
    site.run("apply", str(site.folder / "setup.yaml"))
    site.python(LEAD)
    for key in ("shop", "billing"):
        task = {"key": f"{key}-1", "title": "Migrate", "column": "doing", "awaiting_approval": True}
        site.import_tasks(key, [task])
    log_in("lead")
    expect(page.locator("#needs")).to_contain_text("1 task to approve")
    press(page, "Approve shop-1")
    expect(page.locator(".messagelist")).to_contain_text("Approved shop-1")

    follow(page, "A task")
    page.locator(".field-project .select2").click()
    expect(page.locator(".select2-results__option")).to_have_text(["shop"])
    page.keyboard.press("Enter")
    page.locator("#id_key").fill("NEW")
    page.locator("#id_title").fill("A new checkout")
    press(page, "Save")
    expect(card(page, "NEW")).to_be_visible()
    card(page, "shop-1").locator("summary").click()
    page.keyboard.press("Escape")

    follow(page, "Config")
    expect(page.locator("#id_budget")).to_be_disabled()
    page.locator("#id_max_send_backs").fill("5")
    press(page, "Save")
    expect(page.locator(".messagelist")).to_contain_text("Saved: max send-backs from 3 to 5.")
    for place in ("Flow", "Boards", "Rules", "Workflows", "All tasks", "Needs a person"):
        follow(page, place)
        expect(page.locator("body")).not_to_contain_text("billing")

    page.goto(f"{site.url}/admin/workflows/project/2/board/")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    follow(page, "Go to the overview")
    expect(page.locator("#needs")).to_be_visible()

    press(page, "Log out")
    log_in("Operator")
    follow(page.get_by_role("navigation", name="Teams"), "payments")
    expect(page.locator("#projects tbody th")).to_have_text(["billing"])
