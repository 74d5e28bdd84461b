import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from scheduling.admin.common.pages import url
from scheduling.files import fusion
from tests.conftest import FUSION
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    columns,
    hold,
    import_workflow,
    make_project,
    make_spec,
    make_workflow,
    save_workflow,
    sql,
    tick,
)
from tests.integration.admin.browsing import (
    confirm,
    fingerprint_in,
    form_in,
    run_action,
    submit,
    words,
)
from tests.unit.test_fusion_edits import SOURCE
from workflows.definition import StepSpec
from workflows.models import Workflow
from workflows.traits import trait

LIST = "/admin/workflows/workflow/"
ODD = [
    trait("plugin:acme:scan", level="deep"),
    trait("wip", limit=2, countPending=False),
    trait("timing"),
    trait("stall-detection", timeoutMs=1500.5, action="notify"),
]


def editor(client, workflow):
    return client.get(url("workflows_workflow_change", workflow.pk))


def save(client, page, changes=None):
    return submit(client, page, "version", changes)


def stored(key="odd"):
    return Workflow.objects.get(key=key).spec()


@pytest.fixture
def odd(db):
    """A workflow with all that a form could lose."""
    steps = [
        StepSpec("b", "soak", "\nLater\r\n", default_on=False),
        StepSpec("a", "work", " One\n\nTwo "),
    ]
    soak = hold("timer", timerMs=90_000, deadlineAt=1_900_000_000_123)
    return make_workflow("odd", steps, queue=QUEUE, work=ODD, soak=soak, end=COMPLETE)


def test_saving_with_no_edit_changes_nothing(operator, odd):
    assert "Nothing was changed" in words(save(operator, editor(operator, odd)))
    assert Workflow.objects.get(key="odd").version == odd.version


def test_fusions_workflows_export_unchanged_after_a_save(operator):
    if not (files := sorted(FUSION.glob("workflows/*.json"))):
        pytest.skip("Fusion's workflow files are not here")
    for file in files:
        workflow = import_workflow(file.name, file.read_bytes(), actor="x", key=file.stem)
        before = fusion.export_workflow(workflow)
        page = editor(operator, workflow)
        _, values = form_in(page.text, "version")
        # A new key makes it a real save, which has to leave all the rest as it was.
        operator.post(page.wsgi_request.path, values | {"key": f"{file.stem}-2"})
        assert fusion.export_workflow(Workflow.objects.get(key=f"{file.stem}-2")) == before


def test_the_page_says_what_an_export_would_lose_before_it_is_made(operator):
    workflow = import_workflow("graph.json", SOURCE.encode(), actor="x", key="graph")
    assert "straight line" not in words(editor(operator, workflow))
    spec = workflow.spec()
    save_workflow(replace(spec, steps=spec.steps[:2]), actor="x", replacing=workflow)
    assert "straight line" in words(editor(operator, workflow))


def test_an_edit_keeps_the_traits_and_settings_that_it_does_not_touch(operator, odd):
    before = stored()
    save(operator, editor(operator, odd), {"columns-1-limit": 5, "columns-2-name": "Soaking"})
    after = stored()
    assert after.columns[1].traits == [ODD[0], trait("wip", limit=5, countPending=False), *ODD[2:]]
    assert after.columns[2] == replace(before.columns[2], name="Soaking")
    assert after.steps == before.steps


