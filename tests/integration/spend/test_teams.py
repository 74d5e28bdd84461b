"""A team's budget, and the preview of any budget that would stop work."""

import pytest

from scheduling import jobs
from scheduling.admin.common.pages import url
from scheduling.edits import commit, preview
from scheduling.edits.budgets import SetBudget, stored_budget
from scheduling.edits.configs import Configure, delete_project
from scheduling.edits.effects import Impact
from scheduling.edits.undo import inverse
from scheduling.files.setup.applying import ApplySetup
from scheduling.files.setup.dumping import dump_setup
from scheduling.models import MonthlySpend, Notice
from scheduling.notifications.targets import add_target
from tests.factories import add, configure, describe, keys, make_project, tick, undo
from tests.integration.admin.browsing import confirm, submit, words
from tests.integration.spend.conftest import spend

BUDGET = url("workflows_projectconfig_site_budget")


@pytest.fixture
def blog(api, start):
    """A project of the team web, whose other project, shop, has spent 8."""
    configure(api.project, team="web")
    api.end(start("paid"), cost=8)
    blog = make_project("blog", team="web")
    api.token.projects.add(blog)
    add(blog, "A")
    tick(blog)
    return blog


def claim_in_blog(api):
    return api("POST", "/api/v1/projects/blog/claims").status_code


def test_a_teams_budget_stops_all_its_projects_until_it_is_raised(api, blog):
    changes = commit(ApplySetup(b"teams: {web: {budget: 8}}", {}), actor="test")
    assert dump_setup()["teams"] == {"web": {"budget": 8}}
    assert claim_in_blog(api) == 204
    assert "team's budget" in describe(blog, "A")["waiting"][0]["text"]
    undo(*changes)
    assert (stored_budget("web"), claim_in_blog(api)) == (None, 200)


def test_it_binds_no_other_team_and_deleting_a_project_refunds_nothing(api, blog):
    commit(SetBudget(8, "web"), actor="test")
    delete_project(api.project)
    assert (spend("--by", "team"), claim_in_blog(api)) == ({"web": 8}, 204)
    configure(blog, team="api")
    tick(blog)
    assert claim_in_blog(api) == 200


@pytest.mark.parametrize("edit", [SetBudget(5), SetBudget(5, "web")])
def test_a_budget_under_the_spend_is_previewed(blog, edit):
    shown = preview(edit)
    assert "would be spent: 8.00 of 5.00" in shown.consequences[0].text
    assert [effect.key for effect in shown.by_impact()[Impact.UNCLAIMABLE]] == ["A"]


def test_so_is_the_undo_of_its_raising(api, blog):
    configure(api.project, budget=5)
    raised = configure(api.project, budget=50)
    assert "The budget of shop would be spent" in preview(inverse(raised)).consequences[0].text


def test_a_project_that_would_take_its_new_team_over_budget_says_so(api, blog):
    commit(SetBudget(5, "api"), actor="test")
    [told] = preview(Configure("shop", {"team": "api"})).consequences
    assert told.text.startswith('The budget of the team "api" would be spent: 8.00 of 5.00')


def test_the_form_shows_the_spend_and_asks_before_it_stops_agents(api, blog, admin_client):
    config = admin_client.get(url("workflows_projectconfig_change", api.project.pk))
    assert "Spent so far this month: 8.00" in words(config)
    asked = submit(admin_client, admin_client.get(BUDGET + "?team=web"), "budget", budget="5")
    assert ("would get no more work" in words(asked), stored_budget("web")) == (True, None)
    done = confirm(admin_client, asked, "budget")
    assert (stored_budget("web"), "Team web 8.00 of 5.00" in words(done)) == (5, True)


@pytest.mark.parametrize(("team", "whose"), [(None, "The site's"), ("web", "A team's")])
def test_a_projects_flow_page_tells_of_a_wider_budget(blog, admin_client, team, whose):
    commit(SetBudget(5, team), actor="test")
    page = words(admin_client.get(url("workflows_project_flow", blog.pk)))
    assert f"{whose} budget is spent" in page
    assert "8.00" not in page


def test_the_page_has_every_projects_spend(blog, admin_client):
    month = MonthlySpend.objects.get().month
    for key in keys(20, "p"):
        MonthlySpend.objects.create(month=month, project=key, spent=1)
    page = words(admin_client.get(url("workflows_project_site_flow")))
    assert all(f"{key} (deleted) 1.00" in page for key in keys(20, "p"))
    assert spend("--by", "team") == {"": 20, "web": 8}


def test_the_overview_leaves_most_projects_spend_to_the_flow_page(blog, admin_client):
    month = MonthlySpend.objects.get().month
    MonthlySpend.objects.bulk_create(
        MonthlySpend(month=month, project=key, spent=1) for key in keys(60, "p")
    )
    assert "11 more, on the Flow page" in words(admin_client.get(url("index")))
    assert words(admin_client.get(url("workflows_project_site_flow"))).count("(deleted)") == 60


def test_a_teams_targets_and_the_metrics_hear_of_its_budget(blog, client):
    add_target("json://127.0.0.1:9/", blog)
    commit(SetBudget(9, "web"), actor="test")
    jobs.check_budgets()
    assert Notice.objects.filter(kind="budget").get().subject == 'the team "web"'
    assert 'tickboard_team_budget{team="web"} 9.0' in client.get("/metrics").text
