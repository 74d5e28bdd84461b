"""A workflow in Chromium: a mistake and its way back, and forms that go stale."""

from playwright.sync_api import expect

from tests.acceptance.test_hurried_operator import log_in_and_resend, message, second_tab
from tests.acceptance.test_operator_day import PASSWORD, follow, log_in, press  # noqa: F401
from tests.installation import eventually


def open_editor(site, page, name):
    page.goto(f"{site.url}/admin/workflows/workflow/")
    follow(page, name)
    expect(page.locator("#workflow_form")).to_be_visible()


def double_click(page, name):
    page.get_by_role("button", name=name, exact=True).dblclick()


def saved(page, typing, button="Save"):
    for field, text in typing.items():
        page.locator(f"[name={field}]").fill(text)
    press(page, button)
    expect(message(page)).to_contain_text("Saved")


def switch_plan_off_and_restore_it(site, page, api):
    def planning():
        return api.get("/tasks/B").json()["planning"]

    open_editor(site, page, "Plan, build, review")
    page.locator("[name=steps-0-optional]").check()
    page.locator("[name=steps-0-default_on]").uncheck()
    press(page, "Save")
    expect(page.locator("#preview")).to_contain_text("2 tasks would skip the planning step")
    press(page, "Cancel")
    expect(page.locator("#preview")).to_be_hidden()
    expect(page.locator("[name=steps-0-optional]")).to_be_checked()
    press(page, "Save")
    page.locator("#id_description").fill("No plans.")
    expect(page.locator("#preview")).to_be_hidden()
    press(page, "Save")
    double_click(page, "Confirm")
    expect(message(page)).to_have_text("Saved “Plan, build, review (starter-agent)”. Undo")
    eventually(lambda: not planning())
    follow(page, "History")
    expect(page.locator(".revisions tbody tr")).to_have_count(2)
    press(page, "Compare")
    expect(page.locator(".tb-differences")).to_contain_text("optional, off by default")
    follow(page, "Restore…")
    expect(page.locator("#preview")).to_contain_text("1 task would get a planning step")
    double_click(page, "Restore")
    expect(message(page)).to_contain_text("as revision 3")
    eventually(planning)


def go_back_after_removing_a_step(site, page):
    """The old form's first step is gone, and the step that is now the first must not follow it."""
    open_editor(site, page, "Plan, build, review, merge")
    page.locator("[name=steps-0-DELETE]").check()
    saved(page, {})
    tab = second_tab(page)
    saved(tab, {"name": "Theirs"})
    tab.close()
    page.go_back()
    expect(page.locator("[name=steps-0-key]")).to_have_value("plan")
    saved_twice = page.get_by_role("alert")
    page.locator("#id_description").fill("Mine")
    press(page, "Save")
    expect(saved_twice).to_contain_text('removed step "Plan"')
    expect(saved_twice).to_contain_text("changed the name")
    saved(page, {}, "Save again")
    expect(page.locator("[name=steps-0-key]")).to_have_value("build")
    expect(page.locator("#id_name")).to_have_value("Theirs")
    expect(page.locator("#id_description")).to_have_value("Mine")


def save_after_the_login_expired(page, field, text):
    page.locator(f"[name={field}]").fill(text)
    page.context.clear_cookies(name="sessionid")
    press(page, "Save")
    expect(page.locator("#typed")).to_contain_text(text)
    log_in_and_resend(page, PASSWORD)
    expect(message(page)).to_contain_text("Saved")
    expect(page.locator(f"[name={field}]")).to_have_value(text)


def replace_by_a_file(site, page):
    file = site.folder / "simple.json"
    file.write_text(site.run("export_workflow", "starter-simple"))
    follow(page, "Workflows")
    follow(page, "Import")
    page.locator("#id_file").set_input_files(file)
    page.locator("#id_key").fill("starter-agent")
    page.locator("#id_replace").check()
    press(page, "Import")
    page.get_by_label("Move the 1 task in “Building” to").select_option("doing")
    press(page, "Move them there…")
    expect(page.locator("#preview")).to_contain_text("would skip a review")
    press(page, "Confirm")
    expect(message(page)).to_contain_text("Imported “Simple” as starter-agent")


def test_edits_are_previewed_kept_and_never_made_unseen(site, page, log_in):  # noqa: F811
    site.run("project", "blog", "--max-concurrent", 1, "--default-workflow", "starter-agent")
    site.import_tasks("blog", [{"key": "A"}, {"key": "B"}])
    log_in("Operator")
    switch_plan_off_and_restore_it(site, page, site.api("blog"))
    go_back_after_removing_a_step(site, page)
    save_after_the_login_expired(page, "description", "Typed while logged out")
    replace_by_a_file(site, page)
