"""With no flags, the runner loses no commit, and publishes nothing that it should not."""

import subprocess

import pytest

from scheduling.agents import work
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import add
from tests.integration.running import (
    add_submodule,
    assert_nothing_left,
    commit,
    files_on,
    git,
    program,
)

BRANCH = "tickboard/shop/A"
WRITE = "echo mine > new.txt"
COMMIT = "git add -A; git commit -qm Mine"


def is_reachable(repo, sha):
    return bool(git(repo, "for-each-ref", "--contains", sha, "refs/heads"))


def again(api):
    assert api("POST", "/tasks/A/send-back", {"note": "Again."}).status_code == 200


def page(admin_client, task):
    return " ".join(admin_client.get(f"/admin/workflows/task/{task.pk}/change/").text.split())


def test_a_workflow_that_merges_gets_a_worktree_unasked(repo, step, task):
    assert step(f"{WRITE}; {COMMIT}", always=False)["branch"] == BRANCH
    assert files_on(repo) == ["shared.txt"]


def test_any_other_workflow_gets_none(api, repo, step):
    add(api.project, "A", column="doing")
    assert step("echo Done.", always=False)["branch"] == ""


@pytest.mark.parametrize("fetched", [True, False])
@pytest.mark.parametrize("own", ["touch more.txt", "git reset -q --hard origin/main"])
def test_a_colleagues_push_is_merged_in_and_shown(
    api, repo, origin, other, step, task, own, fetched
):
    step(WRITE, remote="origin")
    again(api)
    git(other, "fetch")
    git(other, "switch", BRANCH)
    commit(other, "theirs.txt", "1\n")
    fetch = "git fetch -q origin" if fetched else "true"
    built = step(f"git -C '{other}' push -q; {fetch}; {own}", remote="origin")
    assert (built["failures"], built["commit"]) == (0, git(origin, "rev-parse", BRANCH))
    assert is_reachable(origin, git(other, "rev-parse", "HEAD"))
    assert "theirs.txt" in work.branch_of(task).files


def test_a_colleagues_push_in_conflict_is_for_the_next_attempt(api, origin, other, step, task):
    step(WRITE, remote="origin")
    again(api)
    git(other, "fetch")
    git(other, "switch", BRANCH)
    commit(other, "new.txt", "theirs\n")
    failed = step(f"git -C '{other}' push -q; echo ours > new.txt", remote="origin")
    assert failed["last_error"].endswith("in: new.txt")
    step("grep -q 'conflict in: new.txt' && echo both > new.txt", remote="origin")
    assert git(origin, "show", f"{BRANCH}:new.txt") == "both"
    assert is_reachable(origin, git(other, "rev-parse", "HEAD"))


@pytest.mark.parametrize("remote", [None, "origin"])
@pytest.mark.parametrize("then", ["true", "exit 1", "exec sleep 60"])
def test_a_reported_commit_that_a_reset_drops_is_kept(api, repo, origin, step, task, remote, then):
    built = step(WRITE, remote=remote)["commit"]
    again(api)
    step(f"git reset -q --hard main; {then}", remote=remote, timeout=0.5)
    assert is_reachable(repo, built)
    assert not remote or is_reachable(origin, built)


@pytest.mark.parametrize("remote", [None, "origin"])
def test_a_task_is_merged_into_the_base_that_it_was_cut_from(repo, origin, step, task, remote):
    step(WRITE, remote=remote)
    git(repo, "switch", "-c", "experiment")
    commit(repo, "private.txt", "1\n")
    assert step(remote=remote)["column"] == "done"
    assert files_on(repo) == ["new.txt", "shared.txt"]
    assert files_on(repo, "experiment") == ["private.txt", "shared.txt"]
    assert git(origin, "branch", "--format=%(refname:short)") == "main"


def test_the_base_is_remembered_though_no_attempt_reported(repo, step, task):
    step(f"{WRITE}; exec sleep 60", timeout=0.5)
    git(repo, "switch", "-c", "experiment")
    assert step("true")["base"] == "main"


