"""`tickboard task` and `tickboard mcp`, with no home folder, against a real server."""

import asyncio
import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.core.management import get_commands
from mcp import Client, StdioServerParameters

from config.usage import COMMANDS
from tests.installation import eventually

DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new \x1b[2J\n"


@pytest.fixture
def lead(site, shop):
    """The environment of a lead's own machine. The task shop/1 awaits their approval."""
    site.up()
    task = {"title": "Fix \x1b]0;x\x07 \x9b it", "workflow": "starter-agent", "column": "review"}
    assert shop.post("/tasks", json=task).status_code == 201
    lease = shop.post("/claims").json()["lease"]
    report = {"output": "Ready.", "commit": "c1", "diff": DIFF + "+more\n" * 9_000}
    assert shop.post(f"/claims/{lease}/finish", json=report).status_code == 200
    return {
        "TICKBOARD_URL": site.url,
        "TICKBOARD_TOKEN": shop.token,
        "TICKBOARD_HOME": "/nowhere/at/all",
    }


def on_a_terminal(site, env, *args, typed=""):
    ours, theirs = pty.openpty()
    env = site.env | env | {"TERM": "xterm", "NO_COLOR": ""}
    os.write(ours, typed.encode())
    with subprocess.Popen([*site.command, *args], env=env, stdin=theirs, stdout=theirs):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):  # Linux ends it so
            while chunk := screen.read(65_536):
                shown += chunk
    return shown.decode()


@pytest.mark.journey
def test_a_day_in_the_terminal(site, lead):
    def task(*args):
        return site.run("task", *args, **lead)

    added = json.loads(task("add", "shop", "Next", "--label", "a", "--depends-on", "1", "--json"))
    assert (added["key"], added["labels"], added["depends_on"]) == ("2", ["a"], ["1"])
    assert [each["key"] for each in json.loads(task("list", "--needs-person", "--json"))] == ["1"]
    piped = task("list") + task("list", "--json") + task("show", "shop/1") + task("diff", "shop/1")
    assert not {"\x1b", "\x07", "\x9b"} & set(piped)
    assert all(words in piped for words in ("Depends on task 1", "Ready.", "\n-old\n"))
    screen = on_a_terminal(site, lead, "task", "diff", "shop/1")
    assert ("\x1b[31m-old" in screen, "\x1b[2J" in screen) == (True, False)
    assert "\x1b[33m" in on_a_terminal(site, lead, "task", "list")

    for args, refusal in [
        (("approve", "shop/1", "--version", "1"), "changed"),
        (("approve", "shop/1"), "must name the commit"),
        (("approve", "shop/1", "--commit", "c0"), "is at c1"),
        (("approve", "shop/2"), "does not await approval"),
        (("send-back", "shop/1", " "), "say what should change"),
        (("show", "1"), "PROJECT/KEY"),
        (("show", "other/1"), 'no project "other"'),
    ]:
        refused = site.attempt("task", *args, **lead)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1), refused.stderr
        assert refusal in refused.stderr
    assert "Cancelled by" in task("cancel", "shop/2", "Not needed")
    task("add", "shop", "Whole", "--epic")
    task("add", "shop", "Part", "--parent", "3")
    assert [each["key"] for each in json.loads(task("list", "--parent", "3", "--json"))] == ["4"]
    task("cancel", "shop/3", "--children")
    assert "Cancelled by" in task("show", "shop/4")
    declined = on_a_terminal(site, lead, "task", "approve", "shop/1", typed="\n")
    assert ("commit c1" in declined, "Finished" in task("show", "shop/1")) == (True, False)
    on_a_terminal(site, lead, "task", "approve", "shop/1", typed="y\n")
    eventually(lambda: "Finished" in task("show", "shop/1"))


def test_an_assistant_gets_the_tools_that_its_token_allows(site, lead):
    def connect(**env):
        program, *args = site.command
        env = site.env | lead | env
        return Client(StdioServerParameters(command=program, args=[*args, "mcp"], env=env))

    async def day():
        async with connect() as client:
            assert client.server_info.version

            async def call(tool, **arguments):
                result = await client.call_tool(tool, {"project": "shop", **arguments})
                return result.is_error, result.content[0].text

            assert "shop/2 is in" in (await call("add_task", title="Next", labels=["a"]))[1]
            failed, why = await call("add_task", title="Later", dependencies=["2"])
            assert failed
            assert 'no argument "dependencies"' in why
            assert "Paused" in (await call("edit_task", key="2", paused=True))[1]
            assert (await call("list_tasks", needs_person=True))[1].count("shop/") == 2
            _, diff = await call("task_diff", key="1")
            assert len(diff) < 20_000
            assert "more characters, from offset=14000]" in diff
            assert json.loads((await call("show_figures", kind="spend"))[1])[0]["name"] == "shop"
            assert (await call("approve_task", key="1"))[0], "it takes a version"
            failed, why = await call("approve_task", key="1", version=1)
            assert (failed, "changed" in why) == (True, True)
            _, shown = await call("show_task", key="1")
            version = int(shown.split("Version: ")[1].split()[0])
            assert not (await call("approve_task", key="1", version=version))[0]
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            assert (hints["approve_task"].destructive_hint, len(hints)) == (True, 13)
            assert "Cancelled" in (await call("cancel_task", key="2"))[1]
        reader = site.run("token", "shop", "eyes", "--can", "read").strip()
        async with connect(TICKBOARD_TOKEN=reader) as client:
            tools = (await client.list_tools()).tools
            assert [tool.annotations.read_only_hint for tool in tools] == [True] * 5

    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread
        pool.submit(asyncio.run, day()).result()
    assert site.api("shop").get("/tasks/1").json()["approved"]["commit"] == "c1"


def test_the_help_leads_with_each_of_our_commands(site):
    ours = {name for name, app in get_commands().items() if app in ("scheduling", "config")}
    assert {name for group in COMMANDS.values() for name in group} == ours
    printed = site.run("--help", TICKBOARD_HOME="/nowhere/at/all")
    assert ("  task " in printed, "flush" in printed) == (True, False)
    assert "flush" in site.run("help", "--commands")
