"""An operator's day in Chromium, against the real server and cluster."""

import pytest
from playwright.sync_api import expect

from tests.installation import PASSWORD

expect.set_options(timeout=30_000)


@pytest.fixture
def log_in(site, shop, page):
    """Logs in as a member of a ready-made group. No page may fail or load from another host."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda r: r.url.startswith(site.url) or trouble.append(r.url))
    page.on("response", lambda r: r.status >= 500 and trouble.append(r.url))
    site.up()

    def as_member_of(group):
        page.goto(f"{site.url}/admin/")
        page.get_by_label("Username").fill(group)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Log in")

    yield as_member_of
    assert trouble == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


def lane(page, workflow, column):
    return page.get_by_role("region", name=workflow).locator(f"[data-column={column}]")


def card(page, key):
    return page.locator(".card", has=page.get_by_text(key, exact=True))


def build_a_workflow(page):
    page.locator(".model-workflow .addlink").click()
    page.locator("#id_name").fill("Editorial")
    press(page, "Add a column")
    column = page.locator("[data-prefix=columns-3]")
    column.get_by_label("Name").fill("Proofreading")
    column.get_by_label("human-review").check()
    press(column, "Move up")
    page.locator("#id_columns-1-limit").fill("1")
    press(page, "Add a step")
    step = page.locator("[data-prefix=steps-1]")
    step.get_by_label("Name").fill("Proofread")
    step.get_by_label("Column").select_option(label="Proofreading")
    step.get_by_label("Prompt").fill("Check the spelling.")
    expect(page.locator("#flow li strong")).to_have_text(["To do", "Doing", "Proofreading", "Done"])
    press(page, "Save")
    expect(page.locator(".messagelist")).to_contain_text("Saved “Editorial”")


def import_tasks(page, folder):
    file = folder / "tasks.csv"
    rows = [f"P{n},Post {n},," for n in range(50)]
    stuck = ["ROOT,Get the licence,yes,", "MID,Sign it,,ROOT", "STUCK,Publish,,MID"]
    file.write_text("\n".join(["key,title,paused,depends_on", *rows, *stuck]))
    follow(page, "Home")
    follow(page, "shop")
    follow(page, "Import")
    page.get_by_label("CSV, XLSX or JSON").set_input_files(file)
    press(page, "Preview")
    expect(page.locator("#outcome li").first).to_contain_text("53")
    press(page, "Import")
    expect(lane(page, "Simple", "doing").locator(".count")).to_have_text("2")


def switch_fifty_tasks(page):
    follow(page, "Tasks")
    page.locator("#searchbar").fill("Post")
    press(page, "Search")
    page.locator("#action-toggle").check()
    page.locator("[name=action]").select_option("change_workflow")
    press(page, "Go")
    expect(page.locator("#content h1")).to_have_text("Change the workflow of 50 tasks")
    page.locator("#id_workflow").select_option(label="Editorial")
    press(page, "Preview")
    expect(page.locator(".preview")).to_contain_text("48 tasks would then wait in their new column")
    expect(page.locator(".preview")).to_contain_text("1 task would wait in the old workflow")
    press(page, "Confirm")
    expect(lane(page, "Editorial", "to-do").locator(".count")).to_have_text("48")
    expect(lane(page, "Editorial", "doing").locator(".count")).to_have_text("1 / 1")


def undo(page):
    follow(page, "Undo")
    expect(page.locator(".preview")).to_contain_text("does not take that work back")
    press(page, "Undo")
    expect(lane(page, "Simple", "todo").locator(".count")).to_have_text("51")
    expect(page.get_by_role("region", name="Editorial")).to_have_count(0)


def override_a_prompt(page, api):
    follow(page, "Config")
    press(page, "Start from the original")
    page.keyboard.type(" Write in British English.")
    press(page, "Save")
    expect(page.locator(".messagelist")).to_contain_text("overrode the prompt")
    [step] = api.post("/claims", json={}).json()["steps"]
    assert step["prompt"].startswith("Do the task")
    assert step["prompt"].endswith("British English.")


def follow_a_stuck_task(page):
    follow(page, "Tasks")
    follow(page, "STUCK")
    expect(page.locator("#standing")).to_contain_text("Depends on MID")
    follow(page, "Held up by ROOT")
    expect(page.locator("#standing")).to_contain_text("Paused")
    press(page, "Resume")
    expect(page.locator("#standing")).not_to_contain_text("Paused")


def test_an_operators_day(site, page, log_in):
    log_in("Operator")
    build_a_workflow(page)
    import_tasks(page, site.folder)
    switch_fifty_tasks(page)
    undo(page)
    override_a_prompt(page, site.api("shop"))
    site.run("project", "shop", "--max-concurrent", 60)
    follow_a_stuck_task(page)


def test_the_board_refreshes_except_under_an_open_menu_or_in_a_hidden_tab(site, page, log_in):
    site.import_tasks("shop", [{"key": "A", "column": "doing"}])
    api = site.api("shop")
    log_in("Operator")
    page.clock.install()
    follow(page, "shop")

    page.get_by_label("Actions for A").press("Enter")
    page.get_by_label("Note").fill("Half a thou")
    refreshes = []
    page.on("request", lambda request: "refresh" in request.url and refreshes.append(request))
    api.post("/tasks", json={"key": "B", "title": "Later", "paused": True}).raise_for_status()
    page.clock.run_for(30_000)
    expect(page.get_by_label("Note")).to_be_focused()
    assert refreshes == []

    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.keyboard.press("Escape")
    page.clock.run_for(30_000)
    assert refreshes == []

    with page.expect_response(lambda response: "refresh" in response.url):
        page.evaluate("delete document.hidden")
    expect(page.get_by_label("Actions for A")).to_be_focused()
    page.keyboard.press("Enter")
    expect(card(page, "A").get_by_label("Note")).to_have_value("Half a thou")
    press(card(page, "A"), "Send back")
    expect(page.locator(".messagelist")).to_contain_text("Sent A back")
    api.post("/tasks", json={"key": "C", "title": "Last", "paused": True}).raise_for_status()
    expect(card(page, "C")).to_contain_text("Paused")


def test_a_viewer_changes_nothing_even_by_a_direct_post(site, page, log_in):
    site.import_tasks("shop", [{"key": "A", "paused": True}])
    log_in("Viewer")
    follow(page, "shop")
    card(page, "A").get_by_role("link").click()
    expect(page.locator("#standing")).to_contain_text("Paused")
    expect(page.locator("#content").get_by_role("button")).to_have_count(0)
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    form = {"csrfmiddlewaretoken": token, "do": "resume"}
    response = page.request.post(page.url.replace("/change/", "/act/"), form=form)
    assert response.status == 403
    assert "CSRF" not in response.text()
    assert site.tasks("shop")["A"]["paused"]
