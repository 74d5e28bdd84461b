"""Hooks, submodules and installed packages: no work is lost, and no task blamed for them."""

import subprocess
import sys

import pytest

from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import COMPLETE, QUEUE, WAIVE_ALL, WIP, add, make_workflow, save_rules
from tests.integration.running import (
    add_submodule,
    assert_nothing_left,
    commit,
    files_on,
    git,
    program,
)
from workflows.definition import StepSpec

WRITE = "echo mine > new.txt"
COMMIT = "echo 1 > a; git add a; git commit -qm A"
LINK = 'ln -s "$TICKBOARD_REPO/.venv" .venv'


@pytest.fixture
def venv(repo):
    commit(repo, ".gitignore", ".venv/\n")
    (repo / ".venv").mkdir()
    program(repo / ".venv/lint", "true")


@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg"])
def test_after_a_hook_refuses_the_command_gets_its_words_and_the_work(repo, step, task, hook):
    program(repo / ".git/hooks" / hook, "! grep -q TODO new.txt || { echo No TODOs; exit 1; }")
    refused = step("echo TODO > new.txt")
    assert (refused["failures"], "No TODOs" in refused["last_error"]) == (1, True)
    commit(repo, "moved.txt", "on\n")
    assert step("grep -q 'No TODOs' && sed -i s/TODO/done/ new.txt")["column"] == "merge"
    assert (step()["column"], (repo / "new.txt").read_text()) == ("done", "done\n")


def test_a_hook_that_mends_the_files_costs_no_attempt(repo, step, task):
    program(repo / ".git/hooks/pre-commit", "grep -q tidy new.txt || ! echo tidy > new.txt")
    assert step(WRITE)["column"] == "merge"
    assert git(repo, "show", "tickboard/shop/A:new.txt") == "tidy"


def test_a_hook_cannot_add_to_the_merge(repo, step, task):
    step(WRITE)
    program(repo / ".git/hooks/pre-commit", "touch extra; git add extra")
    assert (step()["last_error"].endswith("changed: extra"), files_on(repo)) == (
        True,
        ["shared.txt"],
    )


def test_every_commit_of_the_runners_follows_the_template(repo, step, task):
    step(f"{WRITE}; exit 1", commit_message="fix: {title}")
    commit(repo, "moved.txt", "on\n")
    step("true", commit_message="fix: {title}")
    step(commit_message="fix: {title}", squash=False)
    subjects = git(repo, "log", "--format=%s", "--invert-grep", "--grep=^Write")
    assert subjects.splitlines() == ["fix: Task A"] * 3


def test_the_setup_serves_command_hooks_and_check_and_is_not_committed(repo, venv, step, task):
    program(repo / ".git/hooks/pre-commit", ".venv/lint")
    assert step(f".venv/lint && {WRITE}; exit 1", setup=LINK)["failures"] == 1
    assert step(".venv/lint", setup="exit 1")["files"] == ["new.txt"]  # it ran once
    assert step(check=".venv/lint", setup=LINK)["column"] == "done"
    assert files_on(repo) == [".gitignore", "new.txt", "shared.txt"]
    assert (repo / ".venv/lint").exists()
    assert_nothing_left(repo)


def test_a_check_that_fails_on_the_base_too_needs_a_person(api, venv, step, task):
    step(WRITE)
    waiting = step(check=".venv/lint")
    assert (waiting["column"], waiting["failures"], waiting["notes"]) == ("merge", 0, [])
    assert "exit code 127" in waiting["last_error"]
    assert list(tasks_needing_a_person()) == [task]
    assert step(check=".venv/lint", setup=LINK)["column"] == "done"


def test_a_setup_that_fails_on_the_base_too_starts_no_command(tmp_path, step, task):
    waiting = step(f"touch '{tmp_path}/started'", setup="echo No network; exit 1")
    assert (waiting["failures"], "No network" in waiting["last_error"]) == (0, True)
    assert ((tmp_path / "started").exists(), list(tasks_needing_a_person())) == (False, [task])
    step(WRITE)
    assert list(tasks_needing_a_person()) == []


def test_a_setup_that_the_task_broke_goes_back_to_be_mended(step, task):
    setup = "test ! -e new.txt"
    step(WRITE, setup=setup)
    assert "the set-up `test ! -e new.txt` failed" in step(setup=setup)["notes"][0]["text"]


