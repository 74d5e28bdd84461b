import json

import pytest
from django.contrib.auth.models import Group

from scheduling.admin.common.pages import url
from scheduling.agents.for_review import ForReview
from scheduling.agents.reports import Code, store_code
from scheduling.client import words as client_words
from scheduling.readers.obligations import obligations_of
from scheduling.tick.apply import update_tasks
from tests.factories import add, edit, save_rules, tick
from tests.integration.admin.browsing import run_action, submit, words
from workflows.exceptions import NotFound
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache


def diff_of(files):
    return "".join(
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+{text}\n"
        for path, text in files.items()
    )


def report(task, commit, files, counts=()):
    task.refresh_from_db()
    code = Code("work", [], list(files), diff_of(files), commit, "main", [], ForReview(counts))
    update_tasks([task.pk], **store_code(task, obligations_of(task, SelectionCache()), code))


def built(project, key, **files):
    task = add(project, key, workflow="starter-merge", column="review", awaiting_approval=True)
    report(task, "a" * 40, files or {"a.py": "one", "b.py": "two"})
    return task


def review(client, task, **query):
    return client.get(url("workflows_task_review", task.pk, **query))


def folded(page):
    return {section.file.path: section.folded for section in page.context["sections"]}


def test_a_file_that_is_left_out_is_named_beside_approve(project, operator):
    task = built(project, "A")
    counts = [
        {"path": "big file.json", "added": 2600, "removed": 0, "shown": False},
        {"path": "api.py", "added": 1, "removed": 0, "shown": True, "generated": True},
        {"path": "pay.py", "added": 1, "removed": 0, "shown": True},
    ]
    report(task, "b" * 40, {"api.py": "made", "pay.py": "charge"}, counts)
    page = review(operator, task)
    assert "3 files changed +2,602" in words(page)
    assert f"git diff main...{'b' * 12} -- 'big file.json'" in words(page)
    assert "charge" in words(page)
    assert "made" not in words(page).replace("It made no report", "")
    digest = page.context["sections"][-1].digest
    assert b"made" in review(operator, task, file=digest).content
    report(task, "c" * 40, {"api.py": "other"})
    assert review(operator, task, file=digest).status_code == 409


def test_only_the_reviewer_who_looked_gets_unchanged_files_folded(project, operator, staff):
    task = built(project, "A", a="1", b="2", c="3")
    submit(operator, review(operator, task), "_reviewed", do="send_back", note="Mend b")
    report(task, "b" * 40, {"a": "1", "b": "mended"})
    again = review(operator, task)
    assert folded(again) == {"b": "", "a": "unchanged since you looked"}
    assert again.context["gone"] == ["c"]
    assert "Mend b" in words(again)
    assert folded(review(staff("colleague", "Operator"), task)) == {"a": "", "b": ""}


def test_approve_keeps_the_comments_and_leads_to_the_next_review(project, operator):
    first, second = built(project, "A"), built(project, "B")
    said = {"_line": json.dumps(["a.py", 1, False, "one"]), "comment": "Later", "note": "Fine"}
    submit(operator, review(operator, first), "_reviewed", do="approve", **said)
    assert first.events.last().text == "noted: Fine\n\n`a.py:1`\n>     one\n\nLater"
    assert first.approvals.get().commit == "a" * 40
    following = operator.get(url("workflows_task_next_review", first.pk))
    assert following.url == url("workflows_task_review", second.pk)


def test_a_reworded_task_is_not_approved_unseen_and_the_note_is_given_back(project, operator):
    task = built(project, "A")
    page = review(operator, task)
    assert "changed the title" not in words(page)
    edit(project, "A", title="Something else")
    refused = submit(operator, page, "_reviewed", do="approve", note="My words")
    assert "My words" in words(refused)
    assert not task.approvals.exists()
    assert "changed the title or description" in words(review(operator, task))


def test_a_viewer_reads_and_an_outside_approver_decides(project, staff):
    Group.objects.create(name="security")
    save_rules(project, [RuleSpec("guard", approval=True, approvers="security")])
    task = built(project, "A")
    assert b'id="decision"' not in review(staff("viewer", "Viewer"), task).content
    assert review(staff("stranger"), task).status_code == 403
    approver = staff("approver", "security")
    assert url("workflows_task_review", task.pk) in approver.get(url("index")).text
    submit(approver, review(approver, task), "_reviewed", do="approve")
    assert task.approvals.get().actor == "approver"


def test_code_has_a_review_link_and_no_approve_button(project, operator):
    task = built(project, "A")
    pages = [url("index"), url("workflows_project_board", project.pk)]
    pages += [url("workflows_task_change", task.pk)]
    for page in (operator.get(path).text for path in pages):
        assert url("workflows_task_review", task.pk) in page
        assert 'value="approve"' not in page
    listed = run_action(operator, url("workflows_task_changelist"), "approve", [task])
    assert "these tasks have code" in words(listed)
    assert not task.approvals.exists()


def test_a_client_can_ask_for_one_folder():
    code = {"diff": diff_of({"src/a.py": "1", "src2": "2"}), "files": [], "changed_files": []}
    narrowed = client_words.narrowed(code, "./src/")
    assert narrowed["diff"] == diff_of({"src/a.py": "1"})
    assert list(client_words.file_counts(narrowed)) == ["1 file changed, +1 -0", "  src/a.py +1 -0"]
    with pytest.raises(NotFound):
        client_words.narrowed(code, "sr")


def test_the_page_says_why_it_asks_though_a_waiver_covers_the_change(api, operator):
    save_rules(api.project, [RuleSpec("all", auto_merge=True)])
    task = add(api.project, "A", workflow="starter-merge", column="review")
    tick(api.project)
    api.end(api.claim(), "finish", commit="a" * 40, changed_files=["a.py"], diff=diff_of({}))
    tick(api.project)
    assert "A person must approve this task, because" in words(review(operator, task))


def test_the_page_names_a_rule_that_asks_for_approval_once(api, operator):
    save_rules(api.project, [RuleSpec("careful", approval=True)])
    task = add(api.project, "A", workflow="starter-merge", column="review")
    tick(api.project)
    api.end(api.claim(), "finish", commit="a" * 40, changed_files=["a.py"], diff=diff_of({}))
    tick(api.project)
    text = words(review(operator, task))
    assert "requires a person's approval" in text
    assert text.count('"careful"') == 1
