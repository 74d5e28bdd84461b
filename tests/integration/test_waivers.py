"""Merging is refused unless it is approved or waived, and done means merged."""

import json
from dataclasses import replace
from io import StringIO

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.edits import preview
from scheduling.edits.rules import SetRules
from scheduling.files.tasks import export_tasks, import_tasks
from scheduling.hosting.installing import name_unwaived_merges
from scheduling.tasks import flags, moves
from tests.factories import (
    COMPLETE,
    QUEUE,
    WAIVE_ALL,
    WIP,
    add,
    approve,
    columns,
    configure,
    describe,
    drain,
    edit,
    make_spec,
    make_workflow,
    save_rules,
    save_workflow,
    select,
    stored_rules,
    tick,
    undo,
    waiting,
)
from tests.integration.test_approvals import ask, merge_step, steps
from workflows.definition import StepSpec
from workflows.exceptions import Conflict, Invalid, Unapproved
from workflows.models import Workflow
from workflows.rules import RuleSpec
from workflows.traits import trait

DOCS = RuleSpec("docs", only_files=["docs/**"], auto_merge=True)
DBA = RuleSpec("schema", files=["db/**"], approvers="dba")
MERGING = [trait("merge"), trait("wip", limit=1)]


@pytest.fixture(autouse=True)
def quick(project):
    order = ["doing", merge_step("merging")]
    make_workflow("quick", order, todo=QUEUE, doing=WIP, merging=MERGING, done=COMPLETE)


def build(api, *paths, key="A", workflow="quick", **fields):
    """Up to its merge, or its review by a person."""
    column = "doing" if workflow == "quick" else "building"
    add(api.project, key, workflow=workflow, column=column, **fields)
    claim = api.claim(columns=[column])
    api.end(claim, base="main", commit="c1", changed_files=paths, files=paths)
    if workflow != "quick":
        api.end(api.claim())


def asks(api):
    drain()
    return api.claim() is None and "approval" in waiting(api.project, "A")


def member(users, name, *groups):
    user = users.objects.create_user(name, is_staff=True)
    user.groups.set(Group.objects.get_or_create(name=group)[0] for group in groups)
    return user


@pytest.mark.parametrize(
    ("rules", "paths", "workflow", "asked"),
    [
        ([], ["docs/a.md"], "quick", True),
        ([], [], "quick", False),
        ([DOCS], ["docs/a.md"], "quick", False),
        ([DOCS], ["docs/a.md", "a.py"], "quick", True),
        ([DOCS], [f"docs/{n}.md" for n in range(1_001)], "quick", True),
        ([WAIVE_ALL], ["a.py"], "quick", False),
        ([WAIVE_ALL], ["a.py"], "starter-merge", True),
        ([WAIVE_ALL, RuleSpec("py", files=["*.py"], approval=True)], ["a.py"], "quick", True),
    ],
)
def test_a_merge_asks_unless_it_is_waived(api, rules, paths, workflow, asked):
    save_rules(api.project, rules)
    add(api.project, "A", workflow=workflow, files=["docs/a.md"], planning=False)
    tick(api.project)
    api.end(api.claim(), base="main", commit="c1", changed_files=paths)
    if workflow != "quick":
        api.end(api.claim())
    assert asks(api) == asked


@pytest.mark.parametrize(
    ("workflow", "path", "told"),
    [("quick", "a.py", True), ("starter-merge", "a.py", False), ("quick", "db/a.sql", False)],
)
def test_explain_tells_of_a_waiver_only_if_nothing_outranks_it(api, workflow, path, told):
    save_rules(api.project, [WAIVE_ALL, DBA])
    build(api, path, workflow=workflow, planning=False)
    call_command("explain", api.project.key, "A", stdout=(out := StringIO()))
    assert ("The waiver" in out.getvalue()) == told


def test_with_no_reported_commit_no_waiver_helps(api):
    save_rules(api.project, [WAIVE_ALL])
    add(api.project, "A", workflow="quick", column="doing")
    api.end(api.claim())
    assert asks(api)


