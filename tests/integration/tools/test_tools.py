"""`--use`, on what Claude Code 2.1.358 and Codex 0.177.4 printed against a mock of their server.

The recordings are without ids, times and Claude's counts of tokens. Their folder is renamed.
"""

import time
from pathlib import Path

import pytest

from scheduling.agents import work
from scheduling.client.runner.streak import ERRORS_EXCUSED
from scheduling.client.runner.tools import Claude, Codex, Price
from scheduling.models import Event
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import add
from tests.integration.running import executor_in, make_repository, runner, work_once

PRINTED = Path(__file__).with_name("printed")
PRICE = Price(1.25, 10, 0.125)


@pytest.fixture(autouse=True)
def task(api):
    return add(api.project, "A", column="doing")


def replaying(api, name, status, tool=None, **options):
    """The tool also echoes its brief on standard error."""
    tool = tool or (Claude() if name.startswith("claude") else Codex(PRICE))
    return runner(
        api, f"cat >&2; cat '{PRINTED / name}.jsonl'; exit {status}", tool=tool, **options
    )


@pytest.mark.parametrize(
    ("name", "tool", "cost"),
    [
        ("claude-success", Claude(), 0.012),
        ("codex-success", Codex(PRICE), (400 * 1.25 + 200 * 10 + 1600 * 0.125) / 10**6),
        ("codex-success", Codex(), None),
    ],
)
def test_the_answer_and_the_cost_are_read(api, name, tool, cost):
    task = work_once(api, replaying(api, name, 0, tool))
    assert (task["column"], task["outputs"][0]["text"]) == ("done", "Wrote the file.")
    assert (Event.objects.get(kind="output").cost, task["cost_unknown"]) == (cost, cost is None)


def test_the_log_is_in_words(api):
    work_once(api, replaying(api, "claude-success", 0))
    assert "> Bash echo hi > hi.txt\nWrote the file.\n" in api("GET", "/tasks/A/log").json()["log"]


@pytest.mark.parametrize(
    ("name", "needs_person"),
    [
        ("claude-rate-limit", False),
        ("claude-server-error", False),
        ("claude-connection-refused", False),
        ("claude-key-refused", True),
        ("claude-no-credit", True),
        ("codex-rate-limit", False),
        ("codex-server-error", False),
        ("codex-at-capacity", False),
        ("codex-no-credit", False),
        ("codex-spend-cap", False),
        ("codex-key-refused", True),
    ],
)
def test_an_error_of_the_tool_rests_the_runner_and_is_no_failure(api, name, needs_person):
    running = replaying(api, name, 1)
    task = work_once(api, running)
    assert (task["failures"], task["finished"], running.streak.resting) == (0, False, True)
    assert tasks_needing_a_person().exists() == needs_person
    assert task["cost_unknown"] == name.startswith("codex")
    assert "How to report" not in task["last_error"]


def test_errors_that_go_on_call_a_person_and_then_count(api):
    running, seen = replaying(api, "codex-too-long", 1), []
    for _ in range(ERRORS_EXCUSED + 1):
        failures = work_once(api, running)["failures"]
        seen.append((failures, tasks_needing_a_person().exists()))
    assert seen == [(0, False)] * 2 + [(0, True)] * 3 + [(1, False)]


def test_what_claude_lays_on_the_task_is_a_failure(api):
    running = replaying(api, "claude-too-long", 1)
    assert (work_once(api, running)["failures"], running.streak.resting) == (1, False)


@pytest.mark.parametrize(
    ("name", "now", "hours"),
    [
        ("claude-usage-limit", 1798916659 - 4 * 3600, 4),
        ("codex-usage-limit", (2027, 1, 2, 15, 5, 0, 0, 0, -1), 4),
        ("codex-usage-limit-for-days", (2027, 1, 3, 21, 5, 0, 0, 0, -1), 10),
    ],
)
def test_a_limit_is_waited_out(api, monkeypatch, name, now, hours):
    if isinstance(now, tuple):
        now = time.mktime(now)
    monkeypatch.setattr(time, "time", lambda: now)
    running = replaying(api, name, 1)
    assert work_once(api, running)["failures"] == 0
    assert running.streak.seconds_left == pytest.approx(hours * 3600, abs=60)


@pytest.mark.parametrize(
    ("tool", "script", "cost", "unknown"),
    [
        (Claude(), f"trap \"cat '{PRINTED}/claude-interrupted.jsonl'; exit\" INT", 0.006, False),
        (Codex(PRICE), f"cat '{PRINTED}/codex-interrupted.jsonl'", 0, True),
    ],
)
def test_a_run_that_times_out_has_its_cost_or_an_unknown_one(api, tool, script, cost, unknown):
    task = work_once(api, runner(api, f"{script}; sleep 60", timeout=0.5, tool=tool))
    assert (task["failures"], task["cost"], task["cost_unknown"]) == (1, cost, unknown)


def test_the_reviewer_sees_what_claude_was_refused_though_a_later_step_reports(
    api, admin_client, tmp_path, task
):
    task.delete()
    task = add(api.project, "A", workflow="starter-merge", column="building")
    executor = executor_in(make_repository(tmp_path / "shop"))
    for name in ("claude-denied", "claude-success"):
        reported = work_once(api, replaying(api, name, 0, executor=executor))
    assert "refused to do: Write .vscode/settings.json" in reported["outputs"][0]["text"]
    assert work.branch_of(task).permission_denials == ["Write .vscode/settings.json"]
    page = admin_client.get(f"/admin/workflows/task/{task.pk}/change/").text
    assert "<code>Write .vscode/settings.json</code>" in page


@pytest.mark.parametrize("tool", [Claude(), Codex()])
def test_a_tool_that_reports_nothing_finishes_nothing(api, tool):
    task = work_once(api, runner(api, "true", tool=tool))
    assert (task["finished"], task["last_error"].endswith("printed no result.")) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "ours"),
    [
        (["-m", "x", "--skip-git-repo-check"], True),
        (["-c", "sandbox_workspace_write.network_access=true"], True),
        (["-sread-only"], False),
        (["--sandbox=danger-full-access"], False),
        (["--dangerously-bypass-approvals-and-sandbox"], False),
        (["-c", 'sandbox_mode="read-only"'], False),
    ],
)
def test_the_users_sandbox_replaces_ours(arguments, ours):
    assert ("workspace-write" in Codex().command(arguments)) == ours
