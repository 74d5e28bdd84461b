"""Nothing that owes an approval is merged or finished without one, of that very commit."""

import pytest

from scheduling.tasks import flags, moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WAIVE_ALL,
    WIP,
    add,
    columns,
    configure,
    describe,
    drain,
    edit,
    hold,
    make_workflow,
    save_rules,
    seeing,
    select,
    tick,
    waiting,
)
from workflows.definition import StepSpec
from workflows.rules import RuleSpec
from workflows.traits import trait

RISKY = RuleSpec("risky", labels=["risky"], approval=True)


def merge_step(column):
    return StepSpec("merge", column, "Merge it.", action="merge")


@pytest.fixture
def quick(db):
    """It builds and merges in one column, and has no review."""
    make_workflow("quick", ["doing", merge_step("doing")], todo=QUEUE, doing=WIP, done=COMPLETE)


@pytest.fixture
def reviewed(api):
    """A awaits approval of the commit c1."""
    add(api.project, "A", workflow="starter-merge", column="building")
    api.end(api.claim(), branch="a", commit="c1", changed_files=["a.py"])
    api.end(api.claim())
    return api.project


def approve(project):
    flags.approve(project, ["A"], actor="lead", approver=seeing(project))
    drain()


def steps(claim):
    return [step["key"] for step in claim["steps"]]


def ask(api, claim, commit="c1", files=("a.py",)):
    response = api.end(claim, "merge", commit=commit, changed_files=list(files))
    if response.status_code == 200:
        return "yes"
    assert (response.status_code, response.json()["error"]["code"]) == (409, "unapproved")
    return response.json()["error"]["message"]


def test_only_the_approved_commit_passes_the_door(api, reviewed):
    approve(reviewed)
    assert describe(reviewed, "A")["approved"] | {"at": 0} == {
        "by": "lead",
        "at": 0,
        "commit": "c1",
    }
    claim = api.claim()
    assert (steps(claim), claim["task"]["commit"], ask(api, claim)) == (["merge"], "c1", "yes")
    assert "what was approved is c1, not c2" in ask(api, claim, "c2")


def test_another_tip_ends_the_approval_and_the_page_says_so(api, reviewed, admin_client):
    approve(reviewed)
    api.end(api.claim(), "fail", retry_after=1, commit="c2", changed_files=["a.py"])
    tick(reviewed, later=5)
    assert "approval" in waiting(reviewed, "A")
    page = admin_client.get(f"/admin/workflows/task/{reviewed.tasks.get().pk}/", follow=True).text
    assert "lead approved commit c1" in page
    assert "but its branch is now at c2" in page


def test_work_that_is_sent_back_needs_approval_again(api, reviewed):
    approve(reviewed)
    api.end(api.claim(), "send-back", note="It conflicts.")
    assert describe(reviewed, "A")["approved"] is None


def test_approving_a_proposal_approves_no_work(api):
    save_rules(api.project, [RISKY])
    add(api.project, "A", labels=["risky"], awaiting_approval=True)
    approve(api.project)
    api.end(api.claim())
    assert (columns(api.project), list(waiting(api.project, "A"))) == ({"A": "doing"}, ["approval"])


def test_a_clear_in_review_is_an_approval(api, reviewed):
    assert api("POST", "/tasks/A/clear").status_code == 422
    assert api("POST", "/tasks/A/clear", {"commit": "c1"}).json()["approved"]["commit"] == "c1"
    drain()
    assert ask(api, api.claim()) == "yes"


def test_a_planners_stray_file_sheds_no_review(api, quick):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("docs", "quick", files=["*.md"])])
    add(api.project, "A")
    api.end(api.claim(), commit="c0", files=["PLAN.md"], changed_files=["PLAN.md"])
    drain()
    claim = api.claim()
    assert steps(claim) == ["doing"]
    api.end(claim, commit="c1", changed_files=["PLAN.md", "payments.py"])
    assert (list(waiting(api.project, "A")), api.claim()) == (["approval"], None)
    approve(api.project)
    claim = api.claim()
    assert (steps(claim), ask(api, claim, files=["PLAN.md", "payments.py"])) == (["merge"], "yes")
    api.end(claim)
    assert columns(api.project) == {"A": "done"}


