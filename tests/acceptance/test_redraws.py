"""A redraw takes neither a click nor typing, in Chromium against the real site."""

from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import message, open_task, open_the_form
from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401


def rest_on(page, button):
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click_where_it_rests(page):
    page.mouse.down()
    page.mouse.up()


def test_a_click_meant_for_one_task_never_acts_on_another(site, page, log_in):  # noqa: F811
    site.run("project", "shop", "--pause")
    site.import_tasks("shop", [{"key": key, "awaiting_approval": True} for key in "ABCDEF"])
    log_in("Operator")
    page.get_by_label(
        "Approve A"
    ).click()  # its message pushes the list down, and the next does not
    expect(message(page)).to_have_text("Approved A.")
    page.mouse.move(0, 0)
    rest_on(page, page.get_by_label("Approve B"))
    click_where_it_rests(page)
    expect(message(page)).to_have_text("Approved B.")
    page.wait_for_load_state()
    click_where_it_rests(page)
    expect(page.locator("button:invalid")).to_have_attribute("aria-label", "Approve C")

    api = site.api("shop")
    follow(page, "shop")
    rest_on(page, page.get_by_label("Approve C"))
    api.post("/tasks/C/move", json={"column": "done"}).raise_for_status()
    expect(page.get_by_label("Approve C")).to_have_count(0)
    click_where_it_rests(page)
    page.get_by_label("Approve F").click()
    expect(message(page)).to_have_text("Approved F.")
    assert [key for key, task in site.tasks("shop").items() if task["awaiting_approval"]] == [*"DE"]


def ask(api, question):
    lease = api.post("/claims", json={}).json()["lease"]
    api.post(f"/claims/{lease}/finish", json={"question": question}).raise_for_status()


def put_no_answer_under_the_next_question(page, api):
    ask(api, "Drop the old table?")
    page.get_by_label("Your answer to A").fill("Yes")  # the list refreshes itself
    api.post("/tasks/A/answer", json={"note": "No"}).raise_for_status()
    ask(api, "Also delete the backups?")
    with page.expect_response(lambda response: "refresh" in response.url):
        pass
    expect(page.locator("#needs")).to_contain_text("Drop the old table?")
    press(page, "Answer")
    expect(page.locator("#act pre")).to_have_text("Yes")
    expect(page.locator("#act textarea")).to_have_value("")


def be_warned_of_a_changed_form_alone(site, page):
    open_task(site, page, "A")
    open_the_form(page)
    page.locator("#id_priority").select_option(label="urgent")
    asked = []

    def stay(dialog):
        asked.append(dialog.type)
        dialog.dismiss()

    page.on("dialog", stay)
    page.get_by_role("button", name="Pause").click(no_wait_after=True)
    expect(page.locator("#id_priority option:checked")).to_have_text("urgent")
    press(page, "Save")
    expect(message(page)).to_contain_text("changed successfully")
    assert asked == ["beforeunload"]
    page.remove_listener("dialog", stay)


def add_no_twin_after_back(page):
    follow(page, "Home")
    follow(page, "shop")
    follow(page, "Add a task")
    page.locator("#id_title").fill("Only once")
    press(page, "Save")
    expect(message(page)).to_contain_text("was added")
    page.go_back()
    press(page, "Save")
    expect(page.locator(".field-title")).to_contain_text("required")


def test_typing_is_neither_lost_unawares_nor_misplaced(site, page, log_in):  # noqa: F811
    site.import_tasks("shop", [{"key": "A", "column": "doing"}])
    log_in("Operator")
    put_no_answer_under_the_next_question(page, site.api("shop"))
    be_warned_of_a_changed_form_alone(site, page)
    add_no_twin_after_back(page)
