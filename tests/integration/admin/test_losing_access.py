"""Changing a project's team, revoking a token, and deleting a group."""

import re

import pytest
from django.contrib.auth.models import Group, User
from django.core.management import CommandError

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import authenticate, issue_token, revoke
from scheduling.edits import commit, preview
from scheduling.edits.configs import Configure
from scheduling.files.setup.applying import ApplySetup
from scheduling.models import Lease, Token
from tests.factories import add, configure, make_project, tick
from tests.integration.admin.browsing import confirm, submit, words
from tests.integration.spend.conftest import run
from workflows.models import Change, ProjectConfig


@pytest.fixture
def web(project):
    configure(project, team="web")
    return Group.objects.get(name="web")


@pytest.fixture
def claim(api, web):
    """A lease on the task A, held by a token of the team web."""
    api.token, api.secret = issue_token("fleet", [], teams=[web])
    add(api.project, "A")
    tick(api.project)
    return api.claim()


def config_page(client, project):
    return client.get(url("workflows_projectconfig_change", project.pk))


def test_a_change_of_team_tells_who_would_lose_the_project(claim, staff):
    staff("wendy", "web")
    told = " ".join(each.text for each in preview(Configure("shop", {"team": None})).consequences)
    assert 'would no longer run shop as "web": wendy.' in told
    assert "would no longer serve shop: fleet." in told
    assert "work would stop at once on these tasks: A." in told


@pytest.mark.parametrize("how", ["team", "revocation"])
def test_the_lease_ends_at_once_with_no_failure_and_its_cost_counts(api, claim, how):
    if how == "team":
        configure(api.project, team="api")
    else:
        revoke(Token.objects.filter(pk=api.token.pk))
    assert Lease.objects.get().outcome == "revoked"
    assert api.end(claim, "heartbeat").status_code == 409
    assert [api.end(claim, cost=3).status_code for _ in range(2)] == [409, 409]
    tick(api.project, later=3_600)
    task = api.project.tasks.get()
    assert (task.failures, task.cost, task.finished) == (0, 3, False)
    refused = {"team": 404, "revocation": 401}[how]
    assert api("POST", "/claims").status_code == refused
    assert api.end({"lease": "nonsense"}).status_code == refused
    api.token, api.secret = issue_token("next", [api.project])
    assert api.claim()["task"]["key"] == "A"


def test_a_lease_ends_when_the_tokens_maker_is_found_to_have_left(api, web):
    wendy = web.user_set.create(username="wendy", is_staff=True)
    api.token, api.secret = issue_token("hers", [api.project], owner=wendy)
    add(api.project, "A")
    tick(api.project)
    claim = api.claim()
    wendy.groups.clear()
    assert api.end(claim, cost=2).status_code == 409
    assert api.project.tasks.values_list("failures", "cost", "finished").get() == (0, 2, False)


def test_the_form_offers_the_groups_and_making_one_is_a_choice(operator, project, web):
    refused = submit(operator, config_page(operator, project), "team", team="Web")
    assert "Select a valid choice" in words(refused)
    asked = submit(operator, config_page(operator, project), "team", new_team="Web")
    assert 'would be made, with nobody in it. It is not the group "web".' in words(asked)
    assert not Group.objects.filter(name="Web").exists()
    confirm(operator, asked, "team")
    assert ProjectConfig.objects.get().team.name == "Web"


def test_a_file_that_makes_a_group_says_so_once(web):
    file = b"teams: {Web: {budget: 5}}\nprojects: {shop: {team: Web}, new: {team: Web}}"
    [told] = preview(ApplySetup(file, {})).consequences
    assert told.text.startswith('A new group "Web" would be made')


def test_a_group_is_not_deleted_while_it_has_a_project(admin_client, project, web):
    issue_token("fleet", [], teams=[web])
    delete = url("auth_group_delete", web.pk)
    assert "Config of shop" in words(admin_client.post(delete, {"post": "yes"}))
    configure(project, team=None)
    tokens = url("scheduling_token_changelist")
    assert "serves no project" in words(admin_client.get(tokens))
    assert "fleet" not in words(admin_client.get(tokens + "?state=active"))
    assert "fleet" in words(admin_client.get(tokens + "?state=idle"))
    admin_client.post(delete, {"post": "yes"})
    assert Token.objects.get().revoked_at
    assert Change.objects.first().summary.startswith('Revoked the token "fleet"')


@pytest.mark.parametrize("group", ["Operator", "web"])
def test_a_teams_token_is_made_in_the_admin(staff, project, web, group):
    client = staff("maker", group)
    page = client.get(url("scheduling_token_add"))
    both = submit(client, page, "name", name="fleet", for_teams="web", projects=[project.pk])
    assert "either projects or teams" in words(both)
    shown = submit(client, page, "name", name="fleet", for_teams="web")
    make_project("later", team="web")
    secret = re.search(r'id="secret">([^<]+)', shown.text)[1]
    assert set(authenticate(secret).projects) == {"shop", "later"}
    assert Token.objects.get().owner == (User.objects.get() if group == "web" else None)


def test_a_member_makes_no_token_for_another_team(staff, web):
    make_project("billing", team="payments", viewers="web")
    client = staff("wendy", "web")
    submit(client, client.get(url("scheduling_token_add")), "name", name="x", for_teams="payments")
    assert not Token.objects.exists()


def test_a_member_gets_a_tick_box_only_for_what_they_can_undo(staff, project, web):
    theirs = configure(project, max_concurrent=5)
    configure(project, budget=5)
    page = staff("wendy", "web").get(url("workflows_change_changelist"))
    assert re.findall(r'name="_selected_action" value="(\d+)"', page.text) == [str(theirs.pk)]


def test_an_urgent_slot_in_use_is_shown_apart(operator, project):
    configure(project, urgent_slots=1)
    add(project, "A", "B", column="doing")
    add(project, "C", priority="urgent")
    tick(project)
    for page in (url("index"), url("workflows_project_board", project.pk)):
        assert "2 of 2 + 1 urgent" in words(operator.get(page))


def test_one_token_serves_several_teams_and_is_neither_teams_own(api, staff, web):
    make_project("billing", team="payments")
    make_project("other", team="mobile")
    api.secret = run("token", "@web,@payments", "fleet").strip()
    assert set(authenticate(api.secret).projects) == {"shop", "billing"}
    assert "fleet" not in words(staff("wendy", "web").get(url("scheduling_token_changelist")))
    add(api.project, "A")
    tick(api.project)
    claim = api.claim()
    moving = Configure("shop", {"team": "payments"})
    assert "leases" not in {each.kind for each in preview(moving).consequences}
    commit(moving, actor="test")
    web.delete()
    assert api.end(claim).status_code == 200
    with pytest.raises(CommandError, match="either projects or teams"):
        run("token", "shop,@payments", "mixed")
