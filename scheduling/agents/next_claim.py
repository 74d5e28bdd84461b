"""Finishing one task and claiming the next, in one request."""

from dataclasses import replace

from scheduling.agents import claims, leases
from scheduling.agents.claims import Claim, ClaimRequest
from scheduling.agents.leases import Extras
from scheduling.agents.reports import Report
from scheduling.agents.tokens import Agent
from scheduling.models import Lease
from scheduling.tick import tick_now
from scheduling.tick.wakes import wake
from workflows.locks import is_busy
from workflows.selection import SelectionCache


def finish_and_claim(
    agent: Agent, lease: Lease, report: Report, extras: Extras, wanted: ClaimRequest
) -> Claim | None:
    """A repeat is answered with what the first request claimed."""
    # The finish may make work in its project, whatever was known when the token was looked up.
    agent = replace(agent, drained={**agent.drained, lease.project_id: ""})
    found = None
    if wanted.worth_a_look(agent) == [lease.project_id] and is_busy(lease.project_id):
        found = _in_one_turn(agent, lease, report, extras, wanted)
    elif not leases.finish(lease, report, extras, actor=agent.name):
        found = claims.claim_that_followed(lease)
    return found or claims.claim(agent, wanted)


def _in_one_turn(
    agent: Agent, lease: Lease, report: Report, extras: Extras, wanted: ClaimRequest
) -> Claim | None:
    """For agents that queue for a project's lock. Their finishes share one queued tick.

    Only an agent that would otherwise go without work ticks at once.
    """
    selections = SelectionCache()
    with leases.reporting(lease, extras, agent.name):
        kind = leases.record_finish(lease, report, extras, actor=agent.name)
        if kind is None:
            return claims.claim_that_followed(lease)
        assert lease.task_id is not None
        taken = claims.take(lease.project, agent, wanted, selections)
        if taken is None:
            tick_now(lease.project, kind, [lease.task_id])
            return None
        wake(lease.project, kind, [lease.task_id])
    return claims.describe(taken, selections)
