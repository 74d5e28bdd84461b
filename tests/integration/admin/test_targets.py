import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission

from scheduling.models import Notice, Target
from scheduling.notifications.dispatcher import record_outcome
from scheduling.notifications.targets import add_target
from tests.factories import add

LIST = "/admin/scheduling/target/"
URL = "json://127.0.0.1:1/hush"  # nothing here sends


def test_a_superuser_keeps_targets_and_no_page_shows_a_url(admin_client, project):
    pages = [admin_client.post(f"{LIST}add/", {"new_url": "nonsense://hush"})]
    assert "Apprise cannot send" in pages[0].text
    pages.append(admin_client.post(f"{LIST}add/", {"new_url": URL, "name": "Hook"}, follow=True))
    pages.append(admin_client.post(f"{LIST}add/", {"new_url": URL}))
    assert "Hook has that URL already" in pages[-1].text
    target = Target.objects.get()
    change, delete = f"{LIST}{target.pk}/change/", f"{LIST}{target.pk}/delete/"
    add(project, "A", awaiting_approval=True)
    record_outcome(target.pk, "It said <no>.", [])
    for path in (LIST, change):
        pages.append(admin_client.get(path))
        assert "It said &lt;no&gt;." in pages[-1].text

    admin_client.post(change, {"name": "Renamed", "new_url": ""})
    assert Target.objects.values_list("name", "url").get() == ("Renamed", URL)
    admin_client.post(change, {"name": "Renamed", "new_url": f"{URL}2"})
    assert Target.objects.values_list("url", "last_error").get() == (f"{URL}2", "")
    admin_client.post(LIST, {"action": "send_test", "_selected_action": target.pk})
    assert [notice.kind for notice in target.notices.all()] == ["approval", "test"]

    pages.append(admin_client.get(delete))
    assert "2 unsent notices" in pages[-1].text
    admin_client.post(delete, {"post": "yes"})
    assert (Target.objects.count(), Notice.objects.count()) == (0, 0)
    assert "hush" not in "".join(page.text for page in pages) + str(LogEntry.objects.values())


@pytest.mark.parametrize("page", ["", "add/", "{pk}/change/", "{pk}/delete/", "{pk}/history/"])
def test_no_permission_is_enough_for_anybody_else(staff, page):
    target, _ = add_target(URL, None)
    client = staff("almighty", permissions=Permission.objects.values("codename"))
    assert client.get(LIST + page.format(pk=target.pk)).status_code == 403


def test_an_operator_can_still_delete_a_project_that_has_a_target(operator, project):
    add_target(URL, project)
    add(project, "A", awaiting_approval=True)
    operator.post(f"/admin/workflows/project/{project.pk}/delete/", {"post": "yes"})
    assert (Target.objects.count(), Notice.objects.count()) == (0, 0)
