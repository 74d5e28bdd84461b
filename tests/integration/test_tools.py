"""`--use`. The outputs are cut from those of Claude Code 2.1.358 and Codex 0.177.3."""

import json
import shlex

import pytest

from scheduling.client.runner.tools import Claude, Codex
from scheduling.models import Event
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import add
from tests.integration.running import runner, work_once
from workflows.selection import SelectionCache


def claude(result, status=None, *, failed=True, cost=0):
    report = {"type": "result", "subtype": "success", "is_error": failed, "result": result}
    return [report | {"api_error_status": status, "total_cost_usd": cost}]


def codex_failure(message):
    return [
        {"type": "turn.started"},
        {"type": "error", "message": message},
        {"type": "turn.failed", "error": {"message": message}},
    ]


CODEX_SUCCESS = [
    {"type": "item.completed", "item": {"type": "error", "message": "Model metadata not found."}},
    {"type": "turn.started"},
    {"type": "item.completed", "item": {"type": "command_execution", "exit_code": 0}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Wrote hello.txt."}},
    {"type": "turn.completed", "usage": {"input_tokens": 2000, "output_tokens": 400}},
]


def run(api, tool, printed, status):
    """The tool also echoes its brief on standard error."""
    add(api.project, "A", column="doing")
    lines = shlex.quote("\n".join(map(json.dumps, printed)))
    running = runner(api, f"cat >&2; printf '%s' {lines}; exit {status}", tool=tool)
    return work_once(api, running), running.streak.resting


@pytest.mark.parametrize(
    ("tool", "printed", "cost"),
    [
        (Claude(), claude("Wrote hello.txt.", failed=False, cost=0.016), 0.016),
        (Codex((1.25, 10)), CODEX_SUCCESS, 0.0065),
        (Codex(), CODEX_SUCCESS, None),
    ],
)
def test_the_answer_and_the_cost_are_read(api, tool, printed, cost):
    task, _ = run(api, tool, printed, 0)
    assert (task["column"], task["outputs"][0]["text"]) == ("done", "Wrote hello.txt.")
    assert Event.objects.get(kind="output").cost == cost


@pytest.mark.parametrize(
    ("tool", "printed", "needs_person"),
    [
        (Claude(), claude("API Error: Request rejected (429) · Rate limit reached", 429), False),
        (Claude(), claude("Invalid API key · Fix external API key", 401), True),
        (Claude(), claude("Credit balance is too low", 400), True),
        (Claude(), claude("Limit reached · /login to switch accounts", 429), False),
        (Claude(), claude("Not logged in · Please run /login"), True),
        (Codex(), codex_failure("exceeded retry limit, last status: 429 Too Many Requests"), False),
        (Codex(), codex_failure("unexpected status 401 Unauthorized: invalid key"), True),
        (Codex(), codex_failure("Quota exceeded. Check your plan and billing details."), True),
        (Codex(), codex_failure("You\u2019ve hit your usage limit. Try again later."), False),
    ],
)
def test_a_limit_rests_the_runner_and_a_refused_key_calls_a_person_too(
    api, tool, printed, needs_person
):
    task, resting = run(api, tool, printed, 1)
    assert (task["failures"], task["finished"], resting) == (0, False, True)
    assert tasks_needing_a_person(SelectionCache()).exists() == needs_person


@pytest.mark.parametrize(
    ("tool", "printed"),
    [(Claude(), claude("Bad thing", 400, cost=2)), (Codex(), codex_failure("Bad thing"))],
)
def test_any_other_error_is_a_failure_without_the_brief(api, tool, printed):
    task, resting = run(api, tool, printed, 1)
    assert (task["failures"], task["last_error"], resting) == (1, "exit code 1\nBad thing", False)
    assert Event.objects.get(kind="failed").cost == printed[0].get("total_cost_usd")


@pytest.mark.parametrize("tool", [Claude(), Codex()])
def test_a_tool_that_reports_nothing_finishes_nothing(api, tool):
    task, _ = run(api, tool, [], 0)
    assert (task["failures"], task["last_error"].endswith("printed no result.")) == (1, True)