def test_a_base_that_is_gone_is_replaced_only_by_the_flag(repo, step, task):
    step(WRITE)
    git(repo, "branch", "-m", "trunk")
    assert "has no branch main" in step()["last_error"]
    assert step(base="trunk")["column"] == "done"


def test_a_base_that_the_remote_lacks_is_never_published(repo, origin, step, task):
    git(repo, "switch", "-c", "experiment")
    assert "origin has no branch experiment" in step(WRITE, remote="origin")["last_error"]
    assert git(origin, "branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize(
    ("script", "in_the_diff"),
    [
        (f"git checkout -q main; {WRITE}; {COMMIT}", True),
        (f"{WRITE}; {COMMIT}; git checkout -q main; git merge -q {BRANCH}", True),
        (f"{WRITE}; {COMMIT}; git branch -f main", True),
        (f"git checkout -q main; {WRITE}; {COMMIT}; git checkout -q -", False),
        (f"git checkout -q main; {WRITE}; {COMMIT}; exec sleep 60", False),
    ],
)
def test_a_base_that_the_command_commits_on_is_put_back(repo, step, task, script, in_the_diff):
    git(repo, "switch", "-c", "elsewhere")
    built = step(script, base="main", timeout=2)
    assert files_on(repo) == ["shared.txt"]
    assert ("new.txt" in built["files"]) == in_the_diff
    aside = git(repo, "branch", "--list", "--format=%(refname)", "tickboard-aside/*")
    assert "new.txt" in files_on(repo, aside)


def test_so_is_a_base_that_it_merges_into_in_your_checkout(repo, step, task):
    (repo / "shared.txt").write_text("uncommitted\n")
    step(f"{WRITE}; {COMMIT}; git -C '{repo}' merge -q {BRANCH}")
    assert (files_on(repo), git(repo, "status", "--short")) == (["shared.txt"], "M shared.txt")


def test_what_you_commit_on_the_base_meanwhile_stays(repo, step, task):
    step(f"(cd '{repo}'; touch yours.txt; {COMMIT}); git merge -q main; {WRITE}; {COMMIT}")
    assert files_on(repo) == ["shared.txt", "yours.txt"]


def test_a_base_that_you_have_built_on_since_is_left_to_you(repo, step, task):
    held = step(f"{WRITE}; {COMMIT}; cd '{repo}'; git merge -q {BRANCH}; touch yours; {COMMIT}")
    assert ("not put back" in held["last_error"], "yours" in files_on(repo)) == (True, True)
    assert list(tasks_needing_a_person()) == [task]


def test_a_secret_is_named_and_kept_but_never_committed(admin_client, repo, origin, step, task):
    step(f"{WRITE}; echo KEY=1 > .env.local; touch .env.example", remote="origin")
    assert files_on(origin, BRANCH) == [".env.example", "new.txt", "shared.txt"]
    assert "never merged: <code>.env.local</code>." in page(admin_client, task)
    assert step(remote="origin")["column"] == "done"
    assert git(origin, "log", "--all", "--", ".env.local") == ""
    kept = repo.with_name("my shop.worktrees") / "shop/A.ignored-1/.env.local"
    assert kept.read_text() == "KEY=1\n"


def test_a_secret_that_the_command_commits_fails_the_step_until_undone(origin, step, task):
    failed = step(f"{WRITE}; touch id_rsa; {COMMIT}; git rm -q id_rsa", remote="origin")
    assert (failed["failures"], failed["last_error"].endswith("secret: id_rsa")) == (1, True)
    assert step("true", remote="origin")["failures"] == 2
    assert git(origin, "branch", "--list", BRANCH) == ""
    assert step(failed["last_error"].split("`")[1], remote="origin")["column"] == "merge"
    assert git(origin, "log", "--all", "--", "id_rsa") == ""


def test_a_secrets_name_that_the_task_or_the_base_has_is_committed(api, repo, step, task):
    commit(repo, ".env", "A=1\n")
    api("PATCH", "/tasks/A", {"files": ["test.pem", "**"]})
    step("touch test.pem other.pem; echo A=2 > .env")
    assert work.branch_of(task).files == [".env", "test.pem"]


