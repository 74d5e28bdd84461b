"""What people and agents do all day, through a real server and the commands."""

import asyncio
import time

from mcp import Client, StdioServerParameters

TASK = "T0-4999"  # at the back of the queue, in the project "p0"


def measure(site):
    times = {
        "explain": best(lambda: site.run("explain", "p0", TASK), 3),
        "export": best(lambda: site.run("export_tasks", "p0", "tasks.csv"), 2),
    }
    site.up()
    api = site.api("p0")
    env = {"TICKBOARD_TOKEN": api.token, "TICKBOARD_URL": site.url}

    def request(method, path, **fields):
        return best(lambda: api.request(method, path, json=fields or None).raise_for_status(), 9)

    times |= {
        "get_task": request("GET", f"/tasks/{TASK}"),
        "get_tasks": request("GET", "/tasks"),
        "task_show": best(lambda: site.run("task", "show", f"p0/{TASK}", **env), 3),
        "mcp": best(lambda: asyncio.run(_list_by_mcp(site, env)), 2),
        "patch_task": request("PATCH", f"/tasks/{TASK}", priority="low"),
        "post_task": request("POST", "/tasks", title="One more"),
    }
    site.stop()
    return times


def best(action, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


async def _list_by_mcp(site, env):
    program, *args = site.command
    server = StdioServerParameters(command=program, args=[*args, "mcp"], env=site.env | env)
    async with Client(server) as client:
        answer = await client.call_tool("list_tasks", {"project": "p0"})
    assert "p0/T0-" in answer.content[0].text