@pytest.mark.parametrize("more", [{"labels": ["a"]}, {"files": ["a"]}, {"approval": True}])
def test_a_waiver_has_only_files_and_nothing_else(project, more):
    with pytest.raises(Invalid, match=f"remove {next(iter(more))}"):
        save_rules(project, [RuleSpec("all", auto_merge=True, **more)])


def test_removing_a_waiver_takes_effect_at_once(api):
    save_rules(api.project, [DOCS])
    build(api, "docs/a.md")
    claim = api.claim()
    save_rules(api.project, [])
    assert "no waiver" in ask(api, claim, files=["docs/a.md"])


def test_a_label_that_hands_a_task_to_a_workflow_with_no_review_frees_nothing(api):
    configure(api.project, default_workflow="starter-merge")
    save_rules(api.project, [RuleSpec("fast", "quick", labels=["fast"])])
    add(api.project, "A", column="building")
    api.end(api.claim(), commit="c1", changed_files=["a.py"])
    edit(api.project, "A", labels=["fast"])
    assert (asks(api), describe(api.project, "A")["workflow"]) == (True, "quick")


def test_a_merge_step_is_finished_only_after_a_check_by_some_lease(api):
    save_rules(api.project, [WAIVE_ALL])
    build(api, "a.py")
    claim = api.claim(lease_seconds=1)
    assert api.end(claim, output="I could not merge it").json()["error"]["code"] == "unapproved"
    assert ask(api, claim) == "yes"
    assert api("POST", "/tasks/A/cancel").status_code == 409
    tick(api.project, later=5)  # its agent was killed
    api.project.tasks.update(retry_at=None)
    assert (api.end(api.claim()).status_code, columns(api.project)) == (200, {"A": "done"})


def test_a_build_gets_no_yes_from_the_merge_check(api):
    save_rules(api.project, [WAIVE_ALL])
    add(api.project, "A", workflow="quick", column="doing")
    assert "no merge step" in ask(api, api.claim())


def test_approving_code_names_what_was_seen(api):
    build(api, "a.py", workflow="starter-merge")
    bodies = [None, {"commit": "c0"}, {"version": 1}, {"commit": "c1"}]
    answers = [api("POST", "/tasks/A/approve", body).status_code for body in bodies]
    assert (answers, api.project.tasks.get().approvals.count()) == ([422, 409, 409, 200], 1)


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/move", {"column": "done"}),
        ("POST", "/move", {"column": "merging"}),
        ("POST", "/move", {"column": "done", "merged_by_hand": True}),
        ("PATCH", "", {"column": "merging"}),
        ("PATCH", "", {"awaiting_approval": False}),
    ],
)
def test_no_move_or_edit_takes_code_past_its_review(api, method, path, body):
    build(api, "a.py", workflow="starter-merge")
    assert api(method, f"/tasks/A{path}", body).status_code == 409
    assert (columns(api.project), asks(api)) == ({"A": "review"}, True)


def test_approved_code_finishes_only_by_a_merge_or_a_persons_word(api):
    build(api, "a.py")
    approve(api.project, "A")
    assert api("POST", "/tasks/A/clear").status_code == 409
    assert api("POST", "/tasks/A/move", {"column": "done"}).status_code == 409
    select(api.project, ["A"], "starter-simple")
    drain()
    api.end(api.claim())
    assert list(waiting(api.project, "A")) == ["unmerged"]
    api("POST", "/tasks/A/move", {"column": "done", "merged_by_hand": True})
    last = api.project.tasks.get(finished=True).events.last()
    assert (last.actor, last.text) == ("bot", "merged by hand")


def test_an_edit_of_its_workflow_finishes_no_unmerged_code(api):
    build(api, "a.py")
    spec = make_spec("quick", ["doing"], todo=QUEUE, doing=WIP, merging=COMPLETE, done=COMPLETE)
    with pytest.raises(Conflict, match="not merged"):
        save_workflow(spec, replacing=Workflow.objects.get(key="quick"))


def test_without_code_a_move_is_asked_about_and_recorded_but_a_patch_is_not(api, admin_client):
    save_rules(api.project, [RuleSpec("all", approval=True)])
    address = url("workflows_task_act", add(api.project, "A", "B", column="doing").pk)
    move = {"do": "move", "column": "done"}
    assert "approves it" in admin_client.post(address, move).text
    admin_client.post(address, move | {"approving": "yes"})
    assert describe(api.project, "A")["approved"]["by"] == "admin"
    assert api("PATCH", "/tasks/B", {"column": "done"}).json()["approved"] is None


