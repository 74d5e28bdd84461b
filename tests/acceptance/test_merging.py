"""Real runners, a real server and real git: from a task to the main branch."""

import json
import re
import shlex
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.installation import eventually, gone
from tests.integration.running import commit, git, make_repository, worktrees

MANUAL = Path(__file__).parents[2] / "docs" / "runner.md"

# It adds its task's key to the file that its title names, and never runs git.
SCRIPTED_AGENT = """
import os, sys
from pathlib import Path
brief, key = sys.stdin.read(), os.environ["TICKBOARD_TASK"]
file = Path(os.environ["TICKBOARD_TITLE"])
if key == "api:7":
    assert Path("first.txt").exists() and "Built 1." in brief
if os.environ["TICKBOARD_COLUMN"] == "building":
    lines = file.read_text().splitlines() if file.exists() else []
    kept = [line for line in lines if line[0] not in "<=>" and line != key]
    file.write_text("".join(line + "\\n" for line in [*kept, key]))
    print("Built", key)
"""


@pytest.fixture
def repo(site):
    return make_repository(site.folder / "my shop")


def tasks(api):
    return {task["key"]: task for task in api.get("/tasks").json()["items"]}


def start_by_the_manual(site, repo, **replacements):
    """Run the manual's recipe, with other words for its check and its agent."""
    section = MANUAL.read_text().partition("## From a task to merged code")[2]
    lines = section.split("```")[1].splitlines()
    project, token, agent = (line for line in lines if "tickboard " in line)
    site.run(*shlex.split(project, comments=True)[1:])
    secret = site.run(*shlex.split(token.partition("$(")[2].partition(")")[0])[1:]).strip()
    options = [replacements.get(word, word) for word in shlex.split(agent)[2:-1]]
    site.folder, home = repo, site.folder
    runner = site.agent(secret, *options, sys.executable, "-c", SCRIPTED_AGENT)
    site.folder = home
    return runner


def test_three_jobs_take_four_tasks_to_the_main_branch(site, repo):
    site.up()
    (repo / "notes.txt").write_text("Not committed.")
    start_by_the_manual(site, repo, **{"make test": "! grep -q '<<<' shared.txt"})
    api = site.api("shop")
    api.post("/tasks", json={"key": "1.", "title": "first.txt"})
    api.post("/tasks", json={"key": "api:7", "title": "second.txt", "depends_on": ["1."]})
    site.run("project", "shop", "--pause")
    for key in ("Bug 12", "B"):
        api.post("/tasks", json={"key": key, "title": "shared.txt"})
    site.run("project", "shop", "--resume")
    eventually(lambda: all(tasks(api)[key]["awaiting_approval"] for key in ("1.", "Bug 12", "B")))
    assert git(repo, "rev-list", "--count", "main") == "1"

    def approve_until_done():
        for key, task in tasks(api).items():
            assert not task["failures"], task["last_error"]
            if task["awaiting_approval"]:
                api.post(f"/tasks/{key}/approve", json={"version": task["version"]})
        return all(task["finished"] for task in tasks(api).values())

    eventually(approve_until_done, within=120, every=0.3)
    assert sorted(git(repo, "show", "main:shared.txt").splitlines()) == ["B", "Bug 12", "start"]
    assert [(repo / name).read_text() for name in ("first.txt", "second.txt")] == [
        "1.\n",
        "api:7\n",
    ]
    assert (git(repo, "status", "--short"), worktrees(repo)) == ("?? notes.txt", [])
    notes = [note for key in ("Bug 12", "B") for note in api.get(f"/tasks/{key}").json()["notes"]]
    assert ["conflict" in note["text"] for note in notes] == [True]


def test_a_runner_killed_in_mid_merge_leaves_the_base_whole_for_the_next(site, repo):
    site.up()
    site.run("project", "shop", "--default-workflow", "starter-merge")
    api, checking = site.api("shop"), site.folder / "checking"
    api.post("/tasks", json={"key": "A", "title": "a.txt"})
    options = ["--repo", f"shop={repo}", "--lease", 3]
    command = ["--", sys.executable, "-c", SCRIPTED_AGENT]
    hang = f"echo Checking; echo $$ > '{checking}'; exec sleep 600"
    check = f"test $TICKBOARD_STEPS = merge || exit 0; {hang}"
    doomed = site.agent(api.token, *options, "--check", check, *command)
    eventually(lambda: tasks(api)["A"]["awaiting_approval"])
    api.post("/tasks/A/approve", json={"version": tasks(api)["A"]["version"]})
    eventually(lambda: "Checking\n" in api.get("/tasks/A/log").json()["log"] and checking.exists())
    family = psutil.Process(doomed.pid).children(recursive=True)
    doomed.kill()
    eventually(lambda: gone(family))
    assert (git(repo, "rev-list", "--count", "main"), git(repo, "status", "--short")) == ("1", "")
    site.agent(api.token, *options, *command)
    eventually(lambda: tasks(api)["A"]["finished"])
    assert ((repo / "a.txt").read_text(), worktrees(repo)) == ("A\n", [])