def test_a_docs_task_that_edits_code_is_stopped_at_the_door(api, quick):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("docs", only_files=["docs/**"], auto_merge=True)])
    add(api.project, "A", workflow="quick", files=["docs/a.md"], column="doing")
    api.end(api.claim(), commit="c1", changed_files=["docs/a.md"])
    claim = api.claim()
    assert steps(claim) == ["merge"]
    assert "needs a person's approval" in ask(api, claim, files=["docs/a.md", "src/auth.py"])
    api.end(claim)
    assert (columns(api.project), list(waiting(api.project, "A"))) == ({"A": "doing"}, ["approval"])


def test_a_merge_in_the_review_column_asks_first(api):
    order = [merge_step("review"), "review"]
    make_workflow("own", order, todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "A", workflow="own", column="review")
    first = api.claim()
    api.end(first, commit="c1")
    assert (steps(first), api.claim()) == (["review"], None)
    approve(api.project)
    claim = api.claim()
    assert (steps(claim), ask(api, claim)) == (["merge"], "yes")
    api.end(claim)
    assert columns(api.project) == {"A": "done"}


def test_a_rule_that_hands_a_task_on_beyond_the_review_leaves_it_owing(api):
    merging = [trait("merge")]
    make_workflow("own", [merge_step("merging")], doing=WIP, merging=merging, done=COMPLETE)
    configure(api.project, default_workflow="own")
    save_rules(api.project, [RuleSpec("risky", "starter-merge", labels=["risky"])])
    add(api.project, "A", column="merging")
    edit(api.project, "A", labels=["risky"])
    drain()
    facts = describe(api.project, "A")
    assert (facts["workflow"], facts["column"]) == ("starter-merge", "merging")
    assert (list(waiting(api.project, "A")), api.claim()) == (["approval"], None)


@pytest.mark.parametrize(("labels", "column"), [([], "done"), (["risky"], "soak")])
def test_a_review_that_a_timer_ends_passes_but_meets_no_requirement(project, labels, column):
    soak = [REVIEW, hold("timer", durationMs=1000)]
    make_workflow("timed", doing=WIP, soak=soak, done=COMPLETE)
    save_rules(project, [RISKY])
    add(project, "A", workflow="timed", labels=labels, column="doing")
    flags.clear(project, ["A"], actor="test")
    tick(project)
    tick(project, later=5)
    assert columns(project) == {"A": column}


def test_commits_that_nothing_merged_are_told_to_dependents(api, admin_client):
    add(api.project, "A", column="doing")
    add(api.project, "B", depends_on=["A"])
    api.end(api.claim(), branch="work/a", commit="c1")
    assert [each["unmerged"] for each in api.claim()["dependencies"]] == ["work/a"]
    pages = [f"/admin/workflows/task/{task.pk}/" for task in api.project.tasks.order_by("key")]
    first, second = (admin_client.get(page, follow=True).text for page in pages)
    assert ('id="unmerged"' in first, "not merged" in second) == (True, True)


def test_a_report_sheds_no_review_through_a_rule_that_came_after_the_start(api):
    checking = {"checking": trait("merge"), "merging": trait("merge"), "done": COMPLETE}
    make_workflow("auto", [merge_step("merging"), "checking"], todo=QUEUE, doing=WIP, **checking)
    configure(api.project, default_workflow="starter-merge")
    add(api.project, "A", column="building")
    claim = api.claim()
    save_rules(api.project, [RuleSpec("new work", "auto")])
    api.end(claim, commit="c1", changed_files=["payments.py"])
    api.end(api.claim())
    assert (api.claim(), list(waiting(api.project, "A"))) == (None, ["approval"])


@pytest.mark.parametrize(("audited_in", "first"), [("doing", ["audit"]), ("later", ["doing"])])
def test_nothing_is_merged_ahead_of_a_required_step(api, audited_in, first):
    audit = StepSpec("audit", audited_in, "Audit it.", optional=True, default_on=False)
    order = [merge_step("doing"), audit]
    if audited_in == "later":
        order.insert(0, "doing")
    make_workflow("own", order, doing=WIP, later=trait("merge"), done=COMPLETE)
    save_rules(api.project, [RuleSpec("audited", steps=["audit"]), WAIVE_ALL])
    add(api.project, "A", workflow="own")
    claim = api.claim()
    assert steps(claim) == first
    api.end(claim, commit="c1")
    if audited_in == "later":
        assert "only after the merge" in describe(api.project, "A")["waiting"][0]["text"]
        approve(api.project)
    assert ask(api, api.claim()) == "yes"


