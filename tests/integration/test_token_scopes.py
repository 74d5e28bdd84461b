from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from scheduling.agents.tokens import issue_token
from scheduling.models import Scope, Token
from tests.factories import add
from workflows.models import Change

READS = ["GET /tasks", "GET /tasks/A", "GET /tasks/A/log"]
ROUTES = {
    Scope.READ: READS,
    Scope.WORK: [*READS, "POST /claims"],
    Scope.WRITE: [
        "POST /tasks",
        "PATCH /tasks/A",
        "PUT /tasks/A/selection",
        "DELETE /tasks/A/selection",
        "POST /tasks/A/events",
        "DELETE /tasks/A",
    ],
    Scope.APPROVE: [
        f"POST /tasks/A/{action}" for action in ("approve", "clear", "move", "send-back", "answer")
    ],
}


@pytest.mark.parametrize("scope", list(Scope))
def test_beyond_its_scopes_a_token_gets_403(api, scope):
    add(api.project, "A")
    api.secret = issue_token("bot", [api.project], [scope])[1]
    every = dict.fromkeys(route for routes in ROUTES.values() for route in routes)
    allowed = [route for route in every if api(*route.split()).status_code != 403]
    assert allowed == ROUTES[scope]


def test_a_write_token_cannot_approve_or_move_by_a_field(api):
    add(api.project, "A", workflow="starter-agent", column="review", awaiting_approval=True)
    api.secret = issue_token("bot", [api.project], [Scope.WRITE])[1]
    before = list(api.project.tasks.values())
    for method, path, body in [
        ("PATCH", "/tasks/A", {"awaiting_approval": False}),
        ("PATCH", "/tasks/A", {"column": "done"}),
        ("POST", "/tasks", {"title": "B", "column": "done"}),
    ]:
        error = api(method, path, body).json()["error"]
        assert (error["code"], '"approve"' in error["message"]) == ("forbidden", True)
    assert list(api.project.tasks.values()) == before
    assert api("PATCH", "/tasks/A", {"title": "Renamed"}).status_code == 200


def test_the_command_gives_scopes_and_leaves_a_change(project):
    for can in ("admin", ""):
        with pytest.raises(CommandError, match="work, write, approve"):
            call_command("token", "shop", "bad", can=can)
    out = StringIO()
    call_command("token", "shop", "agent", can="work", stdout=out)
    call_command("token", "shop", "script", stdout=out)
    assert [token.scopes for token in Token.objects.all()] == [["work"], ["work", "write"]]
    made = Change.objects.filter(subject="token", project=project).last()
    assert made.summary == 'Made the token "agent" (work) for shop'
