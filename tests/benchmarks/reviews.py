"""The review page in Chromium: from the request until its first file is on the screen."""

import shutil
from functools import partial

from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import sync_playwright

from scheduling import texts
from scheduling.admin.common.pages import url
from scheduling.models import Branch
from tests.benchmarks import seeding
from tests.benchmarks.ticks import timed

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def _diff(files, lines):
    """Every line is changed in a word, which is the most work for the page."""
    line = '{}    total_{} = price(items[{}], currency="EUR") * {}  # with tax\n'
    body = "".join(
        line.format(sign, n, n, rate)
        for start in range(0, lines // 2, 5)
        for sign, rate in ("-1", "+2")
        for n in range(start, start + 5)
    )
    heading = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1,{1} +1,{1} @@\n"
    return "".join(heading.format(f"src/m{n}.py", lines // 2) + body for n in range(files))


def on_screen(site):
    [project] = seeding.projects(1)
    seeding.fill([project], 2)
    diffs = {"review_s": _diff(100, 50), "review_2mb_s": _diff(100, 310)}
    assert 0.95 * texts.MAX_DIFF < len(diffs["review_2mb_s"]) <= texts.MAX_DIFF
    paths = {}
    for task, (name, diff) in zip(project.tasks.all(), diffs.items(), strict=True):
        Branch.objects.create(task=task, diff=diff)
        paths[name] = url("workflows_task_review", task.pk)
    client = Client()
    client.force_login(User.objects.create(username="bench", is_staff=True, is_superuser=True))
    site.up()
    cookies = [{"name": k, "value": v.value, "url": site.url} for k, v in client.cookies.items()]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies(cookies)

        def show(path):
            page.goto(site.url + path, wait_until="domcontentloaded")
            page.locator("tr.add").first.wait_for()
            page.evaluate(_PAINTED)

        return timed([(name, partial(show, path)) for name, path in paths.items()] * 5)
