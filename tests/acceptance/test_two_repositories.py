"""Two repositories' issues, sent from a machine with no database, and built by a real runner."""

import json
import subprocess

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import log_in  # noqa: F401
from tests.installation import eventually
from tests.integration.trackers.test_staying_in_step import issue


def test_agents_finish_an_epic_in_the_order_that_its_links_give(site, shop, page, log_in):  # noqa: F811
    site.run("project", "api")
    token = site.run("token", "shop,api", "tracker", "--can", "work,write").strip()
    remote = {"TICKBOARD_URL": site.url, "TICKBOARD_TOKEN": token, "TICKBOARD_HOME": "/nowhere"}

    def send(project, issues):
        command = [*site.command, "task", "import", project, "-", "--label", "ready"]
        sent = json.dumps(issues).encode()
        return subprocess.check_output(command, input=sent, env=site.env | remote).decode()

    endpoint, epic = issue(1, "api"), issue(1, labels=[])
    first = issue(2, parent=epic, blocked_by=[endpoint])
    said = send("shop", [epic, first, issue(3, parent=epic, blocked_by=[first])])
    assert "until the other issue is imported: issue 2 depends on acme/api#1" in said
    assert send("api", [endpoint]).startswith("1 created")

    log_in("Operator")
    page.goto(f"{site.url}/admin/workflows/task/{shop.get('/tasks/1').json()['id']}/change/")
    expect(page.locator("#children")).to_contain_text("0 of 2 done")
    expect(page.locator("#standing")).to_contain_text("Held up by api/1")
    page.get_by_role("link", name="On the board").click()
    expect(page.get_by_role("link", name="Part of task 1")).to_have_count(2)

    order = site.folder / "order"
    site.agent(token, "--", "sh", "-c", f'echo "$TICKBOARD_PROJECT/$TICKBOARD_TASK" >> "{order}"')
    eventually(lambda: shop.get("/tasks/1").json()["finished"], within=20)
    assert order.read_text().split() == ["api/1", "shop/2", "shop/3"]
