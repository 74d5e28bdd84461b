"""The pages of rules, and a task's account of who chose its workflow."""

import re

import pytest

from scheduling.admin.common.pages import url
from tests.factories import (
    add,
    configure,
    describe,
    edit,
    keys,
    make_project,
    save_rules,
    select,
    stored_rules,
    tick,
)
from tests.integration.admin.browsing import confirm, form_in, submit, words
from tests.integration.admin.test_selections import follow_undo, selected
from workflows.models import Change, Rule
from workflows.rules import RuleSpec

BUGS = RuleSpec("bugs", "starter-kanban", labels=("bug",))
TRIAL = RuleSpec("trial", "starter-release", share=20)
FORM = "rules-TOTAL_FORMS"


def open_list(client, **query):
    return client.get(url("workflows_rule_changelist", **query))


def with_a_rule(client, page, **fields):
    number = int(form_in(page.text, FORM)[1][FORM][0])
    typed = {f"rules-{number}-{name}": value for name, value in fields.items()}
    return submit(client, page, FORM, typed | {FORM: number + 1})


def names(project):
    return [rule.name for rule in stored_rules(project)]


@pytest.fixture
def proposal(operator, project):
    add(project, "A", labels=["Bug"], paused=True)
    page = open_list(operator, project="shop")
    return with_a_rule(operator, page, name="bugs", labels="bug", workflow="starter-kanban")


def test_a_rule_is_previewed_then_saved_then_undone(operator, project, proposal):
    assert (
        'Simple (starter-simple), the default → Kanban (starter-kanban), by the rule "bugs" A'
        in words(proposal)
    )
    assert (names(project), selected()) == ([], {})
    saved = confirm(operator, proposal, FORM)
    assert "bugs label bug → Kanban (starter-kanban) 1 open task" in words(saved)
    assert selected() == {"A": "starter-kanban"}
    question = follow_undo(operator, saved)
    assert (
        'Kanban (starter-kanban), by the rule "bugs" → Simple (starter-simple), the default A'
        in words(question)
    )
    assert "Restored the rules of shop" in words(submit(operator, question, "ids"))
    assert (names(project), selected()) == ([], {})


def test_a_change_of_rules_shows_its_values_and_its_tasks(operator, proposal):
    confirm(operator, proposal, FORM)
    text = words(operator.get(url("workflows_change_change", Change.objects.first().pk)))
    assert "Rule “bugs” label bug → Kanban" in text
    assert 'A Workflow the project\'s default Kanban (starter-kanban), by the rule "bugs"' in text


def test_a_list_that_was_edited_after_its_preview_is_previewed_again(operator, project, proposal):
    again = confirm(operator, proposal, FORM, **{"rules-0-workflow": "starter-release"})
    assert "changed since that preview" in words(again)
    assert names(project) == []


def test_a_stale_list_names_what_it_missed_and_previews_the_loss(operator, project, proposal):
    save_rules(project, [TRIAL], actor="ada")
    again = confirm(operator, proposal, FORM)
    assert 'added the rule "trial" (ada,' in words(again)
    assert "<del>a share of 20% → Staged release (starter-release)</del>" in again.text
    assert names(project) == ["trial"]
    confirm(operator, again, FORM)
    assert names(project) == ["bugs"]


def test_a_preview_of_rules_holds_while_its_tasks_start(operator, project):
    add(project, *keys(4), labels=["bug"])
    page = open_list(operator, project="shop")
    page = with_a_rule(operator, page, name="bugs", labels="bug", workflow="starter-kanban")
    tick(project)
    confirm(operator, page, FORM)
    assert set(selected()) == {"T2", "T3"}


def test_a_preview_of_rules_does_not_hold_once_a_task_would_lose_a_review(operator, project):
    add(project, "A", labels=["bug"], paused=True)
    page = open_list(operator, project="shop")
    proposal = with_a_rule(operator, page, name="bugs", labels="bug", workflow="starter-simple")
    configure(project, default_workflow="starter-agent", actor="ada")
    assert "1 task would skip a review" in words(confirm(operator, proposal, FORM))
    assert selected() == {}


def test_a_preview_of_rules_does_not_hold_for_more_tasks(operator, project, proposal):
    add(project, "B", labels=["bug"], paused=True)
    assert "2 tasks would get another workflow" in words(confirm(operator, proposal, FORM))
    assert selected() == {}


def test_rules_are_reordered_and_removed(operator, project):
    save_rules(project, [BUGS, TRIAL, RuleSpec("rest", "starter-agent")], actor="test")
    order = {"rules-0-ORDER": 2, "rules-1-ORDER": 1, "rules-2-DELETE": "on"}
    page = submit(operator, open_list(operator, project="shop"), FORM, order)
    confirm(operator, page, FORM)
    assert names(project) == ["trial", "bugs"]