def test_code_whose_merge_was_skipped_goes_to_a_person(api):
    landing = [hold("dependency")]
    make_workflow("own", [merge_step("landing")], doing=WIP, landing=landing, done=COMPLETE)
    save_rules(api.project, [RISKY])
    add(api.project, "A", workflow="own", labels=["risky"])
    api.end(api.claim(), commit="c1")
    flags.end_planning(api.project, ["A"], actor="lead")
    drain()
    approve(api.project)
    assert list(waiting(api.project, "A")) == ["unmerged"]
    assert api("GET", "/tasks?needs_person=true").json()["count"] == 1
    moves.move(api.project, ["A"], "done", actor="lead", merged_by_hand=True)
    assert columns(api.project) == {"A": "done"}


def test_a_refused_merge_is_not_handed_out_without_end(api, reviewed):
    approve(reviewed)
    claim = api.claim()
    assert ask(api, claim, "c2") != "yes"
    api.end(claim)
    assert (api.claim(), list(waiting(reviewed, "A"))) == (None, ["approval"])


@pytest.mark.parametrize("by", ["person", "agent"])
def test_a_send_back_from_a_working_column_that_only_merges_goes_back_to_work(api, by):
    order = ["doing", merge_step("ship")]
    make_workflow("own", order, todo=QUEUE, doing=WIP, ship=WIP, done=COMPLETE)
    save_rules(api.project, [RISKY])
    add(api.project, "A", workflow="own", labels=["risky"], column="doing")
    api.end(api.claim(), commit="c1")
    if by == "person":
        moves.send_back(api.project, "A", "Not so.", actor="lead")
    else:
        approve(api.project)
        api.end(api.claim(), "send-back", note="It conflicts.")
    drain()
    assert columns(api.project) == {"A": "doing"}


def test_whoever_reviews_is_told_of_a_required_step_that_was_missed(reviewed, admin_client):
    save_rules(reviewed, [RuleSpec("audited", steps=["security"], approval=True)])
    page = admin_client.get(f"/admin/workflows/task/{reviewed.tasks.get().pk}/", follow=True).text
    assert "which the task skipped" in page


def test_the_page_gives_the_reason_for_an_approval_once(api, quick, admin_client):
    add(api.project, "A", workflow="quick", column="doing")
    address = f"/admin/workflows/task/{api.project.tasks.get().pk}/change/?refresh=x"
    before = admin_client.get(address).context["approval"]
    api.end(api.claim(), commit="c1")
    assert (len(before), admin_client.get(address).context["approval"]) == (1, [])


def test_a_proposal_that_names_a_workflow_sheds_no_review_until_a_person_chooses(api, quick):
    configure(api.project, default_workflow="starter-merge")
    add(api.project, "FIRST", workflow="starter-simple", column="doing")
    api.end(api.claim(), tasks=[{"key": "A", "title": "More", "workflow": "quick"}])
    approve(api.project)
    api.end(api.claim(), commit="c1")
    assert (list(waiting(api.project, "A")), api.claim()) == (["approval"], None)
    select(api.project, ["A"], "starter-simple")
    drain()
    assert not describe(api.project, "A")["awaiting_approval"]


def test_a_choice_of_optional_steps_sheds_no_review_that_is_owed(api, quick):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("docs", "quick", only_files=["docs/**"])])
    add(api.project, "A", files=["docs/a.md"], column="doing")
    api.end(api.claim(), "fail", retry_after=0, commit="c1", changed_files=["src/auth.py"])
    select(api.project, ["A"], "quick", step_ids=[])
    drain()
    assert steps(api.claim()) == ["doing"]


def test_an_approval_that_names_no_commit_admits_none(api):
    add(api.project, "A", workflow="starter-merge", column="building")
    api.end(api.claim())
    api.end(api.claim())
    approve(api.project)
    assert "needs a person's approval" in ask(api, api.claim())
    assert api("GET", "/tasks/A").json()["commit"] == "c1"
