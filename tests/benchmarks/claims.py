"""What an agent's poll costs."""

import time
from functools import partial
from statistics import median

from scheduling.agents.tokens import issue_token
from scheduling.models import SchedulerState
from scheduling.tick import run_tick
from tests.benchmarks import seeding
from tests.benchmarks.backlog import LONG, SHORT, Api, compare, seconds
from tests.factories import add, configure, drain, keys
from tests.installation import eventually
from workflows.models import Column, TaskWorkflowSelection


def idle_projects(site):
    boards = seeding.projects(2_000)
    seeding.fill(boards, 50)  # all in their queues, where no agent can claim them
    site.http.headers["Authorization"] = f"Bearer {issue_token('bench', boards)[1]}"
    site.start("up", "--only", "web", "--port", site.port)
    eventually(lambda: site.url in site.log.read_text())

    def poll():
        started = time.perf_counter()
        assert site.http.post("/api/v1/claims").status_code == 204
        return time.perf_counter() - started

    first, next_one = [], []
    for _ in range(15):
        SchedulerState.objects.update(drained=False)  # as a sweep's ticks leave them
        first.append(poll())
        next_one.append(poll())
    return {"idle_claim_s": median(first), "idle_claim_again_s": median(next_one)}


def other_kinds(site):
    """Plain tasks are planned from behind 100 or 50,000 that need another kind of agent."""
    boards = seeding.projects(2)
    todo = Column.objects.get(workflow__key="starter-agent", key="todo")
    for board, size in zip(boards, (SHORT, LONG), strict=True):
        seeding.fill([board], size)
        board.tasks.update(column=todo, needs="gpu", priority=1)
        configure(board, default_workflow="starter-agent")
        TaskWorkflowSelection.objects.all().delete_unannounced()
        add(board, *keys(60, "PLAIN"))
        run_tick(board.pk)
        drain()
    seeding.analyse()

    def claim(api, turn, **body):
        return seconds(lambda: api.send("post", f"/projects/{api.project.key}/claims", **body))

    apis = [Api(board) for board in boards]
    figures = compare("routed", claim, *apis, turns=25)
    return figures | compare("routed_has", partial(claim, has=["careful"]), *apis, turns=25)
