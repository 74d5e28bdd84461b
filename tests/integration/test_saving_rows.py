"""What the rows of a file may change, and what they report."""

from datetime import datetime, timedelta, timezone

import pytest

from scheduling.tasks import flags, moves
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from tests.factories import add, columns, describe, keys, tick
from workflows.exceptions import Invalid, ManyInvalid, Stale
from workflows.models import Task


def load(project, *edits, **options):
    return save_tasks(project, edits, actor="test", recording=True, **options)


def paused(project):
    return set(project.tasks.filter(paused=True).values_list("key", flat=True))


def test_a_stale_row_changes_its_texts_and_leaves_its_state(api, project):
    seen = add(project, "A").version
    tick(project)
    claim = api.claim()
    saved = load(project, TaskEdit("A", title="Fixed", column="todo", paused=True, version=seen))
    assert saved.values == {"A": {"title": ("Task A", "Fixed")}}
    assert saved.left_alone == {"A": ["paused", "column"]}
    assert (columns(project), paused(project)) == ({"A": "doing"}, set())
    assert api.end(claim, "heartbeat").status_code == 200


def test_current_rows_name_who_is_reopened_or_loses_an_agent(api, project):
    add(project, "A", column="done")
    add(project, "B", column="doing")
    api.claim()
    rows = [TaskEdit(t.key, column="todo", version=t.version) for t in project.tasks.all()]
    saved = load(project, *rows, dry_run=True)
    assert (saved.reopened, saved.losing_agent) == (["A"], ["B"])
    assert saved.values["A"] == {"column": ("Done", "To do")}
    assert columns(project) == {"A": "done", "B": "doing"}


def test_a_confirmation_applies_only_to_what_its_preview_showed(project):
    add(project, "A")
    row = TaskEdit("A", title="Fixed", column="todo")
    digest = load(project, row, dry_run=True).digest
    moves.move(project, ["A"], "done", actor="colleague")
    with pytest.raises(Stale):
        load(project, row, expected=digest)
    assert columns(project) == {"A": "done"}


def test_all_faults_are_told_at_once(project):
    rows = [
        TaskEdit("A", title="a", priority="soon", pr_url="x", where="row 2"),
        TaskEdit("B", title="b", column="qa", where="row 3"),
        TaskEdit("C", title="c", depends_on=["B", "Z", "D"], where="row 4"),
        TaskEdit("D", title="d", depends_on=["C"], where="row 5"),
        TaskEdit("D", title="d", where="row 6"),
    ]
    with pytest.raises(ManyInvalid) as refusal:
        load(project, *rows)
    assert sorted(message[:22] for message in refusal.value.messages) == [
        'row 2: no priority "so',
        'row 2: pr_url "x" is n',
        'row 3: no column "qa" ',
        "row 4: depends_on: no ",
        "row 4: that would make",
        'row 6: the key "D" is ',
    ]
    assert not project.tasks.exists()


def test_a_trackers_word_counts_once_and_rewinds_nothing(project):
    def week(**states):
        return load(project, *(TaskEdit(key, key, state=state) for key, state in states.items()))

    first = {"A": "new", "B": "started", "C": "deferred", "D": "finished", "E": "finished"}
    week(**first)
    assert paused(project) == {"B", "C"}
    flags.resume(project, ["B"], actor="test")
    moves.move(project, ["D"], "todo", actor="test")
    tick(project)
    assert week(**first).values == {}
    saved = week(A="started", B="finished", C="new", D="finished", E="new")
    assert saved.left_alone == {"A": ["status"]}
    assert columns(project) == {"A": "doing", "B": "done", "C": "todo", "D": "todo", "E": "todo"}
    assert paused(project) == set()


def test_a_task_exported_in_mid_switch_arrives_where_it_stood(project):
    row = TaskEdit(
        "A", "a", workflow="starter-agent", column="check", column_workflow="starter-kanban"
    )
    load(project, row)
    assert columns(project) == {"A": "check"}
    assert tick(project) == [("A", "review", "rehomed")]


@pytest.mark.parametrize("key", ["A\u202eB", "A\x85B", "A\u2066B", "A\x7fB"])
def test_a_key_with_invisible_characters_is_refused_unless_it_is_stored(project, key):
    with pytest.raises(Invalid, match="control character or a direction mark"):
        add(project, key)
    Task.objects.filter(pk=add(project, "A").pk).update(key=key)
    assert load(project, TaskEdit(key, title="Renamed")).updated == {key: ["title"]}


def test_many_rows_are_stored_as_one_is(project):
    moment = datetime(2026, 3, 1, 14, 30, tzinfo=timezone(timedelta(hours=2)))
    fields = {"labels": ["é"], "paused": True, "created_at": moment, "depends_on": ["first"]}
    add(project, "first")
    for changes in ({"priority": "low"}, {"priority": "high", "column": "done"}):
        add(project, "one", title="Same", **fields, **changes)
        add(project, *keys(150), title="Same", **fields, **changes)
        one, many = (
            describe(project, key) | {"key": "", "waiting_since": None} for key in ("one", "T149")
        )
        assert one == many
        assert (many["created_at"], many["priority"]) == (moment, changes["priority"])
    one, many = (
        list(project.tasks.get(key=key).events.values_list("kind", "values", "version"))
        for key in ("one", "T149")
    )
    assert one == many
