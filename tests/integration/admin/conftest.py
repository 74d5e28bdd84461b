import pytest
from django.contrib.auth.models import Group, Permission, User
from django.test import Client


@pytest.fixture
def staff(db):
    """Makes a client for a member of staff with this group, or these permissions."""

    def log_in(name, group=None, permissions=()):
        user = User.objects.create_user(name, is_staff=True)
        user.groups.set(Group.objects.filter(name=group))
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client = Client()
        client.force_login(user)
        return client

    return log_in


@pytest.fixture
def operator(staff):
    return staff("operator", "Operator")
