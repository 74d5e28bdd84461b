from django.contrib.auth.models import Permission

from scheduling.notifications.targets import add_target
from tests.factories import edit
from workflows.models import Project


def test_an_upgraded_site_can_be_given_a_target_by_superusers_alone(upgraded):
    shop = Project.objects.get(key="shop")
    target, _ = add_target("json://127.0.0.1:1", shop)
    edit(shop, "BLOCKED", awaiting_approval=True)
    assert [notice.kind for notice in target.notices.all()] == ["approval"]
    assert not Permission.objects.filter(content_type__model__in=["target", "notice"]).exists()
