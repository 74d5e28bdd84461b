"""The tutorial's own commands, and its clicks in Chromium, from an empty home to merged code."""

import re
import shlex
import signal
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import follow, press
from tests.installation import eventually
from tests.integration.running import git

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
REVIEWED = {
    "S-1": "search/migrations/0002.py",
    "S-4": "search/tokens.py",
    "S-5": "pages/sitemap.py",
    "S-2": "search/views.py",
}
CHARTS_IN_THE_PAGES_COLOUR = """() => {
    const canvases = [...document.querySelectorAll(".flow-chart canvas")];
    return canvases.length > 0 && canvases.every(
        (each) => Chart.getChart(each)?.options.color === getComputedStyle(each).color);
}"""


def second_terminal(site):
    """Has the site run shell scripts, with its own `tickboard` on their PATH."""
    command = site.folder / "bin" / "tickboard"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.join(site.command)} "$@"\n')
    command.chmod(0o755)
    site.env |= {"PATH": f"{command.parent}:{site.env['PATH']}", "TICKBOARD_URL": site.url}
    for who in ("AUTHOR", "COMMITTER"):
        site.env |= {f"GIT_{who}_NAME": "Newcomer", f"GIT_{who}_EMAIL": "new@example.com"}


def run(site, script, folder):
    shell = ["sh", "-ec", script]
    return subprocess.check_output(shell, env=site.env, cwd=folder, text=True)


def open_task(site, page, key):
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Find tasks").fill(key)
    page.keyboard.press("Enter")
    follow(page, key)


def check_charts_follow_the_theme(page):
    """Each chart's text has the page's colour, also when that changes while it is open."""
    colours = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(CHARTS_IN_THE_PAGES_COLOUR)
        colours.add(page.evaluate("Chart.defaults.color"))
    assert len(colours) == 2


def test_the_tutorial_ends_in_merged_code(site, page):
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.S)
    _start, _activate, tasks, rules, overrule, mistake, agent, results = blocks
    home = site.folder / "home"
    site.up()
    second_terminal(site)
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(site.password)
    press(page, "Log in")

    run(site, tasks + rules, home)
    chosen = [task["rule"] for task in site.tasks("shop").values()]
    assert chosen == [None, "bugs", "bugs", "try-it", None]

    run(site, overrule + mistake, home)
    page.goto(f"{site.url}/admin/workflows/change/")
    follow(page, "Undo")
    press(page, "Undo")
    expect(page.locator(".messagelist .success")).to_be_visible()
    open_task(site, page, "S-1")
    expect(page.locator("#content")).to_contain_text(re.compile("rule .?schema"))

    script = agent.replace("\ntickboard agent", "\nexec tickboard agent")
    runner = subprocess.Popen(["sh", "-ec", script], env=site.env, cwd=home)
    site.processes.append(runner)
    api = site.api("shop")

    def awaits_approval(key):
        return api.get(f"/tasks/{key}").json()["awaiting_approval"]

    eventually(lambda: all(map(awaits_approval, ["S-1", "S-4", "S-5"])))
    assert api.get("/tasks/S-3").json()["finished"]
    for key, path in REVIEWED.items():
        eventually(lambda key=key: awaits_approval(key))
        open_task(site, page, key)
        expect(page.locator("#content")).to_contain_text("Did build")
        page.get_by_label(f"Review {key}").click()
        expect(page.locator("#files")).to_contain_text(path)
        press(page, "Approve")
        expect(page.locator(".messagelist .success")).to_be_visible()
    eventually(lambda: api.get("/tasks?finished=true").json()["count"] == 5)
    runner.send_signal(signal.SIGINT)
    runner.wait(60)

    merged = git(home / "shop", "ls-files").split()
    assert merged == sorted([*REVIEWED.values(), "templates/footer.html"])
    printed = run(site, results, home / "shop")
    assert all(word in printed for word in ("S-2: Fix the empty search page", "bugs", "try-it"))
    follow(page, "shop")
    page.locator("#content").get_by_role("link", name="Flow", exact=True).click()
    expect(page.locator(".flow-trial")).to_contain_text("too few to tell")
    check_charts_follow_the_theme(page)
    follow(page, "Raise the share to 100%")
    press(page, "Confirm")
    expect(page.locator(".messagelist .success")).to_contain_text('changed the rule "try-it"')
    assert "share" not in site.run("dump")
