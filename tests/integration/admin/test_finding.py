"""Search, filters and the navigation."""

import pytest

from scheduling.admin.common.pages import url
from scheduling.admin.tasks import listing
from tests.factories import add, keys
from tests.integration.admin.browsing import form_in, words

LIST = "/admin/workflows/task/"


@pytest.fixture
def shop(project):
    add(project, *keys(8), paused=True)
    add(project, "API-12", title="Élan", paused=True, labels=["Bug", "a&b"])
    add(project, "B", files=["shop/migrations/0002.py"], paused=True, labels=["bugfix"])
    add(project, "C", column="done", labels=["bug"])
    return project


QUERIES = [
    ({"q": "pi-1"}, {"API-12"}),
    ({"q": "éLAN"}, {"API-12"}),
    ({"q": "MIGRATIONS"}, {"B"}),
    ({"q": "bug"}, {"API-12", "B", "C"}),
    ({"label": "BUG"}, {"API-12", "C"}),
    ({"label": "bug", "q": "task"}, {"C"}),
    ({"label": "9" * 23}, set()),
]


@pytest.mark.parametrize(("query", "found"), QUERIES)
def test_the_list_and_the_board_find_the_same(operator, shop, query, found):
    assert {task.key for task in operator.get(LIST, query).context["cl"].result_list} == found
    [(_, lanes)] = operator.get(url("workflows_project_board", shop.pk, **query)).context["bands"]
    assert {card.task.key for lane in lanes for card in lane.cards} == found


def test_a_filtered_board_keeps_its_true_counts_and_its_filter(operator, shop):
    path = url("workflows_project_board", shop.pk, label="a&b")
    page = operator.get(path)
    assert "To do 1 of 10 API-12" in words(page)
    assert form_in(page.text, "version")[1]["next"] == [path]


def test_a_search_that_is_too_long_says_so(operator, shop):
    for path in (LIST, url("workflows_project_board", shop.pk)):
        assert "at most 500" in words(operator.get(path, {"q": "x" * 501}, follow=True))


def test_the_list_stops_counting(operator, shop, monkeypatch):
    monkeypatch.setattr(listing, "MAX_COUNTED", 10)
    monkeypatch.setattr("scheduling.admin.tasks.model_admin.TaskAdmin.list_per_page", 4)
    assert "Counting stops at 10" in words(operator.get(LIST))


def test_every_page_leads_with_daily_work_and_has_the_search(admin_client, project):
    for name in ("index", "auth_user_changelist", "workflows_workflow_add", "password_change"):
        page = admin_client.get(url(name))
        assert form_in(page.text, "q")[0]["action"] == LIST
        text = words(page)
        assert (
            text.index("Needs a person Boards") < text.index("More") < text.index("Access attempts")
        )


def test_the_navigation_offers_only_what_one_may_see(staff, shop):
    page = staff("onlooker", permissions=["view_project"]).get(url("index"))
    assert "Boards" in words(page)
    assert LIST not in page.text
