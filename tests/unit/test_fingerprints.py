import pytest

from scheduling.edits.effects import Effect, Impact, NamedColumn
from scheduling.edits.fingerprints import Fingerprint, Outdated
from tests.factories import COMPLETE, QUEUE, WIP, make_spec

FLOW = make_spec("flow", todo=QUEUE, doing=WIP, done=COMPLETE)


def effect(task_id, column, *impacts):
    named = NamedColumn(FLOW, FLOW.column(column))
    return Effect("shop", task_id, f"T{task_id}", named, named, "", "", impacts)


def check(seen, now, about="edit"):
    Fingerprint(about, now).check(str(Fingerprint("edit", seen)))


@pytest.mark.parametrize(
    "harm", ["LOSES_AGENT", "REDONE", "SKIPS_REVIEW", "FINISHES", "LOSES_STEPS", "PLANNING_ENDS"]
)
@pytest.mark.parametrize(("column", "said"), [("doing", "T1 would"), ("todo", ", not 0")])
def test_a_harm_that_was_not_shown_is_refused_and_named(harm, column, said):
    with pytest.raises(Outdated, match=said):
        check([effect(1, column, Impact.MOVES)], [effect(1, column, Impact[harm])])


def test_a_task_that_was_shown_as_harmed_may_start():
    check([effect(1, "todo", Impact.SKIPS_REVIEW)], [effect(1, "doing", Impact.SKIPS_REVIEW)])
    with pytest.raises(Outdated, match="T2 would skip a review"):
        check([effect(1, "todo", Impact.SKIPS_REVIEW)], [effect(2, "doing", Impact.SKIPS_REVIEW)])


def test_it_may_grow_by_a_tenth():
    moving = [effect(n, "todo", Impact.MOVES) for n in range(23)]
    check(moving[:20], moving[:22])
    with pytest.raises(Outdated, match="23 tasks would be affected, not 20"):
        check(moving[:20], moving)


def test_another_edit_or_a_damaged_text_is_refused():
    with pytest.raises(Outdated, match="not what was shown"):
        check([], [], about="another")
    with pytest.raises(Outdated, match="not what was shown"):
        Fingerprint("edit", []).check("x-²-")
