"""What a task's page shows, and what its form takes."""

import re

import pytest
from django.utils import timezone

from scheduling.admin.common import markdown
from scheduling.admin.common.pages import url
from scheduling.models import Branch, Event, Sweep
from tests.factories import add, describe, edit, tick
from tests.integration.admin.browsing import submit, words
from workflows import limits


@pytest.fixture
def open_task(operator):
    return lambda task, **query: operator.get(url("workflows_task_change", task.pk, **query))


def test_markdown_is_rendered():
    html = markdown.render("# Plan\n\n- **one**\n- `a<b`\n\n| a |\n|---|\n| b |\n\nline\nnext")
    for part in ("<h1>Plan", "<li><strong>one", "<code>a&lt;b", "<td>b", "line<br>"):
        assert part in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="x" onerror="alert(1)">',
        "![chart](https://example.invalid/x.png)",
        "[link](javascript:alert(1))",
        "[link](data:image/png;base64,AAAA)",
        "<script>" + "x" * markdown.MAX_RENDERED,
    ],
    ids=lambda text: text[:20],
)
def test_markdown_runs_nothing_and_loads_nothing(text):
    assert not re.search(r'<script|<img|href="(javascript|data)', markdown.render(text))


def test_the_approver_sees_the_report_the_code_and_the_cost(project, open_task):
    task = add(project, "A", column="doing", awaiting_approval=True, description="*Why*")
    for cost in (0.25, 1.5):
        Event.objects.create(task=task, kind="output", actor="bot", text="**Done**", cost=cost)
    commits = [{"sha": "abcdef0123456789", "subject": "Add <b>"}]
    diff = "diff --git a/x.py b/x.py\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-old\n+<new>\n"
    Branch.objects.create(task=task, name="work/A", commits=commits, files=["x.py"], diff=diff)
    page = open_task(task)
    assert "cost 1.75" in words(page)
    assert "+1 \N{MINUS SIGN}1 in 1 file" in words(page)
    assert "1 commit abcdef01 Add <b> 1 changed file x.py" in words(page)
    for html in ("<em>Why", "<strong>Done", "work/A", url("workflows_task_review", task.pk)):
        assert html in page.text


def test_older_reports_are_rendered_in_the_history(project, open_task):
    task = add(project, "A")
    for text in ["**Plan** " + "step " * 40, *["*Later*"] * 4]:
        Event.objects.create(task=task, kind="output", actor="bot", text=text, cost=0.5)
    page = open_task(task)
    assert "<strong>Plan</strong>" in page.text
    assert "output Later cost 0.50 " in words(page)


def test_a_refresh_has_the_live_log_and_the_costly_parts_only_after_news(project, api, open_task):
    task = add(project, "A", column="doing")
    claim = api.claim()
    stamp = open_task(task).context["stamp"]
    api.end(claim, "heartbeat", log="compiling <x>\n")
    quiet = words(open_task(task, refresh=stamp))
    assert "compiling <x>" in quiet
    assert "History" not in quiet
    api.end(claim, output="All done", needs_approval=True)
    assert "All done" in words(open_task(task, refresh=stamp))


def test_a_refresh_needs_the_permission_to_view(staff, project):
    path = url("workflows_task_change", add(project, "A").pk, refresh="")
    assert staff("nobody").get(path).status_code == 403


def test_a_question_is_answered_on_the_page(operator, project, open_task):
    task = add(project, "A", column="doing")
    project.tasks.update(question="Which *port*?")
    page = open_task(task)
    assert "<em>port</em>" in page.text
    assert "Answered A" in words(submit(operator, page, "note", note="8080", do="answer"))
    assert (project.tasks.get().question, task.events.last().text) == ("", "8080")


def test_history_has_old_and_new_values_and_the_names_of_columns(project, open_task):
    task = add(project, "A")
    edit(project, "A", title="Better", priority="high")
    tick(project)
    text = words(open_task(task))
    assert "Title: Task A → Better Priority: normal → high" in text
    assert "moved To do → Doing" in text


def test_labels_take_commas_but_one_that_has_a_comma_stays_whole(operator, project, open_task):
    page = open_task(add(project, "A", labels=["big, slow"]))
    submit(operator, page, "title", labels="big, slow\r\nbug, ui")
    assert describe(project, "A")["labels"] == ["big, slow", "bug", "ui"]


def test_a_comma_among_files_is_an_error_except_in_braces(operator, project, open_task):
    task = add(project, "A")
    refused = submit(operator, open_task(task), "title", files="ok.py\r\na,b.py")
    assert "“a,b.py” has a comma" in words(refused)
    submit(operator, refused, "title", files="{a,b}.py")
    assert describe(project, "A")["files"] == ["{a,b}.py"]


def test_a_task_with_the_most_and_longest_paths_can_be_saved(operator, project, open_task):
    paths = [f"{n:04}/".ljust(limits.PATH, "x") for n in range(limits.FILES)]
    page = open_task(add(project, "A", files=paths))
    submit(operator, page, "title", title="Saved", files="\r\n".join(reversed(paths)))
    assert project.tasks.filter(title="Saved", files__startswith="0999/").exists()


def test_every_page_of_ours_says_when_ticks_are_overdue(operator, project):
    paths = [
        url("workflows_task_change", add(project, "A").pk),
        url("workflows_task_changelist"),
        url("workflows_projectconfig_change", project.pk),
        url("workflows_project_board", project.pk, refresh=""),
        url("workflows_workflow_change", project.config.default_workflow_id),
    ]
    assert all("Ticks are overdue" in words(operator.get(path)) for path in paths)
    Sweep.objects.update_or_create(pk=1, defaults={"finished_at": timezone.now()})
    assert not any("Ticks are overdue" in words(operator.get(path)) for path in paths)
