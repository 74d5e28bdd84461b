"""Who is calling, and whether their token may. A route that names no `auth` needs `work`."""

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from scheduling.agents import tokens
from scheduling.models import Scope
from scheduling.tasks.edits import TaskEdit


class AgentRequest(HttpRequest):
    auth: tokens.Agent


class TokenAuth(HttpBearer):
    def __init__(self, scope: Scope | None = Scope.WORK) -> None:
        super().__init__()
        self.scope = scope

    def __call__(self, request: HttpRequest) -> tokens.Agent | None:
        # Not the parent's: under DEBUG, that logs a header that it does not understand.
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        return self.authenticate(request, secret.strip())

    def authenticate(self, request: HttpRequest, token: str) -> tokens.Agent | None:
        agent = tokens.authenticate(token)
        if agent and self.scope:
            _require(agent, self.scope, "this request")
        return agent


class HolderAuth(TokenAuth):
    """For a lease's routes, where a revoked token hears that its lease is lost."""

    def authenticate(self, request: HttpRequest, token: str) -> tokens.Agent | None:
        return super().authenticate(request, token) or tokens.shut_out(token)


LEASE_HOLDER = HolderAuth()
ANY_TOKEN = TokenAuth(None)
CAN_READ = TokenAuth(Scope.READ)
CAN_WRITE = TokenAuth(Scope.WRITE)
CAN_APPROVE = TokenAuth(Scope.APPROVE)


def check_fields(request: AgentRequest, edit: TaskEdit, *, may_exist: bool) -> None:
    """A field that moves or approves a task needs what the routes that do so need."""
    if edit.column:
        _require(request.auth, Scope.APPROVE, "setting `column`")
    if edit.cancelled:
        _require(request.auth, Scope.APPROVE, "setting `cancelled`")
    if edit.awaiting_approval is False and may_exist:
        _require(request.auth, Scope.APPROVE, "ending `awaiting_approval`")


def _require(agent: tokens.Agent, scope: Scope, what: str) -> None:
    if not agent.can(scope):
        has = ", ".join(agent.scopes) or "none"
        wanted = ",".join([*agent.scopes, scope])
        raise HttpError(
            403,
            f'{what} needs the scope "{scope}", and this token has: {has}; '
            f"make another with `tickboard token PROJECT NAME --can {wanted}`",
        )
