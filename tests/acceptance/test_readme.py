"""The README's own commands, in a repository with hooks, a `.venv` and a submodule."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.acceptance.test_tutorial import second_terminal
from tests.fake_github import fake_github
from tests.installation import eventually
from tests.integration.running import (
    add_submodule,
    assert_nothing_left,
    commit,
    files_on,
    git,
    make_repository,
    program,
)

README = Path(__file__).parents[2] / "README.md"
MAKEFILE = """\
install:
\tmkdir -p .venv && echo 'test -e lib/shared.txt' > .venv/lint
test:
\tsh .venv/lint
"""
CLAUDE = """\
test "$TICKBOARD_COLUMN" != building || cp lib/shared.txt "$TICKBOARD_TASK.txt" || exit 1
echo '{"type": "result", "is_error": false, "result": "Done.", "total_cost_usd": 0.25}'"""
COSTS = """
from scheduling.models import Event
print(sum(event.cost or 0 for event in Event.objects.all()))"""
ISSUES = [
    {"number": n, "url": f"https://github.com/acme/shop/issues/{n}", "title": f"add {n}"}
    | {"body": "", "state": "OPEN", "labels": []}
    for n in (1, 2, 3)
]


@pytest.fixture
def repo(site):
    repo = make_repository(site.folder / "my shop")
    commit(repo, ".gitignore", ".venv/\n")
    commit(repo, "Makefile", MAKEFILE)
    [settings] = re.findall(r"```toml\n(.*?)```", README.read_text(), re.S)
    commit(repo, ".tickboard.toml", settings)
    add_submodule(repo, "lib")
    program(repo / ".git/hooks/pre-commit", "sh .venv/lint")
    program(repo / ".git/hooks/commit-msg", """head -1 "$1" | grep -qE '^(feat|fix): '""")
    second_terminal(site)
    program(site.folder / "bin/claude", CLAUDE)
    program(site.folder / "bin/gh", f"echo '{json.dumps(ISSUES)}'")
    return repo


def scripts():
    """The README's way to merged code, and its runner for a protected branch."""
    return re.findall(r"```sh\n(tickboard (?:project|agent) .*?)```", README.read_text(), re.S)


def start(site, repo, script):
    script = script.replace("/tmp/", f"{site.folder}/")
    script = script.replace("\ntickboard agent", "\nexec tickboard agent")
    with site.log.open("a") as log:
        shell = subprocess.Popen(["sh", "-ec", script], env=site.env, cwd=repo, stderr=log)
    site.processes.append(shell)
    eventually(lambda: "onto main" in site.log.read_text() or shell.poll() is not None)
    return site.api("shop")


def tasks(api):
    found = api.get("/tasks").json()["items"]
    assert [task["last_error"] for task in found] == [""] * 3
    return found


def test_three_issues_reach_main(site, repo):
    site.up()
    api = start(site, repo, scripts()[0])

    def approve_until_done():
        for task in tasks(api):
            if task["awaiting_approval"]:
                api.post(f"/tasks/{task['key']}/approve", json={"version": task["version"]})
        return all(task["finished"] for task in tasks(api))

    eventually(approve_until_done, within=120, every=0.3)
    subjects = git(repo, "log", "-3", "--format=%s").splitlines()
    assert sorted(subjects) == ["feat: add 1", "feat: add 2", "feat: add 3"]
    assert "Closes acme/shop#2" in git(repo, "log", "-1", "--format=%b", "--", "2.txt")
    assert_nothing_left(repo)
    assert site.python(COSTS) == "2.25"


def test_a_protected_main_gets_pull_requests(site, repo):
    origin, address = site.folder / "origin.git", "git@github.com:acme/shop.git"
    git(repo, "clone", "--bare", ".", origin)
    program(origin / "hooks/update", 'test "$1" != refs/heads/main')
    git(repo, "remote", "add", "origin", address)
    git(repo, "config", f"url.{origin}.insteadOf", address)
    with fake_github() as github:
        site.env |= {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": "made-up"}
        site.up()
        usual, agent = scripts()
        preparation = usual.partition("tickboard agent")[0]
        api = start(site, repo, preparation + agent)
        eventually(lambda: all(task["pr_url"] for task in tasks(api)), within=120, every=0.3)
    pulls = sorted(github.opened.values(), key=lambda pull: pull["title"])
    assert [pull["title"] for pull in pulls] == ["feat: add 1", "feat: add 2", "feat: add 3"]
    assert pulls[0]["body"].endswith("Closes acme/shop#1")
    assert set(files_on(origin, pulls[0]["head"])) - set(files_on(origin)) == {"1.txt"}
