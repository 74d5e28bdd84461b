"""What a terminal and an assistant read: the scope `read`, all of a token's tasks, and diffs."""

import pytest

from scheduling.agents.tokens import issue_token
from scheduling.models import Scope
from tests.factories import add, make_project


@pytest.fixture
def two(api):
    other, hidden = make_project("other", "starter-kanban"), make_project("hidden")
    api.token.projects.add(other)
    add(api.project, "A", labels=["bug"])
    add(other, "A", "B")
    add(api.project, "P", paused=True)
    add(hidden, "SECRET", paused=True)
    return api


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", ["shop/A", "other/A", "other/B", "shop/P"]),
        ("limit=2&offset=1", ["other/A", "other/B"]),
        ("needs_person=true", ["other/A", "other/B", "shop/P"]),
        ("reason=paused", ["shop/P"]),
        ("workflow=starter-kanban", ["other/A", "other/B"]),
        ("label=BUG", ["shop/A"]),
    ],
)
def test_one_list_has_the_tasks_of_all_of_a_tokens_projects(two, query, found):
    items = two("GET", f"/api/v1/tasks?{query}").json()["items"]
    assert [f"{task['project']}/{task['key']}" for task in items] == found


def test_a_token_that_reads_does_no_more(api):
    add(api.project, "A", column="doing")
    api.end(api.claim(), branch="a", commit="c1", changed_files=["a.py"], diff="+1")
    api.secret = issue_token("eyes", [api.project], [Scope.READ])[1]
    code = {"branch": "a", "commit": "c1", "commits": [], "changed_files": ["a.py"], "diff": "+1"}
    assert api("GET", "/tasks/A/diff").json().items() >= code.items()
    assert api("GET", "/api/v1/token").json() == {"name": "eyes", "scopes": ["read"]}
    for path, routes in api("GET", "/api/v1/openapi.json").json()["paths"].items():
        for method in routes:
            status = api(
                method.upper(), path.format(project="shop", key="A", lease="x")
            ).status_code
            assert status in ((200, 202) if method == "get" else (403,)), (method, path)