def test_a_sleep_of_the_whole_machine_costs_no_attempt_and_a_broken_runner_rests(site):
    site.up()
    site.run("project", "shop")
    api, go = site.api("shop"), site.folder / "go"
    api.post("/tasks", json={"key": "A", "title": "Sleep"})
    wait = f"echo Begun; until [ -e {go} ]; do sleep 0.1; done; test $TICKBOARD_TASK = A"
    site.agent(api.token, "--lease", 4, "--", "sh", "-c", wait)
    eventually(lambda: api.get("/tasks/A/log").json()["log"] == "Begun\n")
    time.sleep(1)  # in which the server notes that it listens
    started = [psutil.Process(process.pid) for process in site.processes]
    ours = [member for root in started for member in (root, *root.children(recursive=True))]

    def send(number):
        for member in ours:
            with suppress(psutil.NoSuchProcess):  # a `sleep` has ended
                member.send_signal(number)

    try:
        send(signal.SIGSTOP)
        time.sleep(6)
    finally:
        send(signal.SIGCONT)
    time.sleep(2)  # in which a tick would end the lease
    go.touch()
    eventually(lambda: tasks(api)["A"]["finished"])
    history = "from scheduling.models import Event; print(*Event.objects.values_list('kind'))"
    assert ("failed" in site.python(history)) is False

    site.import_tasks("shop", [{"key": f"T{number}"} for number in range(20)])
    eventually(lambda: "backing off" in site.log.read_text())
    time.sleep(2)  # in which a runner that did not rest would fail many more
    assert sum(bool(task["failures"]) for task in tasks(api).values()) == 3


def test_a_repository_that_is_given_to_one_project_is_no_others(site, repo):
    site.up()
    for key in ("shop", "other"):
        site.run("project", key)
        site.import_tasks(key, [{"key": "A", "column": "doing"}])
    token = site.run("token", "other,shop", "both").strip()
    site.folder = repo
    options = ["--url", site.url, "--once", "--worktree", "--repo", f"shop={repo}", "true"]
    said = [site.attempt("agent", *options, TICKBOARD_TOKEN=token).stderr for _ in range(2)]
    assert f"shop: {repo}, onto main" in said[0]
    assert "other: nothing is claimed, since the runner has no checkout" in said[0]
    assert re.findall(r"(\S+): claimed", "".join(said)) == ["shop/A"]


# Its first try at each task has a syntax error, which the repository's own check must catch.
TWO_LANGUAGES = """
test "$TICKBOARD_COLUMN" = building || exit 0
grep -q 'Sent back' && fault= || fault='('
case $TICKBOARD_PROJECT in
  api) echo "ANSWER = 42$fault" > answer.py;;
  web) echo "module.exports = require('half') * 2$fault" > answer.js;;
esac"""


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_one_runner_takes_a_python_and_an_npm_project_to_merged_code(site):
    python, npm = (make_repository(site.folder / "code" / name) for name in ("api", "storefront"))
    commit(python, ".gitignore", ".venv/\n__pycache__/\n")
    commit(python, "test_all.py", "import glob, runpy\n[*map(runpy.run_path, glob.glob('a*.py'))]")
    settings = f"setup = '{sys.executable} -m venv --without-pip .venv'\n"
    commit(python, ".tickboard.toml", settings + "check = '.venv/bin/python test_all.py'")
    (npm / "half").mkdir()
    commit(npm, "half/package.json", '{"name": "half", "version": "1.0.0"}')
    commit(npm, "half/index.js", "module.exports = 21")
    commit(npm, "answer.js", "require('half')")
    commit(npm, ".gitignore", "node_modules/\n")
    package = {"scripts": {"test": "node answer.js"}, "dependencies": {"half": "file:half"}}
    commit(npm, "package.json", json.dumps(package))
    settings = "setup = 'npm install --offline --no-audit'\ncheck = 'npm test'\n"
    commit(npm, ".tickboard.toml", settings + "commit_message = 'feat: {title}'")
    git(npm, "remote", "add", "origin", "https://git.example/acme/web.git")
    site.env["npm_config_update_notifier"] = "false"
    site.up()
    site.run("project", "api", "--default-workflow", "starter-merge")
    site.run("project", "web", "--default-workflow", "starter-merge", "--repository", "acme/web")
    token = site.run("token", "api,web", "laptop", "--can", "work").strip()
    site.agent(token, "--repos", python.parent, "--jobs", 2, "--", "sh", "-c", TWO_LANGUAGES)
    apis = [site.api(key) for key in ("api", "web")]
    for api in apis:
        api.post("/tasks", json={"key": "A", "title": "answer"})
    for api in apis:
        eventually(lambda api=api: tasks(api)["A"]["awaiting_approval"], within=120)
        task = api.get("/tasks/A").json()
        assert ["SyntaxError" in note["text"] for note in task["notes"]] == [True]
        api.post("/tasks/A/approve", json={"version": task["version"]})
        eventually(lambda api=api: tasks(api)["A"]["finished"], within=120)
    assert git(python, "show", "--format=%s", "--name-only").split("\n\n") == [
        "A: answer",
        "answer.py",
    ]
    assert git(npm, "show", "--format=%s", "--name-only").split("\n\n") == [
        "feat: answer",
        "answer.js",
    ]
    assert sorted(path.name for path in python.parent.iterdir()) == ["api", "storefront"]
