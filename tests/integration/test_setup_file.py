"""`dump` and `apply`."""

import json
import re
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError

from scheduling.edits.configs import delete_project
from scheduling.files.fusion import export_workflow
from tests.conftest import FUSION
from tests.factories import (
    COMPLETE,
    QUEUE,
    WIP,
    add,
    columns,
    describe,
    make_project,
    make_workflow,
)
from tests.integration.test_workflow_files import document, load
from tests.integration.trackers.helpers import run
from workflows.definition import StepSpec
from workflows.models import Change, Project, ProjectConfig, Rule, Workflow

pytestmark = pytest.mark.django_db

SETUP = """\
workflows:
  quick:
    name: Quick fix
    columns:
      - {key: todo, name: To do, traits: {intake: {}, hold: {release: capacity}}}
      - {key: doing, traits: {wip: {limit: 3}, "plugin:x": {b: [1.5, "2", null], a: true}}}
      - {key: done, traits: {complete: }}
    steps:
      - {key: fix, column: doing, prompt: Fix it.}
      - {key: docs, column: doing, prompt: Update the docs., optional: true, default_on: false}
      - {key: land, column: doing, prompt: Merge it., action: merge}
rules:
  - {name: bugs, labels: [bug, on, no, 1.10, null], workflow: quick, steps: []}
projects:
  shop:
    default_workflow: starter-simple
    max_concurrent: 4
    max_send_backs: 5
    repository: example/shop
    limits: {quick: {doing: 2}}
    prompts: {quick: {fix: "Fix it,\\nand add a test."}}
    rules:
      - {name: schema, files: ["**/migrations/**"], workflow: starter-agent, steps: [security]}
      - {name: trial, priorities: [low], share: 20, workflow: starter-agent}
"""


@pytest.fixture
def apply(tmp_path):
    def apply(text, *flags):
        (tmp_path / "setup.yaml").write_bytes(text.encode())
        return run("apply", tmp_path / "setup.yaml", *flags)

    return apply


def dumped():
    return json.loads(run("dump", "--json"))


def test_a_step_names_its_column_by_key_or_name_in_any_case(apply):
    apply(SETUP.replace("fix, column: doing", 'fix, column: " DOING"'))
    apply(SETUP.replace("docs, column: doing", "docs, column: to do"))
    steps = dumped()["workflows"]["quick"]["steps"]
    assert {step["key"]: step["column"] for step in steps}["docs"] == "todo"


def test_a_dump_holds_every_setting_and_makes_the_same_on_an_empty_site(apply):
    apply(SETUP)
    values, first = dumped(), run("dump")
    assert values["rules"] == [
        {
            "name": "bugs",
            "labels": ["bug", "on", "no", "1.10", "null"],
            "workflow": "quick",
            "steps": [],
        }
    ]
    quick, shop = values["workflows"]["quick"], values["projects"]["shop"]
    assert quick["columns"][1]["traits"]["plugin:x"] == {"a": True, "b": [1.5, "2", None]}
    assert [step.get("action") for step in quick["steps"]] == [None, None, "merge"]
    assert (shop["max_send_backs"], shop["repository"]) == (5, "example/shop")
    assert (shop["limits"], shop["rules"][1]["share"]) == ({"quick": {"doing": 2}}, 20)

    changes = Change.objects.count()
    for text in (first, SETUP, json.dumps(values, indent="\t")):
        assert "Nothing to change" in apply(text, "--check")
        apply(text)
    assert Change.objects.count() == changes

    delete_project(Project.objects.get())
    Rule.objects.all().delete()
    Workflow.objects.all().delete()
    apply(first)
    assert run("dump") == first


def test_what_is_left_out_stays_and_a_list_or_map_replaces(apply):
    apply(SETUP)
    before = dumped()
    apply("workflows: {quick: {description: New}}\nprojects: {shop: {limits: {}, rules: []}}")
    before["workflows"]["quick"]["description"] = "New"
    before["projects"]["shop"] |= {"limits": {}, "rules": []}
    assert dumped() == before


def test_twenty_projects_share_one_setting(apply):
    projects = "".join(f"  p{n}: {{<<: *usual, name: P{n}}}\n" for n in range(20))
    apply("x-usual: &usual {max_concurrent: 7, name: Usual}\nprojects:\n" + projects)
    assert list(ProjectConfig.objects.values_list("max_concurrent", flat=True)) == [7] * 20
    assert Project.objects.get(key="p3").name == "P3"
    assert Change.objects.filter(subject=Change.Subject.CONFIG).count() == 20


def test_a_dry_run_shows_the_difference_and_the_tasks_and_check_exits_2(apply):
    project = make_project()
    add(project, "BUG-1", labels=["bug"])
    before = dumped()
    said = apply(SETUP, "--dry-run")
    assert "max concurrent: 2 -> 4" in said
    assert "BUG-1" in said
    assert "quick.doing" in said
    with pytest.raises(CommandError) as refusal:
        apply(SETUP, "--check")
    assert refusal.value.returncode == 2
    assert dumped() == before
    apply(SETUP)
    assert describe(project, "BUG-1")["rule"] == "bugs"


