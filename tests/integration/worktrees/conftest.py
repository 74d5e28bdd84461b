import pytest

from tests.factories import COMPLETE, QUEUE, WAIVE_ALL, WIP, add, make_workflow, save_rules
from tests.integration.running import executor_in, git, make_repository, runner, work_once
from workflows.definition import StepSpec
from workflows.traits import trait


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    """For the commands that commit by themselves."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "my shop")


@pytest.fixture
def origin(tmp_path, repo):
    git(tmp_path, "clone", "--bare", repo, "origin.git")
    git(repo, "remote", "add", "origin", tmp_path / "origin.git")
    return tmp_path / "origin.git"


@pytest.fixture
def other(tmp_path, origin):
    """The clone of another machine."""
    git(tmp_path, "clone", origin, "other")
    return tmp_path / "other"


@pytest.fixture
def step(api, repo):
    """Does the next step that can be claimed, and returns its task."""

    def step(script="exit 9", *, at=repo, timeout=None, **options):
        passed = {"passed_env": options.get("passed_env", {})}
        return work_once(api, runner(api, script, executor_in(at, **options), timeout, **passed))

    return step


@pytest.fixture
def task(api):
    """In a workflow that builds and then merges, under a waiver."""
    steps = ["build", StepSpec("merge", "merge", "Merge.", action="merge")]
    make_workflow("flow", steps, todo=QUEUE, build=WIP, merge=trait("merge"), done=COMPLETE)
    save_rules(None, [WAIVE_ALL])
    return add(api.project, "A", workflow="flow")
