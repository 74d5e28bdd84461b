"""Waivers, approvers and Cancel, in Chromium."""

from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import open_task
from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401

TASKS = """
from tests.factories import *
from scheduling.agents import claims, leases, reports, tokens
shop = make_project("docs", "starter-merge")
agent = tokens.authenticate(tokens.issue_token("agent", [shop])[1])
code = reports.Code("work", commit="3f2a9c1d", changed_files=["a.py"], diff="+new")
for key in "AB":
    add(shop, key, column="building")
    for _ in range(2):
        lease = claims.claim(agent, claims.ClaimRequest(60)).lease
        leases.finish(lease, reports.Report("Done.", code=code), actor="agent")
add(shop, "C", depends_on=["A"])
"""


def test_a_waiver_and_a_requirement_are_written_in_the_form(site, page, log_in):  # noqa: F811
    log_in("Operator")
    page.goto(f"{site.url}/admin/workflows/rule/?project=shop")
    press(page, "Add a rule")
    rule = page.locator("#own-rules .rule").last
    rule.get_by_label("Name").fill("all")
    expect(rule.get_by_label("Share")).to_be_hidden()
    rule.get_by_label("A waiver").check()
    press(page, "Add a rule")
    rule.get_by_label("Name").fill("schema")
    rule.get_by_label("member of this group").fill("dba")
    rule.get_by_label("Security review").check()
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("waives every file")
    expect(page.locator("#own-rules")).to_contain_text(
        '"security" and the approval of a member of dba'
    )


def test_one_task_is_cancelled_and_another_merged_by_hand(site, page, log_in):  # noqa: F811
    site.python(TASKS)
    log_in("Operator")
    page.goto(f"{site.url}/admin/")
    page.get_by_role("link", name="A Task A").first.click()
    page.get_by_label("Column to move to").select_option("done")
    press(page, "Move")
    expect(page.locator(".messagelist")).to_contain_text("approve it, or cancel it")
    press(page, "Cancel task")
    page.get_by_label("Why").fill("Not needed")
    page.get_by_role("button", name="Cancel A").dblclick()
    expect(page.locator("#cancelled")).to_contain_text("Cancelled by Operator: Not needed")
    follow(page, "Board of docs")
    expect(page.locator(".cancelled .card-title")).to_have_css(
        "text-decoration-line", "line-through"
    )
    page.goto(f"{site.url}/admin/")
    expect(page.locator("#needs")).to_contain_text("1 task depending on a cancelled task")
    page.get_by_role("link", name="B Task B").first.click()
    follow(page, "Review B")
    press(page, "Approve")
    expect(page.locator(".messagelist")).to_contain_text("Approved B.")
    open_task(site, page, "B")
    expect(page.locator("#whereabouts h2")).to_contain_text("Merging", timeout=15_000)
    page.get_by_label("Column to move to").select_option("done")
    press(page, "Move")
    press(page, "I merged it by hand")
    expect(page.locator("#whereabouts h2")).to_contain_text("finished")
