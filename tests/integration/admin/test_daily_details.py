"""Small things that an operator meets every day."""

import pytest
from django.test import Client

from scheduling.admin.common import markdown
from scheduling.admin.common.pages import url
from scheduling.client.assistant import MAX_PASSAGE, Tools
from scheduling.models import Event
from scheduling.readers import feed, search
from scheduling.tick.window import HEAD
from tests.factories import add, configure, describe, keys, tick
from tests.integration.admin.browsing import form_in, submit, words
from workflows.exceptions import Invalid


@pytest.mark.parametrize("queued", [1, 2 * HEAD])
def test_the_root_blocker_is_the_dependency_that_needs_a_person(project, queued):
    configure(project, max_concurrent=1)
    add(project, "HOLDER", column="doing")
    add(project, *keys(queued))
    add(project, "Q")
    add(project, "P", paused=True)
    add(project, "X", depends_on=["Q", "P"])
    tick(project)
    assert describe(project, "X")["root_blocker"]["task"] == "P"


def test_a_dependency_is_found_in_any_letter_case(project):
    add(project, "T-300")
    add(project, "X", depends_on=["t-300"])
    assert describe(project, "X")["depends_on"] == ["T-300"]


@pytest.mark.parametrize("text", ['"the cart"', "“the cart”", "./src/a.py", "bob's 'the cart'"])
def test_search_takes_quotes_and_relative_paths(project, text):
    add(project, "A", title="Mend the cart, Bob's", files=["src/a.py"])
    add(project, "B", title="Cart of the shop, Bob's")
    assert [task.key for task in search.matching(project.tasks.all(), text)] == ["A"]


def test_long_outputs_swell_neither_the_page_nor_the_feed(project, operator):
    task = add(project, "A")
    output = {"task": task, "kind": Event.Kind.OUTPUT, "text": "word " * 39_600}
    Event.objects.bulk_create(Event(**output) for _ in range(30))
    assert len(operator.get(url("workflows_task_change", task.pk)).content) < 1_200_000
    pages = [feed.read([project.pk], after=0, limit=1_000)]
    while pages[-1].more:
        pages.append(feed.read([project.pk], after=pages[-1].next, limit=1_000))
    sizes = [sum(len(item["text"]) for item in page.items) for page in pages]
    assert max(sizes) <= feed.BUDGET
    assert sum(sizes) == 30 * 198_000


def test_a_deleted_blocker_leaves_the_board_at_once(project, operator):
    task = add(project, "ROOT", paused=True)
    add(project, *keys(9), depends_on=["ROOT"])
    tick(project)
    board = url("workflows_project_board", project.pk)
    assert "blocks 9 tasks" in words(operator.get(board))
    asking = operator.get(url("workflows_task_delete", task.pk))
    assert asking.context["cancel"] == url("workflows_task_change", task.pk)
    assert operator.post(asking.context["action"], form_in(asking.text, "post")[1]).url == board
    assert "blocks 9 tasks" not in words(operator.get(board))


def test_a_move_to_a_queue_says_why_the_task_will_not_stay(project, operator):
    task = add(project, "A", column="doing")
    page = operator.get(url("workflows_task_change", task.pk))
    assert "person must do it" in words(page)
    moved = submit(operator, page, "column", do="move", column="todo")
    assert "To keep it there, pause it" in words(moved)


def test_not_saved_holds_no_secret_url(admin_client):
    token = admin_client.get(url("scheduling_target_add")).context["csrf_token"]
    fields = {"csrfmiddlewaretoken": str(token), "name": "Chat", "new_url": "json://host/hush"}
    page = Client().post(url("scheduling_target_add"), fields).text
    assert "The URL is secret" in page
    assert "hush" not in page


def test_a_checklist_has_boxes_and_other_inputs_stay_text():
    html = markdown.render("- [x] done\n- [ ] not\n\n<input>")
    assert (html.count("<input"), html.count("checked="), html.count("disabled=")) == (2, 1, 2)


def test_the_assistant_reads_a_whole_description_and_saves_no_cut_copy():
    whole = " ".join(f"word{n}" for n in range(1_000))

    class Stored:
        def show(self, name):
            return {"description": whole}

    tools = Tools(Stored())
    assert tools.read_description("shop", "A") == whole
    for cut in (whole[:MAX_PASSAGE] + " More.", "Less [cut: 4,889 more characters]"):
        with pytest.raises(Invalid, match="cut copy"):
            tools.edit_task("shop", "A", description=cut)