def test_passing_many_on_approves_none(api, admin_client):
    build(api, "a.py", workflow="starter-merge")
    add(api.project, "B", workflow="starter-kanban", column="check")
    ids = list(api.project.tasks.values_list("pk", flat=True))
    page = admin_client.post(
        url("workflows_task_changelist"), {"action": "clear", "_selected_action": ids}
    )
    assert ("would approve them" in page.text, api.project.tasks.filter(approved=True).count()) == (
        True,
        0,
    )


def test_a_review_with_no_step_asks_for_approval(project):
    add(project, "A", workflow="starter-kanban", column="check")
    assert list(waiting(project, "A")) == ["approval"]
    approve(project, "A")
    drain()
    assert columns(project) == {"A": "done"}


@pytest.mark.parametrize("current", [False, True])
def test_no_row_of_a_file_approves_code_or_blanks_its_files(api, current):
    build(api, "a.py", workflow="starter-merge")
    [row] = json.loads(export_tasks(api.project.tasks.all(), "json"))
    row |= {"awaiting_approval": False, "column": "merging"}
    if not current:
        row |= {"version": None, "files": []}
    saved = import_tasks(api.project, "a.json", json.dumps([row]).encode(), actor="test")
    assert (saved.unchanged, "column" in saved.left_alone["A"], asks(api)) == (["A"], True, True)


def test_an_issue_closed_as_done_goes_to_a_person_until_its_merge_is_recorded(api):
    def sync(state):
        issues = [{"number": 1, "title": "One", "state": state}]
        import_tasks(api.project, "issues.json", json.dumps(issues).encode(), actor="test")
        drain()

    configure(api.project, default_workflow="quick")
    save_rules(api.project, [WAIVE_ALL])
    sync("OPEN")
    api.end(api.claim(), commit="c1", changed_files=["a.py"])
    claim = api.claim()
    sync("CLOSED")
    assert api("GET", "/tasks/1").json()["question"].startswith("Its issue was closed")
    assert ask(api, claim) == "yes"
    api.end(claim)
    assert columns(api.project) == {"1": "done"}


def test_each_group_of_approvers_must_approve(api):
    save_rules(api.project, [DBA, RuleSpec("law", approvers="legal"), WAIVE_ALL])
    build(api, "db/1.sql", workflow="starter-merge")
    with pytest.raises(Unapproved, match="only a member of dba or legal"):
        approve(api.project, "A", groups=["web"])
    approve(api.project, "A", groups=["legal"])
    assert (asks(api), columns(api.project)) == (True, {"A": "review"})
    assert describe(api.project, "A")["approved"] is None
    approve(api.project, "A", groups=["dba"])
    drain()
    assert ask(api, api.claim(), files=["db/1.sql"]) == "yes"


def test_approvers_that_the_merge_check_brings_in_are_asked(api):
    save_rules(api.project, [DBA])
    build(api, "a.py")
    approve(api.project, "A")
    claim = api.claim()
    assert "a member of dba" in ask(api, claim, files=["db/1.sql"])
    api.end(claim)
    assert asks(api)


def test_a_pull_request_step_waits_for_approvers(api):
    order = ["doing", StepSpec("pr", "doing", "Open it.", action="pull-request")]
    make_workflow("pr", order, doing=WIP, done=COMPLETE)
    save_rules(api.project, [RuleSpec("all", approvers="dba")])
    add(api.project, "A", workflow="pr")
    api.end(api.claim(), commit="c1")
    assert asks(api)
    approve(api.project, "A", groups=["dba"])
    assert steps(api.claim()) == ["pr"]


def test_a_token_approves_as_its_owner(api, django_user_model):
    owner = member(django_user_model, "ann", "web", "dba")
    configure(api.project, team="web")
    save_rules(api.project, [DBA])
    build(api, "db/1.sql")
    assert api("POST", "/tasks/A/approve", {"commit": "c1"}).status_code == 409
    api.secret = issue_token("ann", [api.project], owner=owner)[1]
    assert api("POST", "/tasks/A/approve", {"commit": "c1"}).json()["approved"]


