"""Epics and links between projects, in the admin."""

import pytest

from scheduling.admin.common.pages import carry, url
from tests.factories import add, configure, describe, make_project
from tests.integration.admin.browsing import submit, words


@pytest.fixture
def epic(project):
    epic = add(project, "EPIC", epic=True)
    add(project, "DONE", parent="EPIC", column="done")
    add(project, "OPEN", parent="EPIC")
    add(project, "STRANGER")
    return epic


def page_of(task):
    return url("workflows_task_change", task.pk)


def test_an_epics_page_lists_its_children(admin_client, project, epic):
    project.tasks.filter(key="DONE").update(cost=1.5)
    text = words(admin_client.get(page_of(epic)))
    assert "1 of 2 done · cost 1.5" in text
    assert "Task OPEN" in text


def test_the_board_and_the_list_filter_by_parent(admin_client, project, epic):
    board = words(admin_client.get(url("workflows_project_board", project.pk, parent="EPIC")))
    listed = words(admin_client.get(url("workflows_task_changelist", parent="EPIC")))
    assert "Part of EPIC" in board
    for text in (board, listed):
        assert ("Task OPEN" in text, "STRANGER" in text) == (True, False)


@pytest.mark.parametrize("children", [{}, {"children": "on"}])
def test_cancelling_an_epic_offers_to_cancel_its_children(admin_client, project, epic, children):
    act = url("workflows_task_act", epic.pk)
    assert "Also cancel the 1 open child" in words(admin_client.post(act, {"do": "cancel"}))
    admin_client.post(act, {"do": "cancel", "reason": ""} | children)
    assert bool(describe(project, "OPEN")["cancelled"]) == bool(children)


def test_deleting_an_imported_task_offers_cancel(admin_client, project):
    task = add(project, "7")
    project.tasks.update(tracker="github", tracker_id="7")
    text = words(admin_client.get(url("workflows_task_delete", task.pk)))
    assert "The next import brings back 1 task" in text
    assert "Cancel instead of deleting" in text
    asked = admin_client.post(
        url("workflows_task_bulk_act"), {"do": "cancel", "ids": carry([task.pk])}
    )
    assert "Cancel task 7?" in words(asked)


def test_only_who_sees_the_other_task_is_told_of_it(staff, admin_client, project):
    configure(project, team="web")
    add(make_project("secret"), "S", paused=True)
    task = add(project, "W", depends_on=["secret/S"])
    assert "Held up by secret/S" in words(admin_client.get(page_of(task)))
    page = staff("member", "web").get(page_of(task))
    assert "Depends on a task in another project" in words(page)
    assert b"secret" not in page.content


def test_jiras_markup_is_plain_text(admin_client, project):
    task = add(project, "J", description="# Open the cart\n# Pay <b>")
    project.tasks.update(tracker="jira", tracker_id="J")
    html = admin_client.get(page_of(task)).content.decode()
    assert '<div class="plain-text"># Open the cart\n# Pay &lt;b&gt;</div>' in html


def test_the_form_makes_an_epic_and_its_child(admin_client, project):
    whole, part = add(project, "WHOLE"), add(project, "PART")
    submit(admin_client, admin_client.get(page_of(whole)), "title", epic="on")
    submit(admin_client, admin_client.get(page_of(part)), "title", parent_key="WHOLE")
    assert describe(project, "WHOLE")["epic"]
    assert describe(project, "PART")["parent"] == "WHOLE"


@pytest.mark.parametrize(
    ("address", "linked"), [("https://example.com/issues/7", True), ("javascript:alert(1)", False)]
)
def test_an_imported_task_links_to_its_issue(admin_client, project, address, linked):
    task = add(project, "7")
    project.tasks.update(tracker="github", tracker_id="7", tracker_url=address)
    assert (f'href="{address}"' in admin_client.get(page_of(task)).text) is linked


def test_an_epics_page_promises_no_approval_and_no_agent(admin_client, project):
    epic = add(project, "1", epic=True, workflow="starter-merge")
    add(project, "2", parent="1")
    text = words(admin_client.get(page_of(epic)))
    assert ("must approve" in text, "What an agent gets" in text) == (False, False)
    assert "Waits for its children to finish: task 2" in text