@pytest.mark.parametrize("also", ["true", WRITE])
def test_ignored_output_is_named_and_outlives_the_worktree(admin_client, repo, step, task, also):
    commit(repo, ".gitignore", "lib/\nnode_modules/\n*.pyc\n*.db\n")
    made = "mkdir -p src/lib node_modules; touch node_modules/x a.pyc; echo 1 > src/lib/util.js"
    step(f"{made}; {also}", setup="touch set-up.db")
    worktrees = repo.with_name("my shop.worktrees")
    assert (worktrees / "shop/A/src/lib/util.js").exists()
    assert "never merged: <code>src/lib/util.js</code>." in page(admin_client, task)
    assert "A.ignored-1" in step()["outputs"][-1]["text"]
    assert (worktrees / "shop/A.ignored-1/src/lib/util.js").read_text() == "1\n"
    assert not (worktrees / "shop/A").exists()


@pytest.mark.parametrize("then", [COMMIT, "true"])
def test_a_file_of_the_set_ups_that_the_command_edits_is_merged(repo, step, task, then):
    setup = "test -e uv.lock || echo made > uv.lock"
    step(f"echo edited > uv.lock; {then}", setup=setup)
    step(setup=setup)
    assert git(repo, "show", "main:uv.lock") == "edited"
    assert_nothing_left(repo)


def test_no_secret_reaches_the_command_set_up_check_or_hooks(
    tmp_path, repo, origin, step, task, monkeypatch
):
    for name in ("DATABASE_URL", "TICKBOARD_SECRET_KEY", "GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "hush")
    monkeypatch.setenv("TICKBOARD_HOME", str(repo))
    seen = tmp_path / "seen"
    seen.mkdir()

    def spy(name):
        return f"{{ env; ls -A \"$TICKBOARD_HOME\" | sed s/^/hush/; }} >> '{seen}/{name}'"

    hooks = ["pre-commit", "pre-push", "reference-transaction"]
    for hook in hooks:
        program(repo / ".git/hooks" / hook, spy(hook))
    options = {"setup": spy("setup"), "check": spy("check"), "passed_env": {"GH_TOKEN": "hush"}}
    step(f"{WRITE}; {spy('command')}", remote="origin", **options)
    for name in [*hooks, "setup", "check", "command"]:
        leaked = {line for line in (seen / name).read_text().splitlines() if "hush" in line}
        assert leaked == {"GH_TOKEN=hush"}, name


def test_a_submodule_that_git_is_told_to_ignore_is_shown_and_merged(repo, step, task):
    source = add_submodule(repo, "lib")
    git(repo, "config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
    git(repo, "commit", "-am", "Ignore lib")
    commit(source, "newer.txt", "1\n")
    step("cd lib; git pull -q origin main")
    branch = work.branch_of(task)
    assert (branch.files, "+Subproject commit" in branch.diff) == (["lib"], True)
    step()
    assert git(repo, "rev-parse", "main:lib") == git(source, "rev-parse", "main")


@pytest.mark.parametrize("remote", [None, "origin"])
def test_a_branch_named_tickboard_is_named(repo, origin, step, task, remote):
    git(origin if remote else repo, "branch", "tickboard")
    held = step(WRITE, remote=remote)
    assert (held["failures"], held["last_error"].endswith("Rename that branch")) == (0, True)


def test_a_signing_key_that_wants_a_passphrase_is_named(tmp_path, repo, step, task):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "phrase", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "1"}.items():
        git(repo, "config", name, value)
    for script in (WRITE, f"touch '{tmp_path}/paid-again'"):
        held = step(script)
        assert (held["failures"], "passphrase: unlock" in held["last_error"]) == (0, True)
    assert (list(tasks_needing_a_person()), (tmp_path / "paid-again").exists()) == ([task], False)


def test_a_set_up_that_fails_brings_no_advice_to_give_one(step, task):
    assert "--setup" not in step(WRITE, setup="exit 1")["last_error"]
