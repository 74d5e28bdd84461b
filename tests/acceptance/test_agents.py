"""Real runners against a real server and cluster."""

import subprocess
import sys

import psutil
import pytest

from tests.acceptance.history import replay
from tests.fake_github import fake_github
from tests.installation import eventually, gone

SCRIPTED_AGENT = """
import json, os, sys
brief, column = sys.stdin.read(), os.environ["TICKBOARD_COLUMN"]
assert "TICKBOARD_TOKEN" not in os.environ
if column == "todo":
    result = {"output": "Plan: one file.", "needs_approval": True}
elif column == "building":
    assert "Plan: one file." in brief and "Carry out the task" in brief
    print("Rebuilt with a test." if "It has no test." in brief else "Built.")
    result = {"pr_url": "https://github.com/acme/shop/pull/7"}
else:
    result = {} if "Rebuilt with a test." in brief else {"send_back": "It has no test."}
json.dump(result, open(os.environ["TICKBOARD_RESULT"], "w"))
"""


@pytest.fixture
def api(site, shop):
    site.up()
    return shop


def task(api, key="A"):
    return api.get(f"/tasks/{key}").json()


def reasons(api):
    return {wait["reason"] for wait in task(api)["waiting"]}


def start_task(api):
    api.post("/tasks", json={"key": "A", "title": "$(exit 1); `x`"})
    eventually(lambda: reasons(api) == {"agent"})


def sleeping(process):
    family = psutil.Process(process.pid).children(recursive=True)
    return [member for member in family if member.name() == "sleep"]


@pytest.mark.journey
def test_one_task_from_plan_to_merge(site, shop):
    with fake_github() as github:
        site.up(GITHUB_API_URL=github.url)
        site.run("project", "shop", "--default-workflow", "starter-agent")
        api = site.api("shop")
        api.post("/tasks", json={"key": "A", "title": "Add search"})
        site.agent(api.token, "--", sys.executable, "-c", SCRIPTED_AGENT)
        eventually(lambda: reasons(api) == {"approval"})
        api.post("/tasks/A/approve")
        eventually(lambda: reasons(api) == {"approval", "pull-request"})
        github.pulls["/repos/acme/shop/pulls/7"] = "merged"
        site.python("from scheduling.cluster.broker import enqueue; enqueue('sweep')")
        eventually(lambda: task(api)["column"] == "done", within=120)
    outputs = [output["text"] for output in task(api)["outputs"]]
    assert outputs == ["Plan: one file.", "Built.", "Rebuilt with a test."]
    assert api.token not in site.log.read_text()


def test_eight_agents_drain_300_tasks_once_each_in_order_and_within_limits(site, api):
    site.run("project", "shop", "--max-concurrent", 6)
    tasks = [
        {
            "key": f"T{n}",
            "depends_on": [f"T{n + 7}"] * (n % 3 == 0 and n < 290),
            "files": [f"f{n % 11}"],
        }
        for n in range(300)
    ]
    site.import_tasks("shop", tasks)
    for _ in range(2):
        site.agent(api.token, "--jobs", 4, "--", "true")
    eventually(
        lambda: api.get("/tasks?finished=false&limit=1").json()["count"] == 0, 300, every=0.5
    )
    counts = replay(site, "shop", slots=6)
    assert {counts[t["key"], what] for t in tasks for what in ("claimed", "output", "done")} == {1}


def test_a_killed_agent_loses_its_task_to_another(site, api):
    start_task(api)
    doomed = site.agent(api.token, "--lease", 2, "--", "sleep", "600")
    command = eventually(lambda: sleeping(doomed))
    lease = site.python("from scheduling.models import Lease; print(Lease.objects.get().pk)")
    doomed.kill()
    eventually(lambda: gone(command))
    site.agent(api.token, "--", "true")
    eventually(lambda: task(api)["column"] == "done")
    assert api.post(f"/claims/{lease}/finish").status_code == 409


def test_a_lost_lease_stops_the_commands_whole_group(site, api):
    start_task(api)
    agent = site.agent(api.token, "--lease", 3, "--", "sh", "-c", "sleep 600 & wait")
    grandchild = eventually(lambda: sleeping(agent))
    api.patch("/tasks/A", json={"paused": True})
    eventually(lambda: gone(grandchild))
    assert agent.poll() is None


def test_each_way_for_a_command_to_end(site, api):
    start_task(api)
    endings = [
        (["--timeout", 0.2, "--", "sleep", "600"], "timed out after 0.2 s", 1),
        (
            ["--", "sh", "-c", 'echo "$TICKBOARD_TITLE" >&2; exit 3'],
            "exit code 3\n$(exit 1); `x`",
            1,
        ),
        (["--", "sh", "-c", "exit 75"], "exit code 75", 0),
        (
            ["--", "sh", "-c", 'echo "[" > "$TICKBOARD_RESULT"'],
            "TICKBOARD_RESULT: not valid JSON",
            1,
        ),
    ]
    for args, error, failures in endings:
        assert site.agent(api.token, "--once", *args).wait(60) == 0
        assert (task(api)["last_error"][: len(error)], task(api)["failures"]) == (error, failures)
        for paused in (True, False):
            api.patch("/tasks/A", json={"paused": paused})
        eventually(lambda: reasons(api) == {"agent"} and task(api)["column"] == "doing")


def test_the_runner_needs_no_database_and_rides_out_a_restart(site, api):
    start_task(api)
    up, go, nowhere = site.processes[0], site.folder / "go", site.folder / "nowhere"
    wait = f"until [ -e {go} ]; do sleep 0.1; done"
    env = {"DATABASE_URL": "bad", "TICKBOARD_HOME": str(nowhere)}
    site.agent(api.token, "--", "sh", "-c", wait, **env)
    eventually(lambda: not reasons(api))
    up.terminate()
    up.wait(60)
    go.touch()
    site.up()
    eventually(lambda: task(api)["column"] == "done")
    assert not nowhere.exists()
    refused = site.attempt("agent", "--url", site.url, "--", "true", TICKBOARD_TOKEN="wrong")
    assert (refused.returncode, "live token" in refused.stderr) == (1, True)


def test_schemathesis_finds_no_500(site, api):
    site.import_tasks("shop", [{"key": key} for key in "ABC"])
    (site.folder / "schemathesis.toml").write_text(
        '[parameters]\n"path.project" = "shop"\n"path.key" = "A"\n'
        '[[operations]]\ninclude-name = "DELETE /api/v1/projects/{project}/tasks/{key}"\n'
        'parameters = { "path.key" = "C" }\n'
    )
    options = "--checks not_a_server_error,response_schema_conformance --max-examples 20 --seed 1"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/openapi.json"]
    command += [*options.split(), "--header", f"Authorization: Bearer {api.token}"]
    fuzzed = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
    assert fuzzed.returncode == 0, fuzzed.stdout + fuzzed.stderr
    assert "C" not in site.tasks("shop"), "no request got through"
