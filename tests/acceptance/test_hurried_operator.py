"""Two tabs, double clicks, Back, dragging and a phone, in Chromium against the real site."""

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import card, follow, lane, log_in, press  # noqa: F401
from tests.installation import PASSWORD, eventually

A_COLLEAGUES_SAVE = """
from dataclasses import replace
from tests.factories import save_workflow
from workflows.models import Workflow
workflow = Workflow.objects.get(key="starter-release")
save_workflow(replace(workflow.spec(), description="Theirs"), actor="colleague", replacing=workflow)
"""


def message(page):
    return page.locator(".messagelist")


def second_tab(page):
    """The same page again, in a tab that stays hidden and so is not refreshed."""
    tab = page.context.new_page()
    tab.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    tab.goto(page.url)
    return tab


def open_task(site, page, key):
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Find tasks").fill(key)
    page.keyboard.press("Enter")
    follow(page, key)
    expect(page.locator("#standing")).to_be_visible()


def open_the_form(page):
    page.locator("#edit > summary").click()


def log_in_and_resend(page, password):
    page.get_by_label("Username").fill("Operator")
    page.get_by_label("Password").fill(password)
    press(page, "Log in and send it")


def clear_in_two_tabs(site, page, api):
    open_task(site, page, "HELD-1")
    tab = second_tab(page)
    page.get_by_role("button", name="Allow the move to “Ready”").dblclick()
    expect(message(page)).to_have_text("Cleared HELD-1.")
    expect(page.locator("#whereabouts .tb-chip")).to_have_text("Doing")
    press(tab, "Allow the move to “Ready”")
    expect(message(tab)).to_contain_text("HELD-1 has changed since you saw it: cleared (Operator")
    assert api.post("/claims", json={}).json()["task"]["key"] == "HELD-1"
    press(tab, "Allow the move to “Check”")
    expect(tab.get_by_role("alert")).to_contain_text("tester is working on HELD-1")
    follow(tab, "Cancel")
    tab.close()
    assert api.get("/tasks/HELD-1").json()["column"] == "doing"


def add_with_two_requests(site, page, api):
    follow(page, "Board of shop")
    follow(page, "Add a task")
    page.locator("#id_title").fill("Only once")
    # As a double click does where no script stops it.
    page.evaluate("""() => { const form = document.querySelector("#task_form");
        const options = {method: "POST", keepalive: true, redirect: "manual"};
        fetch("" + location, {...options, body: new FormData(form)}); }""")
    page.evaluate("document.querySelector('#task_form').submit()")
    expect(message(page)).to_contain_text("was added")
    assert len(api.get("/tasks", params={"q": "Only once"}).json()["items"]) == 1


def go_back_to_a_description(site, page, api):
    open_task(site, page, "HELD-1")
    open_the_form(page)
    page.locator("#id_description").fill("Mine")
    press(page, "Save")
    expect(message(page)).to_contain_text("changed successfully")
    api.patch("/tasks/HELD-1", json={"description": "Theirs"}).raise_for_status()
    page.go_back()
    expect(page.locator("#id_description")).to_have_value("Mine")
    press(page, "Save")
    expect(page.locator("#task_form")).to_contain_text("changed the description")
    expect(page.locator("#id_description")).to_have_value("Mine")
    assert api.get("/tasks/HELD-1").json()["description"] == "Theirs"


def go_back_to_the_editor(site, page):
    follow(page, "Workflows")
    follow(page, "Staged release")
    page.locator("#id_description").fill("Mine")
    page.get_by_role("button", name="Save", exact=True).dblclick()
    expect(message(page)).to_contain_text("Saved")
    site.python(A_COLLEAGUES_SAVE)
    page.go_back()
    expect(page.locator("#id_description")).to_have_value("Mine")
    press(page, "Save")
    expect(page.locator("#workflow_form")).to_contain_text("colleague")
    expect(page.locator("#id_description")).to_have_value("Mine")
    assert "Theirs" in site.run("export_workflow", "starter-release")


def read_its_history_on_a_phone(page):
    follow(page, "History")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator(".revisions .summary").first.bounding_box()["width"] > 250


def save_after_the_login_expired(site, page, api):
    open_task(site, page, "HELD-1")
    open_the_form(page)
    page.locator("#id_title").fill("Typed while logged out")
    page.context.clear_cookies(name="sessionid")
    press(page, "Save")
    expect(page.locator("#typed")).to_contain_text("Typed while logged out")
    log_in_and_resend(page, "mistyped")
    expect(page.locator("#unsent")).to_contain_text("correct username and password")
    log_in_and_resend(page, PASSWORD)
    expect(message(page)).to_contain_text("changed successfully")
    assert api.get("/tasks/HELD-1").json()["title"] == "Typed while logged out"


def test_two_tabs_double_clicks_and_back_do_nothing_unseen(site, page, log_in):  # noqa: F811
    site.import_tasks("shop", [{"key": "HELD-1", "workflow": "starter-kanban", "column": "inbox"}])
    api = site.api("shop")
    log_in("Operator")
    clear_in_two_tabs(site, page, api)
    add_with_two_requests(site, page, api)
    go_back_to_a_description(site, page, api)
    go_back_to_the_editor(site, page)
    read_its_history_on_a_phone(page)
    save_after_the_login_expired(site, page, api)


def move_cards(page):
    follow(page, "shop")
    card(page, "B").drag_to(lane(page, "Simple", "doing"))
    expect(message(page)).to_contain_text("B cannot enter")
    card(page, "B").drag_to(lane(page, "Simple", "done"))
    expect(message(page)).to_have_text("Moved B to Done.")
    card(page, "C").locator(".card-title").press("Shift+ArrowRight")
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("Enter")
    expect(message(page)).to_have_text("Moved C to Done.")


def watch_and_answer_on_a_phone(page, api):
    card(page, "A").locator(".card-title").click()
    page.set_viewport_size({"width": 375, "height": 700})
    open_the_form(page)
    page.locator("#id_title").fill("Half a thought")
    lease = f"/claims/{api.post('/claims', json={}).json()['lease']}"
    api.post(f"{lease}/heartbeat", json={"log": "compiling\n"}).raise_for_status()
    expect(page.locator("#log-text")).to_contain_text("compiling")
    api.post(f"{lease}/finish", json={"question": "Which *port*?"}).raise_for_status()
    expect(page.locator("#actions em")).to_have_text("port")
    expect(page.locator("#id_title")).to_be_focused()
    expect(page.locator("#id_title")).to_have_value("Half a thought")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    follow(page, "Needs a person")
    page.get_by_label("Your answer to A").fill("8080")
    assert page.get_by_role("button", name="Answer").bounding_box()["height"] >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    press(page, "Answer")
    expect(message(page)).to_have_text("Answered A.")
    eventually(lambda: api.post("/claims", json={}).status_code == 200)


def test_cards_are_dragged_and_a_task_is_watched_and_answered(site, page, log_in):  # noqa: F811
    site.run("project", "shop", "--max-concurrent", 1)
    site.import_tasks("shop", [{"key": "A", "column": "doing"}, {"key": "B"}, {"key": "C"}])
    log_in("Operator")
    move_cards(page)
    watch_and_answer_on_a_phone(page, site.api("shop"))
