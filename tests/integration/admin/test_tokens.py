import re

from django.contrib.auth.models import Permission

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.models import Token
from tests.factories import make_project
from tests.integration.admin.browsing import submit
from workflows.models import Change


def status_with(client, secret):
    headers = {"Authorization": f"Bearer {secret}"}
    return client.get("/api/v1/projects/shop/tasks", headers=headers).status_code


def test_a_new_token_works_and_is_shown_only_once(operator, client, project):
    page = operator.get(url("scheduling_token_add"))
    shown = submit(operator, page, "name", name="robot", projects=[project.pk])
    secret = re.search(r'id="secret">([^<]+)', shown.text)[1]
    assert status_with(client, secret) == 200
    assert "no-store" in shown["Cache-Control"]
    assert secret not in operator.get(url("scheduling_token_change", Token.objects.get().pk)).text


def test_a_revoked_token_stops_working_and_an_open_form_does_not_revive_it(
    operator, client, project
):
    token, secret = issue_token("robot", [project])
    page = operator.get(url("scheduling_token_change", token.pk))
    submit(operator, page, "_selected_action")
    submit(operator, page, "name", name="renamed")
    assert status_with(client, secret) == 401
    assert Token.objects.get().name == "renamed"


def test_reloading_the_page_of_a_new_token_makes_no_second(operator, project):
    page = operator.get(url("scheduling_token_add"))
    for _ in range(2):
        shown = submit(operator, page, "name", name="robot", projects=[project.pk])
    assert "tb_" not in shown.text
    assert (Token.objects.count(), Change.objects.filter(subject="token").count()) == (1, 1)


def test_a_token_can_do_no_more_than_its_maker(client, project, django_user_model):
    user = django_user_model.objects.create_user("clerk", is_staff=True)
    names = ["add_token", "change_token", "view_project", "change_task"]
    user.user_permissions.set(Permission.objects.filter(codename__in=names))
    client.force_login(user)
    page = client.get(url("scheduling_token_add"))
    refused = submit(client, page, "name", name="big", projects=[project.pk], can_write="on")
    assert ("delete_task" in refused.text, Token.objects.count()) == (True, 0)
    submit(client, page, "name", name="small", projects=[project.pk])
    assert Token.objects.get().scopes == ["work"]
    other, _ = issue_token("other", [project])
    page = client.get(url("scheduling_token_change", other.pk))
    submit(client, page, "name", projects=[project.pk, make_project("docs").pk])
    assert list(other.projects.all()) == [project]


def test_deleting_a_token_says_what_follows_and_shows_in_changes(operator, client, project):
    token, secret = issue_token("robot", [project])
    page = operator.get(url("scheduling_token_delete", token.pk))
    assert "Its agent is shut out" in page.text
    submit(operator, page, "ids", post="yes")
    assert (status_with(client, secret), Token.objects.count()) == (401, 0)
    assert Change.objects.first().summary.startswith('Revoked the token "robot"')


def test_saving_a_name_does_not_give_back_a_project_that_was_removed(operator, project):
    token, _ = issue_token("bot", [project, make_project("blog")])
    mine, theirs = (operator.get(url("scheduling_token_change", token.pk)) for _ in range(2))
    submit(operator, theirs, "name", projects=[project.pk])
    submit(operator, mine, "name", name="renamed")
    assert list(Token.objects.values_list("name", "projects")) == [("renamed", project.pk)]
