import pytest

from tests.factories import configure, describe, drain, tick
from workflows.models import Change, ProjectConfig


def end(api, claim, action="finish", **body):
    assert api("POST", f"/claims/{claim['lease']}/{action}", body).status_code == 200
    drain()


def is_paused(api):
    return ProjectConfig.objects.get(project=api.project).paused


@pytest.mark.parametrize("limit", ["budget", "max_task_cost"])
def test_three_unknown_costs_in_a_row_stop_all_agents_until_a_resume(api, start, limit):
    configure(api.project, **{limit: 1})
    claim = start("A")
    for _ in range(2):
        for _ in range(3):
            assert not is_paused(api)
            end(api, claim, "fail", cost_unknown=True, retry_after=0)
            tick(api.project)
            claim = api.claim()
        assert is_paused(api)
        assert claim is None
        assert "unknown cost" in describe(api.project, "A")["waiting"][0]["text"]
        assert "unknown cost" in Change.objects.latest("id").summary
        configure(api.project, paused=False)
        tick(api.project)
        claim = api.claim()


def test_a_known_cost_ends_the_streak_and_a_repeated_report_counts_once(api, start):
    configure(api.project, budget=100)
    for key in "ABCDE":
        body = {"cost": 1} if key == "C" else {"cost_unknown": True}
        claim = start(key)
        end(api, claim, **body)
        end(api, claim, **body)
    assert not is_paused(api)


def test_with_no_limit_it_is_only_shown(api, start, admin_client):
    for key in "ABC":
        end(api, start(key), cost_unknown=True)
    assert not is_paused(api)
    task = api("GET", "/tasks/A").json()
    assert task["cost_unknown"]
    page = admin_client.get(f"/admin/workflows/task/{task['id']}/change/").text
    assert "cost unknown" in page
