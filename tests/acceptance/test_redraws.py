"""A redraw takes neither a click nor typing, in Chromium against the real site."""

from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import message, open_task
from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401


def rest_on(page, button):
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click_where_it_rests(page):
    page.mouse.down()
    page.mouse.up()


def test_no_redraw_puts_another_approval_under_the_pointer(site, page, log_in):  # noqa: F811
    site.run("project", "shop", "--pause")
    site.import_tasks("shop", [{"key": key, "awaiting_approval": True} for key in "ABCDEF"])
    log_in("Operator")
    for key in "AB":  # the first message pushes the list down, and the second does not
        rest_on(page, page.get_by_label(f"Approve {key}"))
        click_where_it_rests(page)
        expect(message(page)).to_have_text(f"Approved {key}.")
        click_where_it_rests(page)
        page.wait_for_timeout(300)

    api = site.api("shop")
    follow(page, "shop")
    rest_on(page, page.get_by_label("Approve C"))
    api.post("/tasks/C/move", json={"column": "done"}).raise_for_status()
    expect(page.get_by_label("Approve C")).to_have_count(0)
    click_where_it_rests(page)
    page.get_by_label("Approve F").click()
    expect(message(page)).to_have_text("Approved F.")
    assert [key for key, task in site.tasks("shop").items() if task["awaiting_approval"]] == [*"DE"]


def keep_an_answer_and_a_note(site, page):
    page.get_by_label("Your answer to A").fill("Port 80")
    page.get_by_label("Resume B").click()
    expect(message(page)).to_have_text("Resumed B.")
    expect(page.get_by_label("Your answer to A")).to_have_value("Port 80")
    open_task(site, page, "A")
    page.get_by_label("Note").fill("Half a note")
    page.locator("#id_description").fill("Half a description")
    press(page, "Answer")
    expect(message(page)).to_have_text("Answered A.")
    press(page, "Pause")
    expect(message(page)).to_have_text("Paused A.")
    expect(page.get_by_label("Note")).to_have_value("Half a note")
    expect(page.locator("#id_description")).to_have_value("Half a description")
    press(page, "Send back")
    expect(message(page)).to_have_text("Sent A back.")
    expect(page.get_by_label("Note")).to_have_value("")


def put_no_draft_over_a_colleagues_text(page, api):
    api.patch("/tasks/A", json={"description": "Theirs"}).raise_for_status()
    page.reload()
    expect(page.locator("#id_description")).to_have_value("Theirs")
    expect(page.locator("#drafts pre")).to_have_text("Half a description")
    follow(page, "Discard it")
    expect(page.locator("#drafts")).to_have_count(0)


def keep_a_prompt(page):
    follow(page, "Board of shop")
    follow(page, "Config")
    page.get_by_label("Prompt of").fill("Half a prompt")
    follow(page, "Board")
    follow(page, "Config")
    expect(page.locator("#drafts")).to_contain_text("not saved yet")
    press(page, "Save")
    expect(message(page)).to_contain_text("overrode the prompt")
    expect(page.get_by_label("Prompt of")).to_have_value("Half a prompt")
    expect(page.locator("#drafts")).to_have_count(0)


def add_no_twin_after_back(page):
    follow(page, "Board")
    follow(page, "Add a task")
    page.locator("#id_title").fill("Only once")
    press(page, "Save")
    expect(message(page)).to_contain_text("was added")
    page.go_back()
    press(page, "Save")
    expect(page.locator(".field-title")).to_contain_text("required")


def test_typing_is_kept_until_it_is_sent(site, page, log_in):  # noqa: F811
    site.import_tasks("shop", [{"key": "A", "column": "doing"}, {"key": "B", "paused": True}])
    api = site.api("shop")
    lease = api.post("/claims", json={}).json()["lease"]
    api.post(f"/claims/{lease}/finish", json={"question": "Which port?"}).raise_for_status()
    log_in("Operator")
    keep_an_answer_and_a_note(site, page)
    put_no_draft_over_a_colleagues_text(page, api)
    keep_a_prompt(page)
    add_no_twin_after_back(page)
