"""A workflow's history, its previews, and an editor that has gone stale."""

from dataclasses import replace

import pytest

from scheduling import userfiles as files
from scheduling.admin.common.pages import url
from scheduling.files import fusion
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    columns,
    configure,
    delete_workflows,
    keys,
    make_project,
    make_workflow,
    save_rules,
    save_workflow,
)
from tests.integration.admin.browsing import confirm, fingerprint_in, form_in, submit, words
from tests.integration.admin.test_editor import editor, save, upload
from workflows import limits
from workflows.definition import StepSpec
from workflows.models import Workflow
from workflows.rules import RuleSpec

FINISHING = {"columns-2-traits": ["complete"]}


@pytest.fixture
def flow(db):
    steps = [StepSpec("build", "doing", "Build it with care."), StepSpec("test", "doing", "Test.")]
    return make_workflow("flow", steps, todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)


@pytest.fixture
def shop(flow):
    project = make_project(workflow="flow")
    add(project, "R", column="review")
    return project


def stored(key="flow"):
    return Workflow.objects.get(key=key).spec()


def colleague(actor="colleague", **changes):
    workflow = Workflow.objects.get(key="flow")
    save_workflow(replace(workflow.spec(), **changes), actor=actor, replacing=workflow)


def with_first_step(**changes):
    first, *others = stored().steps
    return (replace(first, **changes), *others)


def test_a_save_that_would_finish_tasks_waits_for_a_confirmation(operator, flow, shop):
    preview = save(operator, editor(operator, flow), FINISHING)
    assert "traits human-review → complete" in words(preview)
    assert "1 task would finish R" in words(preview)
    assert stored().revision == 1
    confirm(operator, preview, "version")
    assert (stored().revision, shop.tasks.get().finished) == (2, True)


def test_a_save_that_affects_nothing_is_made_at_once(operator, flow, shop):
    assert "Saved" in words(save(operator, editor(operator, flow), {"steps-0-prompt": "New."}))


def test_a_confirmation_that_is_out_of_date_gets_a_new_preview(operator, flow, shop):
    preview = save(operator, editor(operator, flow), FINISHING)
    add(shop, "S", column="review")
    again = confirm(operator, preview, "version")
    assert "changed since that preview" in words(again)
    assert "2 tasks would finish R, S" in words(again)
    assert stored().revision == 1


def test_a_confirmation_does_not_cover_a_later_edit_of_the_form(operator, flow, shop):
    preview = save(operator, editor(operator, flow), FINISHING)
    confirm(operator, preview, "version", name="Unseen")
    assert stored().revision == 1


def test_turning_a_page_of_the_preview_saves_nothing(operator, flow, shop):
    add(shop, *keys(60), column="review")
    preview = save(operator, editor(operator, flow), FINISHING)
    assert "T59" not in words(preview)
    assert "T59" in words(submit(operator, preview, "version", preview_page=2))
    assert stored().revision == 1


def test_removing_an_overridden_step_is_announced_and_the_config_shows_it(operator, flow, shop):
    configure(shop, prompts={flow.steps.get(key="test").pk: "Ours."}, actor="x")
    preview = save(operator, editor(operator, flow), {"steps-1-DELETE": "on"})
    assert "1 The prompt of “test” shop" in words(preview)
    confirm(operator, preview, "version")
    config = operator.get(url("workflows_projectconfig_change", shop.pk))
    assert 'The prompt of step "test" in Flow' in words(config)


def test_the_history_lists_each_save_and_compares_any_two(operator, flow):
    colleague("al", steps=with_first_step(prompt="Build it with speed."))
    colleague("bo", steps=with_first_step(action="merge"))
    history = words(operator.get(url("workflows_workflow_history", flow.pk), follow=True))
    assert history.index("bo Changed step") < history.index("al Changed step")
    page = operator.get(url("workflows_workflow_compare", "flow", **{"from": 1, "to": 3}))
    assert "<del>care.</del><ins>speed.</ins>" in page.text
    assert "action prompt → merge" in words(page)
    assert "speed" not in operator.get(url("workflows_workflow_compare", "flow", to=3)).text


def test_a_restore_asks_for_destinations_previews_and_is_a_new_revision(operator, flow):
    longer = stored()
    colleague(columns=tuple(column for column in longer.columns if column.key != "review"))
    colleague(columns=longer.columns)
    add(project := make_project(workflow="flow"), "R", column="review")
    question = operator.get(url("workflows_workflow_restore", "flow", number=2))
    field = f"destination-{stored().column('review').id}"
    preview = submit(operator, question, field, {field: "doing"})
    assert "1 task would be done again R" in words(preview)
    assert "Restored revision 2 of “Flow”, as revision 4" in words(
        confirm(operator, preview, field)
    )
    assert columns(project) == {"R": "doing"}


