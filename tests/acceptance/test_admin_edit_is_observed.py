"""The main job: a selection edited in the admin is acted on by the cluster, with no manual tick."""

import json
import re

import pytest

from scheduling.files.fusion.writing import write_workflow
from tests.conftest import FUSION
from tests.factories import COMPLETE, QUEUE, WIP, make_spec
from tests.installation import PASSWORD, eventually
from tests.integration.admin.browsing import form_in


def our_file(folder):
    file = folder / "ours.json"
    file.write_text(
        json.dumps(write_workflow(make_spec("ours", queue=QUEUE, work=WIP, end=COMPLETE), ""))
    )
    return file


def fusions_file(folder):
    file = FUSION / "workflows" / "builtin-marketing.json"
    return file if file.exists() else pytest.skip("Fusion's workflow files are not here")


def send(site, path, having, **changes):
    _, values = form_in(site.http.get(path).text, having)
    response = site.http.post(path, data=values | changes)
    assert response.status_code == 302, response.text


@pytest.mark.parametrize(
    "make_file", [pytest.param(our_file, marks=pytest.mark.journey), fusions_file]
)
def test_a_selection_changed_in_the_admin_rehomes_and_releases_its_task(site, shop, make_file):
    site.up()
    site.run("import_workflow", make_file(site.folder), "--key", "new")
    # The task stands in a queue behind a full column, though its project has a slot to spare.
    site.run("project", "shop", "--max-concurrent", 4)
    busy = [{"key": f"B{n}", "workflow": "starter-kanban", "column": "doing"} for n in range(3)]
    site.import_tasks(
        "shop", [*busy, {"key": "A", "workflow": "starter-kanban", "column": "ready"}]
    )
    assert [wait["reason"] for wait in site.tasks("shop")["A"]["waiting"]] == ["column-full"]

    send(site, "/admin/login/", "username", username="admin", password=PASSWORD)
    listing = site.http.get("/admin/workflows/taskworkflowselection/", params={"q": "Task A"}).text
    path = re.search(r'href="([^"?]*/change/)[^"]*">A Task A<', listing)[1]
    [new] = [w for w in json.loads(site.run("workflows", "--json")) if w["key"] == "new"]
    switch = site.http.get(path).headers["Location"]
    _, chosen = form_in(site.http.get(switch).text, "ids")
    preview = site.http.post(switch, data=chosen | {"workflow": "new"}).text
    fingerprint = re.search(r'name="confirm" value="([^"]*)"', preview)[1]
    send(site, switch, "ids", workflow="new", confirm=fingerprint)

    eventually(lambda: shop.get("/tasks/A").json()["column"] == new["parked"]["wip"])
    history = site.python(
        "from scheduling.models import Event, Tick\n"
        "print(*Event.objects.filter(task__key='A', kind='moved').values_list('text', flat=True))\n"
        "print(Tick.objects.get(moves__gt=0).cause)"
    )
    assert history.split() in (["rehomed", "released", "wake"], ["rehomed", "released", "sweep"])