def test_a_new_workflow_is_built_from_fields_and_exports(operator):
    changes = {
        "name": "My flow",
        "columns-TOTAL_FORMS": 4,
        "columns-2-ORDER": 4,
        "columns-3-ORDER": 3,
        "columns-3-name": "Cool off",
        "columns-3-traits": ["hold"],
        "columns-3-release": "timer",
        "columns-3-wait": "1.5h",
        "steps-TOTAL_FORMS": 2,
        "steps-1-name": "Think",
        "steps-1-column": "columns-0",
        "steps-1-prompt": "Think.\r\nHard.",
        "steps-1-optional": "on",
    }
    save(operator, operator.get(url("workflows_workflow_add")), changes)
    spec = stored("my-flow")
    assert [column.key for column in spec.columns] == ["to-do", "doing", "cool-off", "done"]
    assert spec.columns[2].traits == [hold("timer", durationMs=5_400_000)]
    assert spec.steps[0] == StepSpec("think", "to-do", "Think.\nHard.", "Think", True, False)
    assert (
        fusion.read_workflow(operator.get(url("workflows_workflow_export", spec.id)).text) == spec
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"columns-1-traits": ["wip", "intake"]}, "More than one intake column"),
        ({"columns-1-traits": ["wip", "complete"]}, "cannot share a column"),
        ({"columns-2-wait": "soon"}, "Write it as 90s"),
        ({"columns-2-deadline": "soon"}, "ISO 8601"),
        ({"columns-2-DELETE": "on"}, 'Step "b" is in a removed column'),
        ({"steps-0-prompt": ""}, "This field is required"),
        ({"key": "starter-simple"}, 'the key "starter-simple" exists'),
        ({"columns-TOTAL_FORMS": "x"}, "missing or wrong"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_typing(operator, odd, changes, cause):
    before = stored()
    refused = save(operator, editor(operator, odd), {"name": "Typed"} | changes)
    assert cause in words(refused)
    assert form_in(refused.text, "version")[1]["name"] == ["Typed"]
    assert stored() == before


def test_a_stale_save_is_refused_until_it_is_repeated(operator, odd):
    page = editor(operator, odd)
    save_workflow(replace(stored(), name="Theirs"), actor="colleague", replacing=odd)
    refused = save(operator, page, {"name": "Mine"})
    assert "Last saved by colleague (Theirs: changed the name)" in words(refused)
    assert stored().name == "Theirs"
    save(operator, refused)
    assert stored().name == "Mine"


def test_removing_an_occupied_column_asks_where_its_tasks_go(operator, odd):
    project = make_project(workflow="odd")
    add(project, "A", column="soak")
    question = save(
        operator, editor(operator, odd), {"columns-2-DELETE": "on", "steps-0-DELETE": "on"}
    )
    assert "Move the 1 task in “soak” to Choose a column queue work Move" in words(question)
    assert columns(project) == {"A": "soak"}
    answer = {f"destination-{odd.columns.get(key='soak').pk}": "queue"}
    confirm(operator, save(operator, question, answer), "version")
    assert columns(project) == {"A": "queue"}
    assert [column.key for column in stored().columns] == ["queue", "work", "end"]


def test_finished_tasks_cannot_be_sent_to_an_open_column(operator, odd):
    project = make_project(workflow="odd")
    add(project, "A", column="end")
    changes = {"columns-3-DELETE": "on", f"destination-{odd.columns.get(key='end').pk}": "queue"}
    assert "Finished tasks stay finished" in words(save(operator, editor(operator, odd), changes))
    assert columns(project) == {"A": "end"}


def test_a_damaged_workflow_is_repaired_in_the_editor(operator, odd):
    project = make_project(workflow="odd")
    add(project, "A")
    damage = json.dumps([7, trait("nonsense"), trait("wip", limit="x"), trait("timing")])
    sql("UPDATE workflows_column SET traits = %s WHERE key = 'work'", damage)
    page = editor(operator, odd)
    assert "The stored workflow is damaged" in words(page)
    confirm(operator, save(operator, page), "version")
    assert stored().columns[1].traits == [WIP, trait("timing")]
    assert tick(project) == [("A", "work", "released")]


def test_a_duplicate_has_the_same_columns_and_steps(operator, odd):
    save(operator, operator.get(url("workflows_workflow_duplicate", odd.pk)))
    assert replace(stored("odd-copy"), key="odd", name="Odd") == stored()


def test_the_picture_follows_the_unsaved_form(operator, odd):
    _, values = form_in(editor(operator, odd).text, "version")
    draw = url("workflows_workflow_draw")
    assert "wip Labour" in words(operator.post(draw, values | {"columns-1-name": "Labour"}))
    assert stored().columns[1].name == "work"


@pytest.mark.parametrize("bulk", [False, True])
def test_deleting_a_workflow_in_use_asks_where_its_tasks_go(operator, odd, bulk):
    project = make_project(workflow="odd")
    add(project, "A")
    add(project, "B", column="end")
    if bulk:
        question = run_action(operator, LIST, "delete_selected", [odd])
    else:
        question = operator.get(url("workflows_workflow_delete", odd.pk))
    assert "This field is required" in words(submit(operator, question, "post"))
    release = Workflow.objects.get(key="starter-release")
    confirm(operator, submit(operator, question, "post", successor=release.pk), "post")
    assert columns(project) == {"A": "todo", "B": "shipped"}
    assert not Workflow.objects.filter(key="odd").exists()


def upload(client, text, **more):
    data = {"file": SimpleUploadedFile("flow.json", text.encode()), **more}
    return client.post(url("workflows_workflow_import"), data, follow=True)


def test_a_file_is_imported_or_refused_with_its_cause(operator, odd):
    assert "not valid JSON" in words(upload(operator, "{"))
    assert "as twin" in words(upload(operator, fusion.export_workflow(odd), key="twin"))
    assert stored("twin").columns == stored().columns


def test_replacing_by_a_file_asks_where_displaced_tasks_go(operator, staff, odd):
    project = make_project(workflow="odd")
    add(project, "A", column="soak")
    shorter = save_workflow(make_spec("short", queue=QUEUE, work=WIP, end=COMPLETE), actor="x")
    text, fields = fusion.export_workflow(shorter), {"key": "odd", "replace": "on"}
    assert upload(staff("author", permissions=["add_workflow"]), text, **fields).status_code == 403
    assert "Where do the tasks go?" in words(upload(operator, text, **fields))
    fields[f"destination-{odd.columns.get(key='soak').pk}"] = "queue"
    preview = upload(operator, text, **fields)
    assert columns(project) == {"A": "soak"}
    upload(operator, text, **fields, confirm=fingerprint_in(preview))
    assert columns(project) == {"A": "queue"}


def test_keys_that_nobody_typed_are_made_to_differ(operator):
    for name in ("Этап 1", "Очередь 1", "🔥", "💧"):
        names = {"columns-0-name": "🔥", "columns-1-name": "💧", "columns-2-name": "Этап 1"}
        save(operator, operator.get(url("workflows_workflow_add")), {"name": name} | names)
    made = Workflow.objects.order_by("-id")[:4]
    assert [each.key for each in made] == ["workflow-2", "workflow", "очередь-1", "этап-1"]
    assert [column.key for column in made[0].spec().columns][:3] == ["column", "column-2", "этап-1"]