def test_a_restore_does_not_take_back_a_save_that_its_author_did_not_see(operator, flow):
    colleague(name="Second")
    address = url("workflows_workflow_restore", "flow", number=1)
    preview = operator.get(address)
    colleague(description="Third")
    again = operator.post(address, {"confirm": fingerprint_in(preview)})
    assert "Description Third" in words(again)
    assert stored().revision == 3


def test_a_viewer_reads_the_history_but_cannot_restore(staff, flow):
    colleague(name="Second")
    viewer = staff("viewer", "Viewer")
    assert "Restore" not in words(viewer.get(url("workflows_workflow_revisions", "flow")))
    assert viewer.post(url("workflows_workflow_restore", "flow", number=1)).status_code == 403


def test_the_list_and_the_editor_count_who_uses_it(operator, flow, shop):
    blog = make_project("blog")
    add(blog, "A", "B", workflow="flow")
    add(blog, "Z", workflow="flow", column="done")
    save_rules(None, [RuleSpec("bugs", "flow", labels=("bug",))], actor="x")
    assert "used by 2 projects, 1 rule and 3 open tasks" in words(editor(operator, flow))
    assert "done 2 1 3 Revision 1" in words(operator.get(url("workflows_workflow_changelist")))


def test_a_workflow_that_a_rule_names_is_not_deleted(operator, flow):
    question = operator.get(url("workflows_workflow_delete", flow.pk))
    save_rules(None, [RuleSpec("bugs", "flow", labels=("bug",))], actor="x")
    assert '"bugs" of the site' in words(submit(operator, question, "post"))
    assert stored()


def test_a_workflow_that_was_saved_after_the_question_is_not_deleted(operator, flow):
    question = operator.get(url("workflows_workflow_delete", flow.pk))
    colleague(name="Second")
    assert "nothing was deleted" in words(submit(operator, question, "post"))
    assert stored()


def test_two_saves_under_an_open_editor_are_both_named_and_both_kept(operator, flow):
    page = editor(operator, flow)
    colleague("al", steps=stored().steps[1:])
    colleague("bo", description="Theirs")
    refused = save(operator, page, {"steps-1-prompt": "Mine."})
    assert "bo (Flow: changed the description)" in words(refused)
    assert 'al (Flow: removed step "build")' in words(refused)
    assert stored().revision == 3
    save(operator, refused)
    assert (stored().description, [step.prompt for step in stored().steps]) == ("Theirs", ["Mine."])


def test_edits_that_do_not_fit_together_keep_the_typing(operator, flow):
    page = editor(operator, flow)
    colleague(columns=tuple(column for column in stored().columns if column.key != "review"))
    refused = save(operator, page, {"steps-1-column": "columns-2", "steps-1-prompt": "Mine."})
    assert "Saving it takes their changes back" in words(refused)
    assert form_in(refused.text, "version")[1]["steps-1-prompt"] == ["Mine."]


def test_the_editor_of_a_deleted_workflow_keeps_the_typing_and_can_make_it_again(operator, flow):
    page = editor(operator, flow)
    delete_workflows([flow], actor="colleague")
    refused = save(operator, page, {"description": "Mine"})
    assert "was deleted by colleague" in words(refused)
    assert not Workflow.objects.filter(key="flow").exists()
    save(operator, refused)
    assert (stored().description, stored().revision) == ("Mine", 2)


def test_a_slip_in_a_limit_is_an_error(operator, flow):
    refused = save(operator, editor(operator, flow), {"columns-1-limit": "2e"})
    assert "Enter a whole number" in words(refused)
    assert form_in(refused.text, "version")[1]["columns-1-limit"] == ["2e"]


def test_a_steps_action_is_edited_and_exported(operator, flow):
    save(operator, editor(operator, flow), {"steps-1-action": "merge"})
    exported = fusion.read_workflow(operator.get(url("workflows_workflow_export", flow.pk)).text)
    assert [step.action for step in exported.steps] == ["prompt", "merge"]


def test_an_uploaded_file_is_parsed_once(operator, flow, monkeypatch):
    text, parsed, loads = fusion.export_workflow(flow), [], files.from_json

    def counting(document, **options):
        parsed.append(document)
        return loads(document, **options)

    monkeypatch.setattr(files, "from_json", counting)
    assert "Imported" in words(upload(operator, text, replace="on"))
    assert parsed == [text]


def test_the_largest_prompts_that_a_file_can_bring_are_saved_in_the_editor(operator, db):
    steps = [StepSpec(key, "doing", "é" * limits.TEXT) for key in keys(15)]
    big = make_workflow("big", steps, todo=QUEUE, doing=WIP, done=COMPLETE)
    assert len(fusion.export_workflow(big).encode()) > limits.BODY_BYTES
    assert "Saved" in words(save(operator, editor(operator, big), {"name": "Bigger"}))
    assert stored("big").steps == tuple(steps)
