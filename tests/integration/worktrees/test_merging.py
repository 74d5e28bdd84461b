"""The runner's worktrees and the merge action, on real git."""

import pytest

from scheduling.agents import work
from scheduling.client.runner.git.repository import Repository, branch_for
from scheduling.tasks import flags
from tests.factories import add
from tests.integration.running import assert_nothing_left, commit, git, program
from workflows.exceptions import Invalid

WRITE = "echo mine > new.txt"


def test_every_key_gets_a_branch_of_its_own(repo):
    keys = ["Bug 12", "Bug-12", "bug 12", "api:7", "1.", "1", "a.lock", "-x", "@", "é", "A", "a"]
    names = [branch_for("shop", key) for key in [*keys, "x" * 100, "A\u202e"]]
    assert len({name.lower() for name in names}) == len(names)
    for name in names:
        git(repo, "branch", name)


def test_a_task_is_built_on_a_branch_and_merged_around_uncommitted_work(api, repo, step, task):
    task.delete()
    task = add(api.project, "api:7", workflow="flow", title="Add it", files=["docs"])
    built = step(WRITE)
    branch = work.branch_of(task)
    assert (built["files"], branch.files) == (["docs", "new.txt"], ["new.txt"])
    assert ([c["subject"] for c in branch.commits], "+mine" in branch.diff) == (
        ["api:7: Add it"],
        True,
    )
    assert not (repo / "new.txt").exists()
    (repo / "shared.txt").write_text("uncommitted\n")
    assert step(check="test -e new.txt && touch litter")["column"] == "done"
    assert git(repo, "show", "main:new.txt") == "mine"
    assert (git(repo, "status", "--short"), (repo / "new.txt").exists()) == ("M shared.txt", True)
    assert_nothing_left(repo)


def test_uncommitted_work_in_the_way_puts_the_merge_off_at_no_fault(repo, step, task):
    step(WRITE)
    (repo / "new.txt").write_text("yours\n")
    waiting = step()
    assert (waiting["column"], waiting["failures"]) == ("merge", 0)
    assert "commit or stash new.txt" in waiting["last_error"]
    assert (repo / "new.txt").read_text() == "yours\n"
    git(repo, "switch", "-c", "elsewhere")
    assert step(base="main")["column"] == "done"
    assert (git(repo, "show", "main:new.txt"), (repo / "new.txt").read_text()) == (
        "mine",
        "yours\n",
    )


def test_a_conflict_goes_back_to_be_settled_and_its_markers_are_never_committed(repo, step, task):
    step("echo mine > shared.txt")
    commit(repo, "shared.txt", "theirs\n")
    before = git(repo, "rev-parse", "main")
    assert "conflict with main in: shared.txt" in step()["notes"][0]["text"]
    assert git(repo, "rev-parse", "main") == before
    assert "markers are still in: shared.txt" in step("git add -A")["last_error"]
    step("grep -q 'left a conflict in: shared.txt' && sed -i '/^[<=>]/d' shared.txt")
    assert step()["column"] == "done"
    assert (repo / "shared.txt").read_text() == "mine\ntheirs\n"
    assert_nothing_left(repo)


def test_a_failed_check_sends_the_task_back_with_its_output(repo, step, task):
    step(WRITE)
    sent_back = step(check="test ! -e new.txt || { echo 2 tests failed; exit 1; }")
    assert (sent_back["column"], sent_back["failures"]) == ("build", 0)
    assert sent_back["notes"][0]["text"].endswith("(exit code 1).\n2 tests failed")
    assert not (repo / "new.txt").exists()


def test_a_base_that_moves_during_the_check_is_merged_and_checked_again(repo, step, task):
    step(WRITE)
    as_a_person = f"cd '{repo}'; touch late; git add late; git -c user.name=T -c user.email=t@t"
    assert step(check=f"test -e late || ({as_a_person} commit -m Late)")["column"] == "done"
    assert git(repo, "ls-tree", "--name-only", "main").split() == ["late", "new.txt", "shared.txt"]