def test_an_approver_sees_and_decides_that_task_alone(api, client, django_user_model):
    save_rules(api.project, [DBA])
    build(api, "db/1.sql")
    task, other = api.project.tasks.get(), add(api.project, "B", title="Not theirs")
    client.force_login(member(django_user_model, "ann", "dba"))
    address, act = url("workflows_task_change", task.pk), url("workflows_task_act", task.pk)
    assert address in client.get("/admin/").text
    page = client.get(address).text
    assert ('aria-label="Review A"' in page, 'value="pause"' in page) == (True, False)
    assert client.get(address + "?refresh=x").status_code == 200
    assert "Not theirs" not in client.get(url("workflows_task_change", other.pk)).text
    assert client.post(act, {"do": "pause"}).status_code == 403
    assert client.post(address, {"title": "Mine"}).status_code == 403
    assert client.post(url("workflows_task_delete", task.pk), {"post": "yes"}).status_code == 403
    client.post(act, {"do": "approve", "version": task.version})
    assert describe(api.project, "A")["approved"]["by"] == "ann"


def test_needs_a_person_can_leave_out_what_others_must_decide(api, admin_client):
    save_rules(api.project, [DBA])
    build(api, "db/1.sql")
    shown = ["to approve" in admin_client.get(f"/admin/{query}").text for query in ("", "?mine=1")]
    assert shown == [True, False]


def test_work_that_asks_where_it_stands_counts_as_in_review(api):
    configure(api.project, max_in_review=1)
    save_rules(api.project, [RuleSpec("all", approval=True)])
    add(api.project, "A", column="doing")
    api.end(api.claim())
    add(api.project, "B")
    drain()
    assert waiting(api.project, "B") == {"review-full": ["A"]}
    approve(api.project, "A")
    drain()
    assert columns(api.project) == {"A": "done", "B": "doing"}


def test_a_paused_task_takes_no_place_where_tasks_only_merge(api):
    build(api, "a.py")
    build(api, "b.py", key="B")
    assert columns(api.project)["B"] == "doing"
    flags.pause(api.project, ["A"], actor="lead")
    drain()
    assert columns(api.project)["B"] == "merging"


def test_previews_and_migrate_name_a_workflow_that_wants_a_waiver(project):
    fast = RuleSpec("fast", "quick", labels=["fast"])
    [told] = preview(SetRules("shop", [fast])).consequences
    waived = preview(SetRules("shop", [fast, WAIVE_ALL]))
    assert ('"Quick"' in told.text, waived.consequences) == (True, [])
    assert "waives every file" in waived.notes[0]
    save_rules(project, [fast])
    name_unwaived_merges("default", stdout=(out := StringIO()))
    assert out.getvalue() == told.text + "\n"


def test_a_reopened_task_owes_its_approval_again(api):
    build(api, "a.py")
    approve(api.project, "A")
    moves.cancel(api.project, ["A"], actor="lead")
    moves.move(api.project, ["A"], "merging", actor="lead")
    assert asks(api)


def test_an_approval_of_no_change_admits_no_change(api):
    build(api, workflow="starter-merge")
    approve(api.project, "A")
    drain()
    assert "needs a person's approval" in ask(api, api.claim(), files=["unseen.py"])


def test_the_set_up_file_has_waivers_approvers_and_lists_with_commas(project, tmp_path):
    (tmp_path / "setup.yaml").write_text(
        """rules:
        - {name: docs, only_files: ["docs/**"], auto_merge: true}
        - name: schema
          files: db/**, infra/*.{tf,json}
          labels: bug, web
          approvers: dba
        """
    )
    call_command("apply", tmp_path / "setup.yaml", stdout=StringIO())
    schema = replace(DBA, files=("db/**", "infra/*.{tf,json}"), labels=("bug", "web"))
    assert stored_rules(None) == [replace(DOCS, only_files=("docs/**",)), schema]
    call_command("dump", stdout=(out := StringIO()))
    assert all(words in out.getvalue() for words in ("auto_merge: true", "approvers: dba"))
    undo(save_rules(None, []))
    assert stored_rules(None)[1] == schema
