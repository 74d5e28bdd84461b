from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.admin.board import page as board
from scheduling.admin.common.pages import url
from scheduling.models import Event
from tests.factories import add, columns, keys, tick
from tests.integration.admin.browsing import words


@pytest.fixture
def look(operator, project):
    return lambda: operator.get(url("workflows_project_board", project.pk))


@pytest.fixture
def act(operator, project):
    def post(task, do, **data):
        data = {"do": do, "next": url("workflows_project_board", project.pk)} | data
        return operator.post(url("workflows_task_act", task.pk), data, follow=True)

    return post


def test_each_workflow_in_use_has_a_band_with_counts_and_limits(project, look):
    add(project, "A")
    add(project, "B", workflow="starter-kanban", column="doing")
    text = words(look())
    assert "Simple (starter-simple) default To do 1 A Task A" in text
    assert "Kanban (starter-kanban) Inbox 0 Ready 0 Doing 1 / 3 B Task B" in text
    assert "Staged release" not in text


def test_a_band_stays_for_a_day_after_its_last_task_finished(project, look):
    add(project, "B", workflow="starter-kanban", column="done")
    assert "Done 1 B Task B" in words(look())
    project.tasks.update(entered_at=timezone.now() - timedelta(hours=25))
    assert "Kanban" not in words(look())


def test_a_card_says_why_it_waits_and_links_to_its_root_blocker(project, look):
    root = add(project, "A", paused=True)
    add(project, "B", depends_on=["A"])
    add(project, "C", depends_on=["B"])
    project.tasks.update(entered_at=timezone.now() - timedelta(hours=3, minutes=5))
    text = words(look())
    assert "B Task B Depends on A. Held up by A in To do waited 3 hours" in text
    assert "C Task C Depends on B. B is in To do. Held up by A in To do waited 3 hours" in text
    assert f'href="{url("workflows_task_change", root.pk)}">Held up by' in look().text


def test_a_long_column_is_cut_to_its_head_with_a_link_to_the_rest(operator, project, look):
    add(project, *keys(20), paused=True)
    add(project, "first", paused=True, priority="urgent")
    add(project, "elsewhere", column="doing")
    lane = look().context["bands"][0][1][0]
    assert [card.task.key for card in lane.cards] == ["first", *keys(board.HEAD - 1)]
    listed = operator.get(lane.href).context["cl"].result_list
    assert [task.key for task in listed] == ["first", *keys(20)]


def test_a_terminal_column_shows_the_last_to_finish_and_stops_counting(
    project, look, act, monkeypatch
):
    monkeypatch.setattr(board, "MAX_COUNTED", 10)
    oldest = add(project, "late")
    add(project, *keys(15), column="done")
    act(oldest, "move", column="done")
    assert "Done 10+ late Task late" in words(look())


@pytest.mark.parametrize(
    ("do", "field", "before"),
    [
        ("pause", "paused", False),
        ("resume", "paused", True),
        ("approve", "awaiting_approval", True),
        ("end_planning", "planning", True),
        ("clear", "cleared", False),
    ],
)
def test_a_card_sets_a_flag_in_the_operators_name(project, act, do, field, before):
    task = add(project, "A", **{field: True} if before else {})
    act(task, do)
    task.refresh_from_db()
    assert getattr(task, field) is not before
    assert task.events.last().actor == "operator"


def test_a_move_past_a_limit_is_refused_with_the_reason(project, act):
    add(project, "A", "B", "C")
    tick(project)
    response = act(project.tasks.get(key="C"), "move", column="doing")
    assert 'C cannot enter "Doing". The project is at its limit of 2' in words(response)
    assert columns(project)["C"] == "todo"


def test_sending_back_keeps_the_note(project, act):
    task = add(project, "A", workflow="starter-agent", column="review", awaiting_approval=True)
    act(task, "send_back", note="No tests.\r\nAdd some.")
    assert task.events.get(kind=Event.Kind.NOTE).text == "No tests.\nAdd some."
    assert tick(project) == [("A", "building", "released")]


def test_a_refused_note_is_not_lost(project, act):
    text = words(act(add(project, "A", column="done"), "send_back", note="A long thought"))
    assert "A is finished" in text
    assert "A long thought" in text


def test_acting_on_a_deleted_task_says_so(project, act):
    task = add(project, "A")
    project.tasks.all().delete()
    assert "That task has been deleted" in words(act(task, "pause"))


def test_an_action_leads_back_only_to_this_site(operator, project):
    task = add(project, "A")
    data = {"do": "pause", "next": "//example.invalid/"}
    response = operator.post(url("workflows_task_act", task.pk), data)
    assert response.url == url("workflows_task_change", task.pk)
