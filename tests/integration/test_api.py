import pytest

from scheduling.agents.tokens import revoke
from scheduling.models import Token
from tests.factories import add, columns, drain, keys, make_project, sql


def test_a_task_is_created_read_changed_and_deleted(api):
    created = api("POST", "/tasks", {"key": "A", "title": "Search", "files": ["./src/"]})
    assert (created.status_code, created.json()["files"]) == (201, ["src"])
    drain()
    task = api("PATCH", "/tasks/A", {"priority": "high"}).json()
    assert (task["title"], task["priority"], task["column"]) == ("Search", "high", "doing")
    assert [step["key"] for step in api("GET", "/tasks/A").json()["steps"]] == ["work"]
    assert api("DELETE", "/tasks/A").status_code == 204
    assert api("GET", "/tasks/A").status_code == 404


@pytest.mark.parametrize("last", [7, 10**17 - 1])
def test_a_task_with_no_key_gets_the_next_number(api, last):
    add(api.project, str(last))
    made = [api("POST", "/tasks", {"title": "t"}).json()["key"] for _ in range(2)]
    assert made == [str(last + 1), str(last + 2)]


def test_a_task_with_a_damaged_selection_can_still_be_read(api):
    add(api.project, "A", workflow="starter-agent", column="building")
    sql("UPDATE task_workflow_selection SET step_ids = '5'")
    assert api("GET", "/tasks/A").json()["waiting"][0]["reason"] == "broken-workflow"


def test_the_list_is_paged_at_a_fixed_cost(api, django_assert_max_num_queries):
    add(api.project, *keys(150), workflow="starter-kanban")
    add(api.project, "F", column="done")
    with django_assert_max_num_queries(12):
        page = api("GET", "/tasks?offset=100").json()
    assert (page["count"], len(page["items"]), page["items"][0]["key"]) == (151, 51, "T100")
    assert [t["key"] for t in api("GET", "/tasks?finished=true").json()["items"]] == ["F"]


def test_selecting_clearing_moving_and_approving(api):
    add(api.project, "A", awaiting_approval=True)
    selected = api("PUT", "/tasks/A/selection", {"workflow": "Kanban"}).json()
    assert (selected["workflow"], selected["source"]) == ("starter-kanban", "selection")
    assert api("POST", "/tasks/A/approve").json()["awaiting_approval"] is False
    assert api("POST", "/tasks/A/move", {"column": "Check"}).json()["column"] == "check"
    assert api("POST", "/tasks/A/clear").json()["waiting"][0]["reason"] == "next-tick"
    assert api("DELETE", "/tasks/A/selection").json()["source"] == "project-default"


def test_an_event_clears_its_hold(api):
    add(api.project, "A", workflow="starter-release", column="checks")
    api("POST", "/tasks/A/events", {"name": "ci-passed"})
    drain()
    assert columns(api.project) == {"A": "soak"}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "said"),
    [
        ("POST", "/tasks", {"key": "A", "title": "again"}, 409, "already has a task"),
        ("POST", "/tasks", {"title": "t", "column": "doing"}, 409, "limit of 2 in work"),
        ("POST", "/tasks", {"title": "t", "owner": "me"}, 422, "owner"),
        ("POST", "/tasks", {"title": "a\0"}, 422, "NUL"),
        ("POST", "/tasks", "{", 400, "not valid JSON"),
        ("POST", "/tasks", "[" * 5_000, 400, "recursion limit"),
        ("POST", "/tasks", " " * 6_000_000, 413, "larger than the limit"),
        ("POST", "/tasks", " " * 23_000_000, 413, "larger than the limit"),
        ("PATCH", "/tasks/A", {"depends_on": ["A"]}, 422, "cycle"),
        ("PATCH", "/tasks/Z", {"title": "t"}, 404, 'no task "Z"'),
        ("POST", "/tasks/A/move", {"column": ""}, 422, "column"),
        ("POST", "/tasks/Z/approve", None, 404, 'no task "Z"'),
        ("POST", "/tasks/Z%00/clear", None, 422, "NUL"),
        ("PUT", "/tasks/A/selection", {"workflow": "simple", "step_ids": ["x"]}, 422, 'step "x"'),
        ("POST", "/claims/nonsense/finish", None, 404, "no such lease"),
        ("PUT", "/tasks", None, 405, "takes"),
        ("GET", "/nowhere", None, 404, "no such route"),
        ("GET", "/api/v1/projects/other/tasks", None, 404, 'no project "other"'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_error_has_one_shape(api, method, path, body, status, said):
    make_project("other")
    add(api.project, "A", "B", column="doing")
    response = api(method, path, body)
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})
    assert said in response.json()["error"]["message"]


def test_a_token_is_stored_hashed_and_can_be_revoked(api):
    assert api.secret not in str(list(Token.objects.values()))
    assert api("GET", "/tasks").status_code == 200
    revoke(Token.objects.all())
    assert api("GET", "/tasks").json()["error"]["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("method", "path"), [("POST", "approve"), ("POST", "clear"), ("DELETE", "selection")]
)
def test_a_misspelt_version_is_refused_by_name(api, method, path):
    add(api.project, "A")
    response = api(method, f"/tasks/A/{path}", {"verison": 7})
    assert (response.status_code, "verison" in response.text) == (422, True)


@pytest.mark.parametrize("body", [None, {"note": " "}])
def test_a_send_back_needs_a_note(api, body):
    add(api.project, "A", column="doing")
    claim = api.claim()
    assert api("POST", "/tasks/A/send-back", body).status_code == 422
    assert api("POST", f"/claims/{claim['lease']}/send-back", body).status_code == 422
    assert api.end(claim).status_code == 200