def test_an_earlier_attempts_work_is_kept_and_gets_the_base_as_it_is_now(repo, step, task):
    assert step("echo half > first.txt; exit 1")["failures"] == 1
    git(repo, "worktree", "remove", f"{repo}.worktrees/shop/A")
    commit(repo, "dependency.txt", "built\n")
    step("git switch -qc in_wrong_workflow && cat first.txt dependency.txt > both.txt")
    assert step()["column"] == "done"
    assert (repo / "both.txt").read_text() == "half\nbuilt\n"


def test_a_task_that_changes_nothing_finishes_and_leaves_nothing(repo, step, task):
    step("true")
    assert_nothing_left(repo)
    assert "Nothing to merge" in step()["outputs"][-1]["text"]


def test_a_merge_that_was_made_but_never_reported_is_not_made_twice(api, repo, step, task):
    step(WRITE)
    step()
    merged = git(repo, "rev-parse", "main")
    api("POST", "/tasks/A/move", {"column": "merge"})
    assert (step()["column"], git(repo, "rev-parse", "main")) == ("done", merged)


def test_a_task_paused_during_the_check_is_not_merged(api, repo, step, task, monkeypatch):
    step(WRITE)
    claim = api.claim

    def claim_and_pause():
        claimed = claim()
        flags.pause(api.project, ["A"], actor="test")
        return claimed

    monkeypatch.setattr(api, "claim", claim_and_pause)
    assert (step(check="true")["column"], (repo / "new.txt").exists()) == ("merge", False)


def test_only_a_remote_lets_another_machine_merge(api, repo, origin, other, step, task):
    step(WRITE)
    assert git(origin, "branch", "--list", "tickboard/*") == ""
    assert "need --remote" in step(at=other)["last_error"]
    api("POST", "/tasks/A/send-back", {"note": "Again."})
    step("true", remote="origin")
    assert step(at=other, remote="origin")["column"] == "done"
    assert [git(each, "show", "main:new.txt") for each in (origin, other)] == ["mine", "mine"]
    assert git(origin, "branch", "--list", "tickboard/*") == ""
    add(api.project, "B", workflow="flow")
    assert step("test -e new.txt", remote="origin")["column"] == "merge"
    assert_nothing_left(repo)


def test_a_place_that_cannot_serve_is_refused_at_the_start(tmp_path, repo):
    for folder, base, remote, message in [
        (tmp_path, None, None, "no usable git repository"),
        (repo, "trunk", None, 'no commit on a branch "trunk"'),
        (repo, None, "origin", 'no remote "origin"'),
    ]:
        with pytest.raises(Invalid, match=message):
            Repository.open(folder, base, remote)


def test_a_squash_leaves_out_what_was_only_in_the_history(api, repo, step, task):
    step("echo key > key.txt; echo mine > new.txt")
    api("POST", "/tasks/A/send-back", {"note": "No keys."})
    step("rm key.txt")
    assert work.branch_of(task).history_files == ["key.txt"]
    assert step(commit_message="feat: {title} ({key})")["column"] == "done"
    assert git(repo, "log", "--format=%s").splitlines() == ["feat: Task A (A)", "Write shared.txt"]
    assert git(repo, "log", "--all", "--", "key.txt") == ""
    assert_nothing_left(repo)


def test_a_squash_that_was_never_reported_is_not_made_twice(api, repo, step, task):
    step(WRITE)
    step(squash=True)
    commit(repo, "new.txt", "changed since\n")
    before = git(repo, "rev-parse", "main")
    api("POST", "/tasks/A/move", {"column": "merge"})
    assert (step(squash=True)["column"], git(repo, "rev-parse", "main")) == ("done", before)


def test_a_refused_push_is_told_in_the_remotes_words_at_no_fault(origin, step, task):
    step(WRITE, remote="origin")
    program(origin / "hooks/pre-receive", "echo 'GH006: Protected branch update failed'; exit 1")
    refused = step(remote="origin")
    assert (refused["column"], refused["failures"]) == ("merge", 0)
    assert "GH006: Protected branch update failed" in refused["waiting"][0]["text"]
