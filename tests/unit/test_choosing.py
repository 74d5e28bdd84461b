"""Which rule a task matches, and which rule can never match."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.planner.choosing import Chooser, shadowed_by
from scheduling.planner.state import TaskState
from workflows.rules import PRIORITIES, RuleSpec


def task(key="A", labels=(), priority="normal", files=()):
    facts = {"labels": "\n".join(labels), "priority": PRIORITIES.index(priority)}
    return TaskState(1, key, 1, None, "\n".join(files), **facts)


def rule(name="r", **conditions):
    return RuleSpec(name, "w", **conditions)


def chosen(rules, facts, project="shop"):
    found = Chooser(rules, project).rule_for(facts)
    return found and found.name


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("**/migrations/**", "shop/migrations/0002.py", True),
        ("**/migrations/**", "migrations/0002.py", True),
        ("**/migrations/**", "shop/models.py", False),
        ("**/migrations/**", "shop/old_migrations/x.py", False),
        ("**/migrations/**", "shop/**", True),
        ("**/migrations/**", "shop/*.py", False),
        ("*.py", "shop/models.py", False),
        ("**/*.py", "shop/models.py", True),
        ("**/*.{js,ts}", "web/app.ts", True),
        ("docs/", "docs/a/b.md", True),
        ("docs/*.md", "src/**", False),
        ("shop", "shop/models.py", False),
    ],
)
def test_a_plain_path_is_matched_exactly_and_a_glob_if_it_may_overlap(glob, path, matches):
    assert bool(chosen([rule(files=[glob])], task(files=[path]))) is matches


def test_all_conditions_must_hold_and_the_first_match_chooses():
    rules = [
        rule("both", labels=["Bug", "hotfix"], priorities=["urgent"]),
        rule("label", labels=["STRASSE", "bug"]),
        rule("rest"),
    ]
    assert chosen(rules, task(labels=["x", "BUG"], priority="urgent")) == "both"
    assert chosen(rules, task(labels=["bug"])) == "label"
    assert chosen(rules, task(labels=["Straße"])) == "label"
    assert chosen(rules, task(labels=["debug"], priority="urgent")) == "rest"


def in_share(share, name="trial", project="shop"):
    rules = [rule(name, share=share), rule("rest")]
    return {n for n in range(2_000) if chosen(rules, task(f"T{n}"), project) == name}


def test_raising_a_share_only_adds_tasks():
    none, fifth, half, every = map(in_share, (0, 20, 50, 100))
    assert none < fifth < half < every
    assert (len(none), len(every)) == (0, 2_000)
    assert 340 < len(fifth) < 460


def test_two_trials_and_two_projects_draw_apart():
    assert 40 < len(in_share(20) & in_share(20, name="other")) < 120
    assert 40 < len(in_share(20) & in_share(20, project="blog")) < 120


def test_a_share_is_the_same_in_every_process_and_release():
    assert sorted(in_share(20))[:5] == [1, 2, 3, 5, 16]


def some(*values):
    return st.lists(st.sampled_from(values), max_size=2, unique=True)


RULES = st.builds(
    rule,
    name=st.sampled_from("ab"),
    labels=some("x", "X", "y"),
    priorities=some("high", "low"),
    files=some("**", "src/**", "src/*.py", "**/*.py", "src/a.py", "src/?.py"),
    share=st.sampled_from([30, 60, 100, 100]),
)
TASKS = [
    task(f"T{n}", labels, priority, files)
    for n in range(4)
    for labels in ([], ["x"], ["y"])
    for priority in ("high", "normal", "low")
    for files in ([], ["src/a.py"], ["src/ab.py"], ["src/b/c.py"], ["a.md"], ["src/*"])
]


@settings(max_examples=200)
@given(RULES, RULES)
def test_a_rule_that_is_called_shadowed_never_chooses(first, second):
    chooser = Chooser([first, second], "shop")
    if shadowed_by(second, [first]):
        assert not [each for each in TASKS if chooser.rule_for(each) is second]


def test_a_wider_rule_shadows_a_narrower_one_unless_it_has_a_share():
    wide = rule("wide", labels=["bug", "hotfix"], files=["src/**"])
    narrow = rule("narrow", labels=["BUG"], priorities=["low"], files=["src/*.py"])
    assert shadowed_by(narrow, [wide]) is wide
    assert shadowed_by(wide, [narrow]) is None
    assert shadowed_by(narrow, [replace(wide, share=99)]) is None