@pytest.mark.parametrize(("retries", "column"), [(0, "build"), (1, "done")])
def test_a_flaky_check_is_tried_again(tmp_path, step, task, retries, column):
    step(WRITE)
    assert step(check=f"! mkdir '{tmp_path}/once'", check_retries=retries)["column"] == column


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        (f"cd lib; {COMMIT}", "lib/a"),
        (f"cd lib; {COMMIT}; cd ..; git commit -qam B", "lib/a"),
        ("echo 1 > lib/shared.txt", "lib/shared.txt"),
        ("echo 1 > lib/a", "lib/a"),
        (f"git init -q a; cd a; {COMMIT}; git tag v1; cd ..; git add a", "a/a"),
        (f"cd lib; {COMMIT}; git tag v1", "lib/a"),
        (f"git init -q sub; cd sub; {COMMIT}", "sub/a"),
    ],
)
def test_work_in_an_inner_repository_fails_the_step_and_stays(repo, step, task, script, kept):
    add_submodule(repo, "lib")
    for count, command in enumerate([script, "true"], 1):
        failed = step(command)
        assert failed["failures"] == count
        assert failed["last_error"].endswith(f"nowhere else: {kept.partition('/')[0]}")
        assert (repo.with_name("my shop.worktrees") / "shop/A" / kept).read_text() == "1\n"


def test_a_submodule_is_filled_and_a_commit_that_its_remote_has_is_merged(repo, step, task):
    source = add_submodule(repo, "lib")
    step("cd lib; git mv shared.txt b; git commit -qm B; git push -q origin HEAD:refs/heads/b")
    assert step(check="test -e lib/b")["column"] == "done"
    assert git(repo, "rev-parse", "main:lib") == git(source, "rev-parse", "b")
    assert_nothing_left(repo)


def test_a_submodule_follows_the_base_and_is_not_turned_back(repo, step, task):
    source = add_submodule(repo, "lib")
    step(f"{WRITE}; exit 1")
    commit(source, "newer.txt", "1\n")
    git(repo / "lib", "pull")
    git(repo, "commit", "-am", "Update lib")
    assert step("test -e lib/newer.txt")["files"] == ["new.txt"]


def test_a_submodule_may_move_to_a_tag_of_its_remote_that_is_on_no_branch(repo, step, task):
    source = add_submodule(repo, "lib")
    git(source, "switch", "--detach")
    commit(source, "fix.txt", "1\n")
    git(source, "tag", "-am", "Release", "v2")
    git(source, "switch", "main")
    assert step("cd lib; git checkout -q v2")["column"] == "merge"


def test_a_submodule_that_lags_in_your_checkout_holds_up_no_merge(api, repo, step, task):
    source = add_submodule(repo, "lib")
    for key in "BC":
        commit(source, key, "1\n")
        step("cd lib; git pull -q origin main")
        assert step()["column"] == "done"
        add(api.project, key, workflow="flow")


@pytest.mark.parametrize("hook", ["post-checkout", "commit-msg"])
def test_what_git_refuses_the_runner_needs_a_person_and_is_no_failure(repo, step, task, hook):
    step(WRITE)
    program(repo / ".git/hooks" / hook, "echo Not so; exit 1")
    waiting = step()
    assert (waiting["failures"], waiting["last_error"].endswith("Not so")) == (0, True)
    assert list(tasks_needing_a_person()) == [task]
    (repo / ".git/hooks" / hook).unlink()
    assert step()["column"] == "done"


def test_a_remote_that_goes_away_is_no_failure(origin, step, task):
    for script in (f"{WRITE}; mv '{origin}' '{origin}.away'", "exit 9"):
        assert step(script, remote="origin")["failures"] == 0
        assert list(tasks_needing_a_person()) == [task]
    origin.with_suffix(".git.away").rename(origin)
    assert step("true", remote="origin")["files"] == ["new.txt"]


def test_a_command_is_not_paid_again_and_again_for_a_merge_that_is_held_up(api, repo, step):
    steps = ["doing", StepSpec("merge", "doing", "Merge.", action="merge")]
    make_workflow("quick", steps, todo=QUEUE, doing=WIP, done=COMPLETE)
    add(api.project, "A", workflow="quick")
    save_rules(api.project, [WAIVE_ALL])
    step(WRITE)
    held = step(check="echo No compiler; exit 1")
    assert (held["failures"], "No compiler" in held["last_error"]) == (0, True)
    assert (step()["column"], "new.txt" in files_on(repo)) == ("done", True)


def kill_a_setup(repo):
    script = (
        "import os, pathlib; from scheduling.client.runner.git import commands, contents\n"
        "with contents.not_for_committing(commands.Git(pathlib.Path.cwd())):\n"
        "    open('.env', 'w').close(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=f"{repo}.worktrees/shop/A", check=True)


def test_what_a_setup_made_is_not_committed_though_its_runner_was_killed(repo, step, task):
    step(f"{WRITE}; exit 1")
    kill_a_setup(repo)
    assert step("test -e .env && touch more.txt")["files"] == ["more.txt", "new.txt"]


def test_what_a_killed_runner_left_is_neither_set_aside_nor_in_the_merges_way(repo, step, task):
    step(WRITE)
    kill_a_setup(repo)
    (repo / ".git/worktrees/A/index.lock").touch()
    assert (step()["column"], git(repo, "log", "--all", "--", ".env")) == ("done", "")
    assert_nothing_left(repo)
