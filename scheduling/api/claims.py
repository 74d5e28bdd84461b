from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from ninja import Router, Status
from ninja.errors import AuthenticationError

from scheduling.agents import claims, leases, merge_check, next_claim, work
from scheduling.agents.tokens import Agent
from scheduling.api import claim_schemas
from scheduling.api.auth import CAN_READ, LEASE_HOLDER, AgentRequest
from scheduling.api.cutting import cut_reports
from scheduling.api.schemas import ERRORS
from scheduling.edits.access import end_leases_out_of_reach
from scheduling.models import Lease
from scheduling.readers.explain import Json
from workflows.exceptions import NotFound
from workflows.lookup import find_tasks

router = Router(tags=["claims"])

LEASE = "/projects/{project}/claims/{lease}"
CLAIMED = {200: claim_schemas.ClaimOut, 204: None, **ERRORS}
ENDED = {200: claim_schemas.Ended, **ERRORS}
# Every body is optional.
_CLAIM = claim_schemas.ClaimIn()
_CLAIM_ANYWHERE = claim_schemas.ClaimAnywhereIn()
_HEARTBEAT = claim_schemas.HeartbeatIn()
_FINISH = claim_schemas.FinishIn()
_FAIL = claim_schemas.FailIn()


@router.post("/claims", response=CLAIMED)
def claim_anywhere(
    request: AgentRequest, body: claim_schemas.ClaimAnywhereIn = _CLAIM_ANYWHERE
) -> Status[Any]:
    """Claim from any of the token's projects. 204 when there is nothing to do."""
    return _claim(request.auth.among(body.projects), body)


@router.post("/projects/{project}/claims", response=CLAIMED)
def claim(request: AgentRequest, project: str, body: claim_schemas.ClaimIn = _CLAIM) -> Status[Any]:
    """204 when there is nothing to do."""
    return _claim(request.auth.within(project), body)


@router.post(
    LEASE + "/heartbeat", response={200: claim_schemas.LeaseOut, **ERRORS}, auth=LEASE_HOLDER
)
def heartbeat(
    request: AgentRequest, project: str, lease: str, body: claim_schemas.HeartbeatIn = _HEARTBEAT
) -> Json:
    """Renew the lease for its first duration. 409 once it is lost."""
    renewed = leases.heartbeat(_find(request.auth, project, lease), body.log or "")
    return {"lease": renewed.pk, "expires_at": renewed.expires_at}


@router.post(LEASE + "/merge", response={200: claim_schemas.MergeOut, **ERRORS})
def may_merge(request: AgentRequest, project: str, lease: str, body: claim_schemas.MergeIn) -> Json:
    """Ask before merging. 409, `unapproved`, if that commit may not be merged now."""
    found = _find(request.auth, project, lease)
    merge_check.check_merge(found, body.commit, body.changed_files, actor=request.auth.name)
    return {"commit": body.commit}


@router.post(
    LEASE + "/finish", response={200: claim_schemas.FinishOut, **ERRORS}, auth=LEASE_HOLDER
)
def finish(
    request: AgentRequest, project: str, lease: str, body: claim_schemas.FinishIn = _FINISH
) -> Json:
    agent, found = request.auth, _find(request.auth, project, lease)
    answer = {"lease": found.pk, "outcome": Lease.Outcome.FINISHED}
    if body.claim_next is None:
        leases.finish(found, body.report(), body.extras(), actor=agent.name)
        return answer
    wanted = body.claim_next.wanted(follows=found.pk)
    agent = agent.among(body.claim_next.projects)
    following = next_claim.finish_and_claim(agent, found, body.report(), body.extras(), wanted)
    return answer | {"next": following and _render(following)}


@router.post(LEASE + "/fail", response=ENDED, auth=LEASE_HOLDER)
def fail(
    request: AgentRequest, project: str, lease: str, body: claim_schemas.FailIn = _FAIL
) -> Json:
    found = _find(request.auth, project, lease)
    leases.fail(
        found,
        actor=request.auth.name,
        error=body.error or "",
        retry_after=body.delay,
        needs_person=body.needs_person,
        extras=body.extras(),
        code=body.code(),
    )
    return {"lease": found.pk, "outcome": Lease.Outcome.FAILED}


@router.post(LEASE + "/send-back", response=ENDED, auth=LEASE_HOLDER)
def send_back(
    request: AgentRequest, project: str, lease: str, body: claim_schemas.AgentSendBackIn
) -> Json:
    found = _find(request.auth, project, lease)
    leases.send_back(
        found, actor=request.auth.name, note=body.note, extras=body.extras(), code=body.code()
    )
    return {"lease": found.pk, "outcome": Lease.Outcome.SENT_BACK}


@router.get(
    "/projects/{project}/tasks/{key}/log",
    response={200: claim_schemas.LogOut, **ERRORS},
    auth=CAN_READ,
)
def get_log(request: AgentRequest, project: str, key: str) -> Json:
    """The end of the running or last attempt's output."""
    [task] = find_tasks(request.auth.project(project), [key])
    attempt = work.last_attempt(task)
    if attempt is None:
        return {"log": "", "running": False, "agent": None, "claimed_at": None}
    return {
        "log": attempt.log,
        "running": attempt.running,
        "agent": attempt.token and attempt.token.name,
        "claimed_at": attempt.claimed_at,
    }


def _claim(agent: Agent, body: claim_schemas.ClaimIn) -> Status[Any]:
    found = claims.claim(agent, body.wanted())
    if found is None:
        return Status(204, None)
    return Status(200, _render(found))


def _render(claim: claims.Claim) -> Json:
    cut_reports(claim.task)
    return {
        "lease": claim.lease.pk,
        "expires_at": claim.lease.expires_at,
        "project": claim.project,
        "task": claim.task | {"project": claim.project},
        "steps": claim.task["steps"],
        "dependencies": claim.dependencies,
    }


def _find(agent: Agent, project: str, lease: str) -> Lease:
    ours = Lease.objects.filter(token=agent.token_id).defer("log")
    with suppress(Lease.DoesNotExist, ValidationError):
        if project in agent.projects:
            return ours.get(pk=lease, project=agent.projects[project])
        # The token has lost the project. The lease is lost too, and only its cost can count.
        end_leases_out_of_reach(ours.filter(pk=lease), actor=agent.name)
        lost = ours.get(pk=lease, outcome=Lease.Outcome.REVOKED)
        if lost.project.key == project:
            return lost
    if not agent.scopes:
        raise AuthenticationError
    raise NotFound(f'this token has no such lease in project "{agent.project(project).key}"')
