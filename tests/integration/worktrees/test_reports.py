"""The diff that the runner reports, and the check that it runs before anybody looks."""

import pytest

from scheduling import texts
from scheduling.admin.tasks.diff_size import annotate_diff_size
from scheduling.client import words
from tests.integration.running import commit, files_on, git

WRITE = "echo mine > new.txt"


def diff_of(api):
    return api("GET", "/tasks/A/diff").json()


def counts(api):
    return {f["path"]: (f["added"], f["removed"], f["shown"]) for f in diff_of(api)["files"]}


def test_a_long_lock_file_hides_no_source(api, step, task):
    step("seq -f '%090g' 2600 > package-lock.json; mkdir src; seq 14 > src/payment.py")
    assert counts(api) == {"package-lock.json": (2600, 0, True), "src/payment.py": (14, 0, True)}
    assert diff_of(api)["diff"].endswith("+13\n+14\n")


def test_past_the_limit_generated_files_are_left_out_and_then_the_largest(
    api, admin_client, repo, step, task
):
    commit(repo, ".gitattributes", "made.js linguist-generated\n")
    lines = {"huge": 250_000, "large": 12_000, "uv.lock": 9_500, "made.js": 9_500, "small": 1}
    step("; ".join(f"seq -f '%099g' {count} > {name}" for name, count in lines.items()))
    shown = ("large", "small")
    assert counts(api) == {name: (count, 0, name in shown) for name, count in lines.items()}
    diff = diff_of(api)["diff"]
    assert (diff.count("diff --git"), len(diff) <= texts.MAX_DIFF) == (2, True)
    assert list(words.diff_warnings(diff_of(api))) == [
        "Left out of the diff for their size: huge, made.js, uv.lock",
        f"This is not all of the change. To see it, run: git diff main...{diff_of(api)['commit']}",
    ]
    generated = [each["path"] for each in diff_of(api)["files"] if each["generated"]]
    assert generated == ["made.js", "uv.lock"]
    annotate_diff_size([task])
    assert task.diff_size == "+281,001 \N{MINUS SIGN}0 in 5 files"
    assert 'id="left-out"' in admin_client.get(f"/admin/workflows/task/{task.pk}/review/").text


def test_odd_files_are_counted_whatever_the_config(api, repo, step, task):
    for name in ("link", "mode"):
        commit(repo, name, f"{name}\n")
    git(repo, "config", "diff.noprefix", "true")
    step(
        r"git mv shared.txt moved.txt; ln -sf mode link; chmod +x mode; printf 'a\0b' > binary; "
        r"""echo 'diff --git a/x b/x' > "$(printf 'a\tb')"; touch empty"""
    )
    added = {path: each[0] for path, each in counts(api).items() if each[2]}
    assert added == {"a\tb": 1, "binary": 0, "empty": 0, "link": 1, "mode": 0, "moved.txt": 0}
    assert "diff --git a/shared.txt b/moved.txt" in diff_of(api)["diff"]


def test_a_step_whose_check_fails_is_sent_back_before_any_review(api, repo, step, task):
    check = "echo litter | tee report.xml shared.txt; ! grep -s wrong new.txt"
    failed = step("echo wrong > new.txt", check=check)
    assert (failed["column"], failed["failures"]) == ("build", 0)
    assert failed["notes"][0]["text"].endswith("wrong")
    assert diff_of(api)["check"] == {"commit": failed["commit"], "passed": False}
    assert step("true", check=check)["column"] == "build"
    passed = step(WRITE, check=check)
    assert diff_of(api)["check"] == {"commit": passed["commit"], "passed": True}
    assert diff_of(api)["changed_files"] == ["new.txt"]
    assert files_on(repo, passed["commit"]) == ["new.txt", "shared.txt"]


@pytest.mark.parametrize(("script", "runs"), [("true", 1), ("touch more.txt", 2)])
def test_the_check_runs_again_only_for_another_tip(api, tmp_path, step, task, script, runs):
    check = f"echo >> '{tmp_path}/runs'"
    step(WRITE, check=check)
    api("POST", "/tasks/A/send-back", {"note": "Again."})
    step(script, check=check)
    assert (tmp_path / "runs").read_text() == "\n" * runs


def test_a_check_that_the_base_fails_too_sends_nothing_back(api, step, task):
    built = step(WRITE, check="exit 1")
    assert (built["column"], diff_of(api)["check"]["passed"]) == ("merge", False)
    assert "fails on main without this task" in built["outputs"][0]["text"]