def test_the_tasks_of_a_removed_column_need_a_place(apply):
    apply(SETUP)
    project = Project.objects.get()
    add(project, "A", workflow="quick", column="doing")
    renamed = SETUP.replace("doing", "working")
    with pytest.raises(CommandError, match=r"line 2, workflows.quick: .*--move quick.doing=COLUMN"):
        apply(renamed)
    apply(renamed, "--move", "quick.doing=working")
    assert columns(project) == {"A": "working"}


def test_a_graph_from_fusion_is_kept(apply):
    load(document(layout={"draft": {"x": 1, "y": 2}}))
    apply(run("dump").replace("Draft it.", "Draft it well."))
    exported = json.loads(export_workflow(Workflow.objects.get(key="blog-posts")))
    assert exported["layout"] == {"draft": {"x": 1, "y": 2}}
    assert exported["ir"]["nodes"][1]["config"]["prompt"] == "Draft it well."


def test_a_setting_that_only_its_author_knows_survives_a_dump(apply):
    apply(SETUP.replace("{limit: 3}", "{limit: 3, x-colour: red}"))
    doing = Workflow.objects.get(key="quick").spec().column("doing")
    assert doing.traits[0]["config"] == {"limit": 3, "colour": "red"}
    assert "Nothing to change" in apply(run("dump"), "--check")


@pytest.mark.skipif(not FUSION.exists(), reason="no files of Fusion's beside the checkout")
def test_a_dump_of_fusions_own_workflows_applies_with_no_change(apply):
    for file in FUSION.glob("workflows/*.json"):
        run("import_workflow", file, "--key", file.stem)
    assert "Nothing to change" in apply(run("dump"), "--check")


def test_the_manuals_examples_apply_as_printed(apply):
    manual = (Path(__file__).parents[2] / "docs/setup-file.md").read_text()
    for example in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL):
        assert "Applied." in apply(example)
    assert list(dumped()["projects"]) == ["billing", "blog", "shop"]


def test_a_failure_at_the_last_write_undoes_the_first(apply, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError

    before = dumped()
    monkeypatch.setattr("scheduling.edits.rules.apply_saved_rules", fail)
    with pytest.raises(RuntimeError):
        apply(SETUP)
    assert dumped() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_concurrent: 4", "max_concurent: 4", 'line 17.*did you mean "max_concurrent"'),
        ("max_send_backs: 5", "max_concurrent: 5", r"line 18.* repeated \(first: line 17"),
        ("max_concurrent: 4", "max_concurrent: 4.5", "line 17, projects.shop.max_concurrent: exp"),
        ("max_concurrent: 4", "max_concurrent: 0", "projects.shop: max concurrent must be"),
        ("{doing: 2}", "{done: 2}", "line 20, .*no working or review column"),
        ("{fix: ", "{fax: ", 'line 21, .*no step "fax"'),
        ("[security]", "[build]", r'line 23, projects.shop.rules\[1\]: no optional step "build"'),
        ("workflow: quick", "workflow: slow", r'line 13, rules\[1\]: no workflow "slow"'),
        ("[bug, on, no, 1.10, null]", "", "line 13, .*expected a list"),
        ("limit: 3", "limit: many", "line 6, .*limit many"),
        ("limit: 3", "limt: 3", 'line 6, .*unknown key "limt" .did you mean "limit"'),
        ("{intake: {}", "{intake: {release: capacity}", 'line 5, .*unknown key "release"'),
        ("name: Quick", "name:\xa0Quick", "line 3 has a no-break space"),
        ("action: merge", "action: push", 'line 11, .*no action "push"'),
        (
            "column: doing, prompt: Fix",
            "column: x, prompt: Fix",
            'quick: step "fix" is in the unkn',
        ),
        ('"**/migrations/**"', "**/migrations/**", "line 23.*needs quote marks"),
        ("    name: Quick", "\tname: Quick", "line 3.*indent with spaces"),
        ("Quick fix", "!!python/object/apply:os.getcwd []", "line 3: the tag"),
        ("Quick fix", '"a\\0"', "line 3, .*NUL"),
        ("Quick fix", "a\x01", "line 3 has a control character"),
        ("rules:\n  - {name: bugs", "---\nrules:\n  - {name: bugs", "line 12: a second document"),
    ],
)
def test_an_error_names_its_line_or_key_and_nothing_changes(apply, old, new, message):
    before = dumped()
    with pytest.raises(CommandError, match=f"setup.yaml: .*{message}"):
        apply(SETUP.replace(old, new))
    assert dumped() == before


@pytest.mark.parametrize("command", [["dump"], ["export_workflow", "odd"]])
def test_what_is_printed_cannot_drive_a_terminal(command):
    prompt = "a\x9b2J\u202eb"
    make_workflow("odd", [StepSpec("s", "doing", prompt)], todo=QUEUE, doing=WIP, done=COMPLETE)
    printed = run(*command)
    assert not {"\x9b", "\u202e"} & set(printed)
    assert repr(prompt) in repr(yaml.safe_load(printed))
