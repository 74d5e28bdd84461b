from importlib import import_module

from django.apps import apps
from django.contrib.auth.models import Group, User

from scheduling.agents.tokens import authenticate
from scheduling.models import Token
from scheduling.teams import visible_to
from tests.factories import configure
from tests.integration.spend.conftest import spend
from tests.integration.upgrade.conftest import SECRET
from workflows.models import Project, ProjectConfig


def test_users_and_tokens_keep_their_rights_when_a_project_gets_a_team(upgraded):
    configure(Project.objects.get(key="shop"), team="web")
    operator, viewer = (User.objects.get(username=name) for name in ("operator", "viewer"))
    assert visible_to(operator, "workflows.change_task").is_site
    assert visible_to(viewer, "workflows.view_task").is_site
    assert not visible_to(viewer, "workflows.change_task")
    assert not visible_to(viewer, "scheduling.view_token")
    assert "shop" in authenticate(SECRET).projects


def test_a_team_has_the_spend_of_its_projects_from_before_the_upgrade(upgraded):
    shop = Project.objects.get(key="shop")
    ProjectConfig.objects.filter(project=shop).update(team=Group.objects.create(name="web"))
    import_module("scheduling.migrations.0019_spend_of_teams").give_to_teams(apps, None)
    assert spend("--month", "2020-01", "--by", "team") == {"web": 4}


def test_a_teams_token_keeps_its_team(upgraded):
    configure(Project.objects.get(key="shop"), team="old-team")
    assert [project.key for project in Token.objects.get(name="old-fleet").reached()] == ["shop"]