def test_an_untouched_list_changes_nothing(operator, project):
    odd = RuleSpec(
        "odd", "starter-agent", ["a, b", 'c"'], ["low", "high"], ["{a,b}/*", "x,y"], 0, []
    )
    save_rules(project, [odd, BUGS], actor="test")
    page = submit(operator, open_list(operator, project="shop"), FORM)
    assert "Nothing was changed" in words(page)


def test_a_shadowed_rule_is_marked_even_if_it_is_the_sites(operator, project):
    save_rules(None, [RuleSpec("late", "starter-agent", ["BUG"], ["low"])], actor="test")
    assert "Never chooses" not in words(open_list(operator, project="shop"))
    save_rules(project, [BUGS], actor="test")
    assert "Never chooses: “bugs”" in words(open_list(operator, project="shop"))


def test_the_sites_rule_counts_and_lists_the_open_tasks_of_all_projects(operator, project):
    save_rules(None, [BUGS], actor="test")
    add(project, "A", "B", labels=["bug"])
    add(make_project("blog"), "C", labels=["bug"])
    edit(project, "B", column="done")
    page = open_list(operator)
    assert "2 open tasks" in words(page)
    listed = operator.get(page.context["rows"][0]["tasks"]).context["cl"].result_list
    assert {row.task.key for row in listed} == {"A", "C"}


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [("share", "2e", "Enter a whole number"), ("files", "!docs/**", "cannot exclude")],
)
def test_a_bad_rule_is_refused_with_the_typing_kept(operator, project, field, typed, message):
    fields = {"name": "a", "workflow": "starter-kanban", field: typed}
    page = with_a_rule(operator, open_list(operator), **fields)
    assert message in words(page)
    assert form_in(page.text, FORM)[1][f"rules-0-{field}"] == [typed]
    assert 'name="confirm"' not in page.text


@pytest.mark.parametrize(("share", "shares"), [(50, [50]), (100, [100]), (0, [])])
def test_a_trials_link_opens_a_preview_of_the_new_share(operator, project, share, shares):
    save_rules(project, [TRIAL], actor="test")
    page = open_list(operator, project="shop", rule="trial", share=share)
    assert Rule.objects.get().share == 20
    confirm(operator, page, FORM)
    assert [rule.share for rule in stored_rules(project)] == shares


def test_the_link_of_a_trial_that_has_ended_says_so(operator, project):
    assert 'no rule "trial"' in words(open_list(operator, rule="trial", share=50))


def test_a_viewer_sees_rules_and_cannot_change_them(staff, project):
    save_rules(project, [BUGS], actor="test")
    viewer = staff("viewer", "Viewer")
    page = open_list(viewer, project="shop")
    assert "label bug" in words(page)
    assert submit(viewer, page, FORM, {"rules-0-DELETE": "on"}).status_code == 403


@pytest.fixture
def task_page(operator, project):
    save_rules(project, [BUGS], actor="test")
    task = add(project, "A", labels=["bug"], paused=True)
    select(project, ["A"], "starter-merge", actor="ada")
    return operator.get(url("workflows_task_change", task.pk))


def hand_back(client, page):
    path = url("workflows_taskworkflowselection_hand_back", page.context["task"].pk)
    assert f'action="{path}"' in page.text
    return client.post(path, {"version": page.context["task"].version}, follow=True)


def test_one_click_hands_a_task_back_to_the_rules(operator, task_page):
    assert re.search("A person chose it. Set .* by ada", words(task_page))
    assert 'the task will follow Kanban (starter-kanban), by the rule "bugs"' in words(task_page)
    text = words(hand_back(operator, task_page))
    assert 'The rule "bugs" chose it: the task has the label bug.' in text
    assert "Hand back" not in text


def test_handing_back_a_selection_that_was_not_seen_is_previewed(operator, project, task_page):
    select(project, ["A"], "starter-agent", actor="bob")
    page = hand_back(operator, task_page)
    assert "(bob, " in words(page)
    assert selected() == {"A": "starter-agent"}
    confirm(operator, page, "ids")
    assert describe(project, "A")["rule"] == "bugs"


def test_handing_back_asks_first_if_a_review_would_be_skipped(operator, project):
    task = add(project, "A", workflow="starter-agent", column="building")
    page = hand_back(operator, operator.get(url("workflows_task_change", task.pk)))
    assert "1 task would skip a review" in words(page)
    assert selected() == {"A": "starter-agent"}
