from django.contrib.auth.models import User

from scheduling.agents.tokens import authenticate
from scheduling.teams import visible_to
from tests.factories import configure
from tests.integration.upgrade.conftest import SECRET
from workflows.models import Project


def test_users_and_tokens_keep_their_rights_when_a_project_gets_a_team(upgraded):
    configure(Project.objects.get(key="shop"), team="web")
    operator, viewer = (User.objects.get(username=name) for name in ("operator", "viewer"))
    assert visible_to(operator, "workflows.change_task").is_site
    assert visible_to(viewer, "workflows.view_task").is_site
    assert not visible_to(viewer, "workflows.change_task")
    assert not visible_to(viewer, "scheduling.view_token")
    assert "shop" in authenticate(SECRET).projects
