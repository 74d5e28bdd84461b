"""A runner in this process, with real commands and real git, on the API of the test database."""

import subprocess
import threading
from contextlib import closing

import httpx

from scheduling.client.runner.git.checkouts import Checkouts
from scheduling.client.runner.git.executor import Executor
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.git.settings import WorkSettings
from scheduling.client.runner.loop import Runner
from scheduling.client.runner.processes import Launcher
from scheduling.client.server import Server
from tests.factories import drain, tick


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-m", f"Write {name}")


def make_repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    commit(folder, "shared.txt", "start\n")
    return folder


def worktrees(folder):
    return git(folder, "worktree", "list").splitlines()[1:]


def assert_nothing_left(repo):
    assert (worktrees(repo), git(repo, "branch", "--list", "tickboard/*")) == ([], "")
    assert not repo.with_name(repo.name + ".worktrees").exists()


def files_on(repo, branch="main"):
    return git(repo, "ls-tree", "-r", "--name-only", branch).splitlines()


def program(file, script):
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def add_submodule(repo, name):
    """Returns the repository that it comes from."""
    source = make_repository(repo.with_name(name))
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", source, name)
    git(repo, "commit", "-m", f"chore: add {name}")
    return source


def executor_in(folder, base=None, remote=None, always=True, passed_env=None, **settings):
    repository = Repository.open(folder, base, remote, passed_env)
    return Executor(Checkouts({}, repository), WorkSettings(**settings), always)


def runner(api, script, executor=None, timeout=None, **options):
    def relay(request):
        if threading.current_thread() is not threading.main_thread():
            return httpx.Response(503)  # other threads cannot see the test's transaction
        answer = api(request.method, request.url.path, request.content.decode())
        return httpx.Response(answer.status_code, content=answer.content)

    server = Server("http://127.0.0.1", api.secret)
    server._http = httpx.Client(transport=httpx.MockTransport(relay))
    executor = executor or Executor(Checkouts({}, None), WorkSettings())
    return Runner(server, ["sh", "-c", script], [], 60, timeout, True, executor, **options)


def work_once(api, runner):
    """Claim a task and do it. Returns it as it then stands."""
    api.project.tasks.update(retry_at=None)
    tick(api.project)
    claim = api.claim()
    with closing(Launcher()) as launcher:
        runner._work(claim, launcher)
    runner.console.flush(runner.stop)
    drain()
    return api("GET", f"/tasks/{claim['task']['key']}").json()
