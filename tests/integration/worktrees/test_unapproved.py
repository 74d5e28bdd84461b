"""Ways by which code that nobody approved could reach the base, each with real git."""

import pytest

from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    configure,
    drain,
    edit,
    make_workflow,
    save_rules,
)
from tests.integration.running import commit, files_on, git
from workflows.definition import StepSpec
from workflows.rules import RuleSpec
from workflows.traits import trait

BRANCH = "tickboard/shop/A"
PAYMENTS = "echo 1 > payments.py"


def merge_in(column):
    return StepSpec("merge", column, "Merge.", action="merge")


@pytest.fixture(autouse=True)
def workflows(api):
    steps = ["building", merge_in("merging")]
    columns = {"todo": QUEUE, "building": WIP, "merging": trait("merge"), "done": COMPLETE}
    make_workflow("quick", steps, **columns)
    make_workflow("planned", ["todo", *steps], **columns)


@pytest.fixture
def build(api, step):
    """Has A built and reviewed."""

    def build(script, **options):
        if not api.project.tasks.exists():
            add(api.project, "A", workflow="starter-merge", column="building")
        step(script, **options)
        assert step("true", **options)["awaiting_approval"]

    return build


@pytest.fixture
def approve(api):
    def approve():
        assert (
            api(
                "POST", "/tasks/A/approve", {"version": api.project.tasks.get(key="A").version}
            ).status_code
            == 200
        )
        drain()

    return approve


@pytest.fixture
def merges_only_once_approved(api, repo, step, approve):
    def check(name):
        api.project.tasks.update(retry_at=None)
        drain()
        assert (api.claim(), files_on(repo)) == (None, ["shared.txt"])
        assert api("GET", "/tasks/A").json()["awaiting_approval"]
        approve()
        assert (step()["column"], name in files_on(repo)) == ("done", True)

    return check


def set_aside(repo):
    [name] = git(repo, "branch", "--list", "--format=%(refname)", "tickboard-aside/*").split()
    return files_on(repo, name)


@pytest.mark.parametrize("committed", [True, False])
def test_what_is_added_after_the_report_is_set_aside(repo, build, step, approve, committed):
    build(PAYMENTS)
    worktree = repo.with_name("my shop.worktrees") / "shop/A"
    (worktree / "late.py").write_text("1\n")
    if committed:
        commit(worktree, "late.py", "1\n")
    approve()
    merged = step()
    assert (merged["column"], files_on(repo)) == ("done", ["payments.py", "shared.txt"])
    assert "late.py" in set_aside(repo)
    assert "aside as tickboard-aside/shop/A-" in merged["outputs"][-1]["text"]


@pytest.mark.parametrize(
    ("undo", "left"),
    [("HEAD~", ["good.py", "shared.txt"]), ("origin/main", ["shared.txt"])],
)
@pytest.mark.parametrize("on_the_other", [True, False])
def test_a_dropped_commit_comes_back_from_no_clone(
    api, repo, origin, other, build, step, approve, undo, left, on_the_other
):
    build("touch good.py; git add .; git commit -qm Good; touch bad.py", remote="origin")
    api("POST", "/tasks/A/send-back", {"note": "Drop that."})
    build(f"git reset -q --hard {undo}", remote="origin", at=other if on_the_other else repo)
    approve()
    assert (step(remote="origin")["column"], files_on(origin)) == ("done", left)


def test_a_plans_file_takes_no_review_away(api, repo, step, approve):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("docs", "planned", files=["*.md"])])
    add(api.project, "A")
    step("touch PLAN.md")
    task = step(PAYMENTS)
    while not (task["awaiting_approval"] or task["finished"]):
        task = step("true")
    assert files_on(repo) == ["shared.txt"]
    approve()
    assert (step()["column"], "payments.py" in files_on(repo)) == ("done", True)


def test_a_docs_task_that_edits_code_owes_the_review(api, step, merges_only_once_approved):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("docs", "quick", only_files=["docs/**"])])
    add(api.project, "A", files=["docs/a.md"])
    assert step("mkdir docs src; touch docs/a.md src/auth.py")["workflow"] == "quick"
    merges_only_once_approved("src/auth.py")


def test_a_merge_in_the_review_column_asks_first(api, step, merges_only_once_approved):
    steps = ["building", "review", merge_in("review")]
    make_workflow("one", steps, todo=QUEUE, building=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "A", workflow="one")
    step(PAYMENTS)
    step("true")
    merges_only_once_approved("payments.py")


def test_a_rule_that_hands_a_task_on_beyond_the_review(api, step, merges_only_once_approved):
    configure(api.project, default_workflow="quick")
    save_rules(api.project, [RuleSpec("risky", "starter-merge", labels=["risky"])])
    add(api.project, "A")
    assert step(PAYMENTS)["column"] == "merging"
    edit(api.project, "A", labels=["risky"])
    merges_only_once_approved("payments.py")


@pytest.mark.parametrize("remote", [None, "origin"])
def test_a_new_task_inherits_no_branch_with_its_key(
    api, repo, origin, build, step, approve, remote
):
    build("touch rejected.py", remote=remote)
    assert api("DELETE", "/tasks/A").status_code == 204
    build(PAYMENTS, remote=remote)
    approve()
    assert (step(remote=remote)["column"], files_on(repo)) == (
        "done",
        ["payments.py", "shared.txt"],
    )
    assert "rejected.py" in set_aside(repo)


def test_a_merge_beside_the_build_waits_for_the_files_that_really_changed(
    api, step, merges_only_once_approved
):
    save_rules(api.project, [RuleSpec("code", files=["*.py"], approval=True)])
    steps = ["building", merge_in("building")]
    make_workflow("one", steps, todo=QUEUE, building=WIP, done=COMPLETE)
    add(api.project, "A", workflow="one")
    step(PAYMENTS)
    merges_only_once_approved("payments.py")


def test_a_dependent_is_told_of_code_that_was_never_merged(api, step, approve):
    add(api.project, "A", workflow="starter-agent", column="building")
    add(api.project, "B", workflow="quick", depends_on=["A"])
    step(PAYMENTS)
    step("true")
    approve()
    assert f"commits on {BRANCH} that were never merged" in step("cat")["outputs"][0]["text"]


def test_a_commit_that_was_taken_off_the_base_and_so_never_shown(repo, build, step, approve):
    git(repo, "switch", "-c", "mine")
    commit(repo, "unseen.py", "1\n")
    build(PAYMENTS)
    approve()
    git(repo, "reset", "--hard", "HEAD~")
    held = step()
    assert (held["finished"], held["failures"]) == (False, 0)
    assert ("Write unseen.py" in held["last_error"], files_on(repo, "@")) == (True, ["shared.txt"])
