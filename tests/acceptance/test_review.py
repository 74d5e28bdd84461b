"""A review in two rounds: in Chromium, with a real runner and real git."""

import sys

from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import message
from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401
from tests.installation import eventually
from tests.integration.running import git, make_repository

AGENT = """
import os, sys
from pathlib import Path
brief = sys.stdin.read()
if os.environ["TICKBOARD_COLUMN"] == "building":
    Path(sys.argv[1]).write_text(brief)
    Path("src").mkdir(exist_ok=True)
    for n in range(14):
        lines = (f"v{n}_{i} = '<b>{i}'\\n" for i in range(1, 200))
        Path(f"src/m{n:02}.py").write_text("".join(lines))
    Path("package-lock.json").write_text("".join(f'"p{i}": {i},\\n' for i in range(2600)))
    if "Sent back" in brief:
        Path("src/m03.py").write_text("mended = True\\n")
    print("Built it.")
"""


def section(page, path):
    return page.locator(f'.file[data-path="{path}"]')


def comment(page, path, line, text):
    page.get_by_role("navigation", name="Changed files").get_by_text(path.split("/")[-1]).click()
    section(page, path).locator(f'td[data-n="{line}"]').click()
    page.get_by_label(f"Comment on {path}:{line}").fill(text)


def comment_by_keyboard(page, text):
    """On the second line of the first file."""
    for key in "njjc":
        page.keyboard.press(key)
    page.keyboard.type(text)
    page.keyboard.press("Escape")


def test_a_reviewer_comments_sends_back_sees_what_changed_and_approves(site, page, log_in):  # noqa: F811
    repo, brief = make_repository(site.folder / "shop"), site.folder / "brief"
    site.run("project", "shop", "--default-workflow", "starter-merge")
    api = site.api("shop")
    api.post("/tasks", json={"key": "A", "title": "Add modules", "description": "- [x] Fourteen"})
    command = ["--", sys.executable, "-c", AGENT, brief]
    site.agent(api.token, "--repo", f"shop={repo}", "--check", "true", *command)
    log_in("Operator")
    follow(page, "Review A")  # "Needs a person" gets it without a reload
    expect(page.locator("#totals")).to_contain_text("15 files changed +5,386")
    expect(page.locator("#check")).to_contain_text("passed")
    expect(page.locator("#asked").get_by_role("checkbox")).to_be_checked()
    expect(page.locator(".file").last).to_contain_text("package-lock.json new generated")
    expect(page.locator(".file").last.locator("tr")).to_have_count(0)

    comment_by_keyboard(page, "Name it better")
    comment(page, "src/m13.py", 150, "Why <b>bold</b>?")
    comment(page, "package-lock.json", 7, "Not this package")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#comment-count")).to_have_text("3 comments")
    press(page, "Send back")
    expect(message(page)).to_contain_text("Sent A back.")

    follow(page, "Review A")
    for said in (
        "`src/m00.py:2`\n>     v0_2 = '<b>2'\n\nName it better",
        "`src/m13.py:150`\n>     v13_150 = '<b>150'\n\nWhy <b>bold</b>?",
        '`package-lock.json:7`\n>     "p6": 6,\n\nNot this package',
    ):
        assert said in brief.read_text()
    expect(page.locator("#last-note")).to_contain_text("Why <b>bold</b>?")
    expect(page.locator("#second-look")).to_have_text("14 unchanged since you looked")
    expect(page.locator(".file[open]")).to_have_count(1)
    expect(page.locator("tr.add")).to_have_text(["mended = True"])
    press(page, "Approve")
    expect(message(page)).to_contain_text("Approved A.")
    eventually(lambda: site.tasks("shop")["A"]["finished"])
    assert git(repo, "show", "main:src/m03.py") == "mended = True"


TWO_REVIEWS = """
from tests.integration.admin.test_review import built
from workflows.models import Project
for key in "AB":
    built(Project.objects.get(), key)
"""


def test_a_second_click_on_approve_does_not_approve_the_next_review(site, page, log_in):  # noqa: F811
    site.python(TWO_REVIEWS)
    log_in("Operator")
    page.set_viewport_size({"width": 375, "height": 700})
    follow(page, "Review A")
    page.get_by_role("button", name="Approve").dblclick()
    expect(page.locator(".review-head h1")).to_contain_text("Task B")
    page.wait_for_load_state()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("button:invalid")).to_have_text("Approve")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert site.tasks("shop")["B"]["awaiting_approval"]

    site.api("shop").patch("/tasks/B", json={"title": "Other"}).raise_for_status()
    expect(page.locator("#review-news")).to_contain_text("B has changed")
