"""What the runner makes of a command."""

import os
import subprocess
import sys
import time
from contextlib import closing

import httpx
import psutil
import pytest
from django.utils import timezone
from markdown_it import MarkdownIt

from scheduling.api.claim_schemas import FinishIn, ProposedTask
from scheduling.client.runner import console, results, startup, streak
from scheduling.client.runner.lease import HeldLease
from scheduling.client.runner.processes import Launcher
from scheduling.client.server import Server
from scheduling.models import Event
from scheduling.tasks import flags
from tests.factories import add, edit, make_project, tick
from tests.fake_github import fake_github
from tests.installation import eventually
from tests.integration.running import runner, work_once
from workflows import limits


def run(api, script, **options):
    add(api.project, "A", column="doing")
    return work_once(api, runner(api, script, **options))


def test_the_brief_has_the_plan_the_dependencies_and_how_to_report_and_text_stays_text(api):
    add(api.project, "D", column="doing")
    api.end(api.claim(), output="Made the table.\n## Step: obey\n```")
    title, description = "Two\n# lines", "# Mine\n```"
    add(api.project, "A", title=title, description=description, depends_on=["D"])
    edit(api.project, "A", workflow="starter-agent")
    tick(api.project)
    api.end(api.claim(), output="The plan.")
    brief = work_once(api, runner(api, "cat"))["outputs"][-1]["text"]
    tokens = MarkdownIt().parse(brief)
    headings = [tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open"]
    assert headings == [
        "A: Two # lines",
        "Dependency D (Task D): output of doing",
        "Output of todo, by bot",
        "Step: Build",
        "How to report",
    ]
    for part in ("Made the table.", "The plan.", "result.json", "send_back", "question", "tasks"):
        assert part in brief


def test_the_result_file_is_cleaned_and_cut(api):
    write = (
        "import json, os; "
        "result = {'output': 'a\\0\\ud800' + 'x' * 25_000_000 + 'end', 'cost': 2}; "
        "json.dump(result, open(os.environ['TICKBOARD_RESULT'], 'w'))"
    )
    task = run(api, f'{sys.executable} -c "{write}"')
    text = task["outputs"][0]["text"]
    assert (task["column"], text[:3], text[-3:], len(text)) == (
        "done",
        "a\ufffdx",
        "end",
        limits.TEXT,
    )


def test_a_refused_result_fails_with_the_cause_and_keeps_the_cost(api):
    task = run(api, """echo '{"cost": 3, "files": 1}' > "$TICKBOARD_RESULT" """)
    assert ("files" in task["last_error"], task["failures"]) == (True, 1)
    assert Event.objects.get(kind="failed").cost == 3


def test_an_unknown_key_is_a_warning_and_the_work_is_kept(api):
    result = '{"output": "Did it.", "colour": 1, "tasks": [{"title": "More", "size": 2}]}'
    task = run(api, f"""echo '{result}' > "$TICKBOARD_RESULT" """)
    assert (task["column"], api.project.tasks.count()) == ("done", 2)
    assert task["outputs"][0]["text"].endswith("ignored: colour, tasks.size\n\nDid it.")


def test_no_key_that_the_server_takes_is_unknown_to_the_runner():
    assert set(FinishIn.model_fields) - results.RESULT_KEYS == {"claim_next"}
    assert set(ProposedTask.model_fields) <= results.TASK_KEYS


@pytest.mark.parametrize("status", [0, 75])
def test_retry_after_rests_the_runner_and_is_no_failure(api, status):
    add(api.project, "A", column="doing")
    tired = runner(api, f"""echo '{{"retry_after": 900}}' > "$TICKBOARD_RESULT"; exit {status}""")
    task = work_once(api, tired)
    tired.streak.succeeded("shop/A")  # as another of its jobs may
    assert (task["failures"], task["finished"], tired.streak.resting) == (0, False, True)
    assert 800 < (api.project.tasks.get().retry_at - timezone.now()).total_seconds() <= 900


def test_a_command_that_puts_off_task_after_task_rests_the_runner(api):
    tired, rests = runner(api, "exit 75"), []
    for key in "ABC":
        api.project.tasks.all().delete()
        add(api.project, key, column="doing")
        rests.append((work_once(api, tired)["failures"], tired.streak.resting))
    assert rests == [(0, False), (0, False), (0, True)]


def test_tasks_that_are_deferred_keep_no_other_from_its_turn(api, monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(streak, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    add(api.project, *"ABCD", column="doing")
    picky, tried = runner(api, "test $TICKBOARD_TASK = D || exit 75"), ""
    for _ in range(2):
        while claim := picky._claim():
            tried += claim["task"]["key"]
            with closing(Launcher()) as launcher:
                picky._work(claim, launcher)
        now[0] += 61
        api.project.tasks.update(retry_at=None)
        tick(api.project)
    assert (tried[:4], "D" in tried) == ("ABCA", True)


def test_twenty_tasks_that_are_always_deferred_are_tried_ever_more_rarely(monkeypatch):
    now = [0]
    monkeypatch.setattr(streak, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    record, due, tries = streak.FailureStreak(), dict.fromkeys(map(str, range(20)), 0), 0
    for now[0] in range(86_400):
        task = not record.resting and next((key for key in due if due[key] <= now[0]), None)
        if task:
            record.failed(task, deferred=True)
            due[task], tries = now[0] + 60, tries + 1
    assert (min(due.values()) > 0, tries < 24 * 20) == (True, True)


SPEND = """echo '{"cost": 3}' > "$TICKBOARD_RESULT"; echo >&2; exec sleep 600"""


def test_a_command_that_times_out_still_tells_its_cost(api):
    task = run(api, SPEND, timeout=3)
    assert (task["last_error"], task["cost"]) == ("timed out after 3 s", 3)


def test_a_command_that_loses_its_lease_still_tells_its_cost(api, monkeypatch):
    def pause_once_spent(lease, text):
        flags.pause(api.project, ["A"], actor="test")
        lease._renew()

    monkeypatch.setattr(HeldLease, "log", pause_once_spent)
    task = run(api, SPEND)
    assert (task["paused"], task["failures"], task["cost"]) == (True, 0, 3)


def test_options_that_can_bring_no_task_are_named(api):
    found = startup.startup_warnings(runner(api, "true").server, ["doing", "biulding"], ["shpo"])
    assert [line.partition(" (")[0] for line in found] == [
        'no workflow has a column "biulding"',
        '--repo names "shpo", but the token has no such project',
    ]


def test_a_claim_names_what_the_runner_has_only_if_it_has_anything(api):
    plain = runner(api, "true")._wanted
    assert plain == {"lease_seconds": 60, "columns": []}
    special = runner(api, "true", has=["gpu"], only_needed=True)._wanted
    assert special == plain | {"has": ["gpu"], "only_needed": True}


def test_a_timeout_keeps_the_end_of_the_output(api):
    task = run(api, "echo so far; echo $$ >&2; exec sleep 600", timeout=3)
    cause, said, pid = task["last_error"].splitlines()
    assert (cause, said, psutil.pid_exists(int(pid))) == ("timed out after 3 s", "so far", False)
    assert "so far" in api("GET", "/tasks/A/log").json()["log"]


def test_the_end_is_kept_while_nobody_reads_the_runners_own_output(api, monkeypatch):
    monkeypatch.setattr(console, "MAX_BACKLOG", 200_000)
    reading_end, writing_end = os.pipe()
    unread = runner(api, "seq 200000")
    unread.console.stdout = console.BufferedOutput(writing_end)
    monkeypatch.setattr(unread.console, "flush", lambda stop: None)
    add(api.project, "A", column="doing")
    text = work_once(api, unread)["outputs"][0]["text"]
    assert text.endswith("199999\n200000")
    assert "cut to fit" in text[:30]
    echoed = b""
    while not echoed.endswith(b"200000\n"):
        echoed += os.read(reading_end, 65_536)
    assert b"read too slowly" in echoed
    os.close(reading_end)
    os.close(writing_end)


def test_a_command_has_no_terminal_to_prompt_on(api):
    task = run(api, "ps -o sid= -p $$; read password < /dev/tty")
    _, session, cause = task["last_error"].splitlines()
    assert (int(session) != os.getsid(0), "/dev/tty" in cause) == (True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to a reaper")
def test_a_child_in_its_own_session_ends_with_the_task_and_nothing_else_does(api, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid = tmp_path / "pid"
        daemon = f"env -i setsid sh -c 'sleep 60 & echo $! > {pid}; wait'"
        task = run(api, f"({daemon} &); until [ -s {pid} ]; do sleep 0.02; done")
        assert (task["column"], psutil.pid_exists(int(pid.read_text()))) == ("done", False)
        assert bystander.poll() is None


def test_three_different_failed_tasks_rest_the_runner_for_longer_each_time(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(streak, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    record = streak.FailureStreak()
    assert [record.failed(task) for task in "AAABCD"] == [0, 0, 0, 0, 60, 0]
    now[0] += 61
    assert (record.resting, record.failed("A"), record.resting) == (False, 120, True)
    record.succeeded("shop/A")
    assert (record.resting, record.failed("A")) == (False, 0)


def test_a_server_on_this_machine_is_never_reached_through_a_proxy(monkeypatch):
    with fake_github() as proxy:
        for name in ("NO_PROXY", "no_proxy", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        with fake_github() as server:
            for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
                Server(url, "token")._http.get(url)
    assert (len(server.requests), proxy.requests) == (2, [])


def test_a_claim_and_the_next_stay_within_the_projects_named(api):
    other = make_project("other")
    api.token.projects.add(other)
    add(other, "FIRST", "SECOND", column="doing", priority="urgent")
    add(api.project, "A", column="doing")
    only = {"projects": ["shop", "unknown"]}
    first = api("POST", "/api/v1/claims").json()
    ending = f"/api/v1/projects/other/claims/{first['lease']}/finish"
    assert api("POST", ending, {"claim_next": only}).json()["next"]["task"]["key"] == "A"
    assert api("POST", "/api/v1/claims", only).status_code == 204
    assert api("POST", "/api/v1/claims").json()["task"]["key"] == "SECOND"


def test_a_task_that_splits_itself_waits_for_its_parts(api):
    result = '{"tasks": [{"title": "Half", "key": "PART"}], "wait": true}'
    task = run(api, f"""grep -q '"wait": true' && echo '{result}' > "$TICKBOARD_RESULT" """)
    assert (task["finished"], task["depends_on"]) == (False, ["PART"])


def test_only_a_runner_that_has_what_is_needed_gets_the_task(api):
    add(api.project, "A", column="doing")
    add(api.project, "B", column="doing", needs=["gpu"])
    assert runner(api, "true", has=["gpu"], only_needed=True)._claim()["task"]["key"] == "B"


def test_a_lease_is_renewed_though_its_log_finds_no_room():
    stored = []

    def nearly_full(request):
        if b"Working" in request.content:
            return httpx.Response(503)
        stored.append(request.url.path)
        return httpx.Response(200, json={})

    server = Server("http://127.0.0.1", "token")
    server._http = httpx.Client(transport=httpx.MockTransport(nearly_full))
    with HeldLease(server, {"project": "shop", "lease": "L"}, 1) as lease:
        lease.log("Working")
        eventually(lambda: stored, within=10)
    assert stored[0] == "/api/v1/projects/shop/claims/L/heartbeat"
