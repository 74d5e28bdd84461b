"""Requirements add up, whatever chose the workflow, and share their conditions with rules."""

import pytest
from django.core.management import call_command

from scheduling.edits import preview
from scheduling.edits.effects import Impact
from scheduling.edits.rules import SetRules
from scheduling.tasks import flags
from tests.factories import (
    add,
    columns,
    describe,
    edit,
    save_rules,
    select,
    sql,
    tick,
    undo,
    waiting,
)
from workflows.exceptions import Invalid
from workflows.rules import RuleSpec

SCHEMA = RuleSpec("schema", files=["**/migrations/**"], steps=["security"])
RISKY = RuleSpec("risky", labels=["risky"], approval=True)
FEATURES = RuleSpec("features", "starter-agent", labels=["feature"], steps=["docs"])


def required(project, key="A"):
    return describe(project, key)["requirements"]


def steps(claim):
    return [step["key"] for step in claim["steps"]]


def test_a_feature_with_a_migration_gets_the_steps_of_both(api):
    save_rules(api.project, [SCHEMA, FEATURES])
    add(api.project, "A", labels=["feature"], files=["shop/migrations/0002.py"], column="building")
    building = api.claim()
    api.end(building)
    assert (steps(building), steps(api.claim())) == (["build", "docs"], ["review", "security"])


def test_the_sites_and_the_projects_all_apply_over_a_persons_choice(project):
    save_rules(None, [RISKY])
    save_rules(project, [SCHEMA])
    add(project, "A", labels=["Risky"], files=["a/migrations/1.py"])
    select(project, ["A"], "starter-kanban")
    assert required(project) == ["schema", "risky"]


def test_a_step_that_the_workflow_lacks_becomes_an_approval(api):
    save_rules(api.project, [SCHEMA])
    add(api.project, "A", files=["a/migrations/1.py"], column="doing")
    api.end(api.claim())
    [wait] = describe(api.project, "A")["waiting"]
    assert wait["reason"] == "approval"
    assert 'asks for the step "security", which "Simple (starter-simple)" lacks' in wait["text"]
    flags.approve(api.project, ["A"], actor="lead")
    tick(api.project)
    assert columns(api.project) == {"A": "done"}


def test_a_started_task_keeps_one_until_the_rule_is_removed(project):
    save_rules(project, [RISKY])
    add(project, "A", labels=["risky"], column="doing")
    add(project, "B", labels=["risky"])
    for key in "AB":
        edit(project, key, labels=[])
    assert (required(project, "A"), required(project, "B")) == (["risky"], [])
    save_rules(project, [RuleSpec("risky", labels=["risky", "hot"], approval=True)])
    assert required(project, "A") == ["risky"]
    save_rules(project, [RuleSpec("risky", auto_merge=True)])
    assert required(project, "A") == []


def test_raw_sql_is_observed_by_the_next_tick(project):
    save_rules(project, [RISKY])
    add(project, "A", column="doing")
    sql("UPDATE workflows_task SET labels = 'risky', cleared = %s", True)
    assert tick(project) == []
    assert list(waiting(project, "A")) == ["approval"]


def test_a_preview_names_the_tasks_and_undo_frees_them(project):
    add(project, "A", labels=["risky"])
    add(project, "B")
    shown = preview(SetRules("shop", [RISKY]))
    assert [(e.key, e.impacts) for e in shown.effects] == [("A", (Impact.REQUIRED,))]
    change = save_rules(project, [RISKY])
    assert required(project) == ["risky"]
    undo(change)
    assert required(project) == []


def test_explain_says_what_is_required_and_by_which_rule(project, capsys):
    save_rules(project, [RISKY])
    add(project, "A", labels=["risky"])
    call_command("explain", "shop", "A")
    said = capsys.readouterr().out
    assert 'The rule "risky" requires a person\'s approval: the task has the label risky.' in said


@pytest.mark.parametrize(
    ("conditions", "task", "holds"),
    [
        ({"only_files": ["docs/**", "*.md"]}, {"files": ["docs/a.png", "README.md"]}, True),
        ({"only_files": ["docs/**"]}, {"files": ["docs/a.md", "src/auth.py"]}, False),
        ({"only_files": ["docs/**"]}, {"files": []}, False),
        ({"only_files": ["docs/**"]}, {"files": ["docs/api/*.md"]}, True),
        ({"only_files": ["docs/**"]}, {"files": ["**/*.md"]}, False),
        ({"files": ["**"], "except_files": ["docs/**"]}, {"files": ["docs/a.md"]}, False),
        ({"files": ["**"], "except_files": ["docs/**"]}, {"files": ["docs/a", "a.py"]}, True),
        ({"files": ["**"], "except_files": ["docs/**"]}, {"files": ["**/*.md"]}, True),
        ({"not_labels": ["Legal"]}, {"labels": ["bug", "legal"]}, False),
        ({"not_labels": ["legal"]}, {"labels": ["bug"]}, True),
        ({"files": ["**/migrations/**", "app/admin/**"]}, {"files": ["app/[slug]/a.tsx"]}, False),
    ],
)
def test_the_conditions_hold_for_both_kinds_of_rule(project, conditions, task, holds):
    rules = [
        RuleSpec("r", approval=True, **conditions),
        RuleSpec("w", "starter-agent", **conditions),
    ]
    save_rules(project, rules)
    add(project, "A", **task)
    facts = describe(project, "A")
    assert (facts["requirements"] == ["r"], facts["rule"] == "w") == (holds, holds)


def test_a_path_that_git_reported_is_never_a_glob(api):
    save_rules(api.project, [RuleSpec("schema", files=["**/migrations/**"], approval=True)])
    add(api.project, "A", column="doing")
    api.end(api.claim(), commit="c1", changed_files=["app/*/{a,b}.tsx"])
    assert columns(api.project) == {"A": "done"}


@pytest.mark.parametrize(
    ("rule", "refusal"),
    [
        (RuleSpec("r", labels=["a"]), "needs a workflow; or, to be a requirement"),
        (RuleSpec("r", approval=True, share=20), "can have no share"),
        (RuleSpec("r", "starter-agent", approval=True), "only a requirement asks"),
        (RuleSpec("r", approval=True, except_files=["docs/**"]), "except_files needs files"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(project, rule, refusal):
    with pytest.raises(Invalid, match=refusal):
        save_rules(project, [rule])


def test_apply_warns_of_a_label_that_looks_like_a_pattern(project, tmp_path, capsys):
    path = tmp_path / "setup.yaml"
    path.write_text('rules:\n  - {name: r, labels: ["!security"], approval: true}\n')
    call_command("apply", str(path))
    assert "not_labels" in "".join(capsys.readouterr())
    call_command("dump")
    assert "approval: true" in capsys.readouterr().out


def test_the_rules_preview_warns_of_a_label_once(project, admin_client):
    address = "/admin/workflows/rule/?project=shop"
    form = {"version": admin_client.get(address).context["version"], "_save": ""}
    form |= {"rules-TOTAL_FORMS": 1, "rules-INITIAL_FORMS": 0, "rules-0-ORDER": 1}
    form |= {"rules-0-name": "safe", "rules-0-labels": "!security", "rules-0-approval": "on"}
    assert admin_client.post(address, form).text.count("is plain text") == 1
